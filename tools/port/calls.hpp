#pragma once

#include <cstdint>
#include <list>
#include <set>
#include <utility>

#include "syntax.hpp"

namespace gantry::port {

enum class Verb : std::uint8_t {
  set_bytes,
  set_integer,
  set_float,
  set_size,
  set_texture,
  set_block,
  set_shared,
  launch
};

struct Call;

/// For each offset of a function's legacy state, the calls that may have been the last to set it.
using Settings = std::map<std::int64_t, std::set<const Call*>>;

/// The offsets that stand for the rest of that state.
inline constexpr std::int64_t size_slot = -1;
inline constexpr std::int64_t block_slot = -2;
inline constexpr std::int64_t shared_slot = -3;
/// Has no calls, and is there while a parameter is still the CUfunction that the caller gave.
inline constexpr std::int64_t entry_slot = -4;

/// For each CUfunction that is an argument to one of the file's own functions, what is set on every
/// path to that call.
using Handovers = std::map<const Node*, Settings>;

/// A number that is the same whenever a call is made, or else is not known.
class Known {
 public:
  void meet(std::optional<std::int64_t> value) {
    value_ = !std::exchange(is_met_, true) || value_ == value ? value : std::nullopt;
  }
  [[nodiscard]] bool is_known() const { return value_ && *value_ >= 0 && *value_ < 65536; }
  [[nodiscard]] std::int64_t value() const { return value_.value_or(-1); }

 private:
  std::optional<std::int64_t> value_;
  bool is_met_ = false;
};

/// One legacy call as it is written. A macro may make several nodes of it.
struct Call {
  [[nodiscard]] bool sets_parameter() const { return verb <= Verb::set_float; }
  [[nodiscard]] bool sets_shape() const {
    return verb == Verb::set_block || verb == Verb::set_shared;
  }
  /// The function is argument 0.
  [[nodiscard]] const Node& argument(std::size_t index) const {
    return *nodes.front()->children[nodes.front()->children.size() - written.size() + index];
  }

  Verb verb;
  const Token* name;
  Range range = {};
  std::vector<Range> written = {};  ///< its arguments
  std::vector<const Node*> nodes = {};
  const Node* function = nullptr;  ///< that it is in
  std::string handle = {};         ///< the same for calls that spell their CUfunction alike
  std::string obstacle = {};       ///< why it cannot be rewritten

  // What the flow of its function shows.
  Known offset = {};
  Known size = {};                       ///< of its value, or the total that it sets
  std::optional<Settings> reached = {};  ///< at a launch: what is set on every path to it
  std::set<std::string> kernels =
      {};  ///< at a launch: the name that was last looked up, if it is sure
};

/// Every mention of a legacy function in the file, in order, those that the compiler did not see
/// too.
std::list<Call> find_calls(const Syntax& syntax);

/// Empty for an expression that may name another function each time.
std::string handle_key(const Node& expression);

/// The variable or field that an expression is, or is an element of, or points to.
std::string root_of(const Node& expression);

bool has_effects(const Node& expression);

}  // namespace gantry::port
