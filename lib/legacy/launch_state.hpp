#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <gantry/image/contents.hpp>

namespace gantry::legacy {

/// A kernel's parameters, as far as its image, its name or the driver tell.
struct KernelParameters {
  struct Parameter {
    std::size_t offset;
    std::size_t size;
    std::size_t align;
    DeclaredKind kind;
    bool is_aggregate;
    std::string type;
    bool is_unread = false;  ///< PTX shows that the kernel never names it
  };

  /// `ptx` is the same kernel's, if there is any.
  KernelParameters(const KernelInfo& kernel, const KernelInfo* ptx, int sm);

  [[nodiscard]] std::string layout() const;

  std::string name;
  std::vector<Parameter> parameters;
  std::size_t size = 0;
};

/// What is amiss with a launch.
struct Findings {
  std::vector<std::string> errors = {};
  std::vector<std::string> warnings = {};  ///< the driver runs these as their author meant

  [[nodiscard]] bool empty() const { return errors.empty() && warnings.empty(); }
};

/// What the legacy calls have set for one function. It lasts between launches.
class LegacyLaunchState {
 public:
  enum class Setter : std::uint8_t { none, bytes, integer, floating };

  /// False for an offset that no kernel has.
  bool set(int offset, const void* value, std::size_t count, Setter setter);
  void set_size(std::size_t total);

  /// What `cuLaunchKernel` does to it.
  void clear();

  /// Those of a launch now. It looks again only if the pattern of calls has changed.
  const Findings& findings();

  /// The same for a packed buffer of `cuLaunchKernel`'s.
  [[nodiscard]] Findings findings_of_buffer(std::size_t buffer_size) const;

  /// The message for those that it has not been asked about before, starting with "error: " or
  /// "warning: "; empty if there are none.
  std::string first_report_of(const Findings& found);

  void learn(std::optional<KernelParameters> kernel);

  std::optional<KernelParameters> wanted;
  std::vector<std::byte> bytes;
  std::optional<std::size_t> size;
  std::optional<std::array<unsigned, 3>> block;
  unsigned shared_bytes = 0;

 private:
  std::vector<Setter> setters_;  ///< of each byte
  bool is_judged_ = false;
  bool is_cleared_ = false;
  Findings findings_;
  std::set<std::string> reported_;
};

}  // namespace gantry::legacy
