#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jit/headers/scan.hpp"

namespace gantry::detail {

/// Names that the source may have. The compiler can be asked about a name only while it compiles,
/// so they are guessed from the text, and a wrong guess does no harm.
struct CandidateNames {
  struct Entity {
    std::vector<std::string_view> namespaces;  ///< empty text for one with no name
    std::string_view name;

    friend auto operator<=>(const Entity&, const Entity&) = default;
  };

  std::vector<Entity> entities = {};          ///< kernels and variables that are no templates
  std::vector<Entity> device_functions = {};  ///< those in a namespace
  std::vector<std::string_view> fields = {"x", "y", "z",
                                          "w"};  ///< those of the built-in vectors too

  /// A function that is defined as `__global__`.
  struct Kernel {
    std::vector<std::span<const std::string_view>> parameters = {};  ///< the tokens of each
    bool is_template = false;
    bool is_extern = false;
  };
  std::multimap<std::string_view, Kernel> kernels = {};

  /// Earlier texts count for more: each list has a limit.
  void add(const Scan& scan);
};

/// The name that the tokens of a parameter declare; empty if they have none, or it is not plain.
std::string_view parameter_name(std::span<const std::string_view> tokens);

bool is_keyword(std::string_view word);

}  // namespace gantry::detail
