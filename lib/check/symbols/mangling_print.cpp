#include "check/symbols/mangling.hpp"
#include "detail/format.hpp"

namespace gantry::detail {
namespace {

using enum MangledNode::Role;

struct Unprintable {};

/// The template arguments of a function, and of those that it is local to.
struct Scope {
  const MangledNode* arguments;
  const Scope* outer;
};

/// A node, with all that its meaning depends on.
struct Place {
  const MangledNode* node;
  const Scope* scope = nullptr;
  std::optional<std::size_t> element = {};  ///< of the pack that is being expanded
  bool in_lambda = false;
  int depth = 0;

  [[nodiscard]] Place child(std::size_t index) const {
    if (depth >= 4 * deepest_mangling) throw Unprintable{};
    return {node->children[index], scope, element, in_lambda, depth + 1};
  }
};

/// A declarator surrounds its name, as in `float (*)(int)`, so each type is printed in two halves.
class Printer {
 public:
  explicit Printer(std::size_t limit) : limit_(limit), steps_left_(16 * limit) {}

  std::string spell(const MangledNode& root) && {
    print({&root});
    if (out_.size() > limit_) throw Unprintable{};
    return std::move(out_);
  }

 private:
  /// Empty packs print nothing, so the length alone does not bound the work.
  void step() {
    if (out_.size() > limit_ || steps_left_-- == 0) throw Unprintable{};
  }

  /// What a template parameter stands for; any other node is itself.
  Place resolve(Place place) {
    step();
    while (place.node->role == parameter && !place.in_lambda) {
      const Scope* scope = place.scope;
      if (scope == nullptr || place.node->index >= scope->arguments->children.size())
        throw Unprintable{};
      const MangledNode* argument = scope->arguments->children[place.node->index];
      if (argument->role == pack && place.element) {
        if (*place.element >= argument->children.size()) throw Unprintable{};
        argument = argument->children[*place.element];
      }
      place = {.node = argument, .scope = scope->outer, .depth = place.depth};
    }
    return place;
  }

  /// The length of the first pack that a pattern names.
  std::optional<std::size_t> pack_size(const Place& pattern) {
    const MangledNode& node = *resolve(pattern).node;
    if (pattern.node->role == parameter)
      return node.role == pack ? std::optional{node.children.size()} : std::nullopt;
    if (node.role == expansion || node.role == entity) return std::nullopt;
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      if (const auto size = pack_size(pattern.child(i))) return size;
    }
    return std::nullopt;
  }

  MangledNode::Role unqualified_role(const Place& type) {
    const Place place = resolve(type);
    return place.node->role == qualified ? unqualified_role(place.child(0)) : place.node->role;
  }

  bool has_right_half(const Place& type) {
    const Place place = resolve(type);
    const auto role = place.node->role;
    if (role == qualified || role == pointer) return has_right_half(place.child(0));
    return role == function || role == array;
  }

  void print(const Place& place) {
    print_left(place);
    print_right(place);
  }

  /// An item of a list that began at `start`. An empty pack leaves no comma behind.
  void print_item(const Place& item, std::size_t start) {
    const std::size_t before = out_.size();
    if (before != start) out_ += ", ";
    const std::size_t after = out_.size();
    print(item);
    if (out_.size() == after) out_.resize(before);
  }

  void print_expansion(const Place& place) {
    Place pattern = place.child(0);
    pattern.element.reset();
    const auto size = pack_size(pattern);
    const std::size_t start = out_.size();
    for (std::size_t i = 0; i < size.value_or(1); ++i) {
      pattern.element = i;
      print_item(pattern, start);
    }
    if (!size) out_ += "...";
  }

  void print_entity(const Place& place) {
    const Scope own{place.node->children[3], place.scope};
    Place inside = place;
    inside.in_lambda = false;
    if (own.arguments != nullptr) inside.scope = &own;
    print(inside.child(0));
    print(place.child(1));
    out_ += '(';
    print(inside.child(2));
    out_ += ')' + place.node->text;
  }

  void print_pointer(const Place& place) {
    print_left(place.child(0));
    // A reference to a reference is one reference.
    if (place.node->text.starts_with('&') && out_.ends_with('&')) {
      if (place.node->text == "&" && out_.ends_with("&&")) out_.pop_back();
      return;
    }
    const auto pointee = unqualified_role(place.child(0));
    if (pointee == function || pointee == array) out_ += pointee == array ? " (" : "(";
    if (place.node->children.size() > 1) {
      if (!out_.ends_with('(')) out_ += ' ';
      print(place.child(1));
    }
    out_ += place.node->text;
  }

  void print_left(const Place& unresolved) {
    Place place = resolve(unresolved);
    const MangledNode& node = *place.node;
    const std::size_t start = out_.size();
    switch (node.role) {
      case word: out_ += node.text; break;
      case sequence:
        for (std::size_t i = 0; i < node.children.size(); ++i) print(place.child(i));
        break;
      case list:
      case pack:
        for (std::size_t i = 0; i < node.children.size(); ++i) print_item(place.child(i), start);
        break;
      case expansion: print_expansion(place); break;
      case parameter: out_ += str_format("auto:{}", node.index + 1); break;
      case instance:
        print(place.child(0));
        out_ += '<';
        print(place.child(1));
        out_ += out_.ends_with('>') ? " >" : ">";
        break;
      case qualified:
        print_left(place.child(0));
        if (!out_.ends_with(node.text)) out_ += node.text;
        break;
      case pointer: print_pointer(place); break;
      case array: print_left(place.child(0)); break;
      case function:
        print_left(place.child(0));
        if (!has_right_half(place.child(0))) out_ += ' ';
        break;
      case lambda:
        place.in_lambda = true;
        print(place.child(0));
        break;
      case entity: print_entity(place); break;
    }
  }

  void print_right(const Place& unresolved) {
    const Place place = resolve(unresolved);
    const auto role = place.node->role;
    if (role == pointer) {
      const auto pointee = unqualified_role(place.child(0));
      if (pointee == function || pointee == array) out_ += ')';
    } else if (role == array) {
      out_ += out_.ends_with(']') ? "[" : " [";
      print(place.child(1));
      out_ += ']';
    } else if (role == function) {
      out_ += '(';
      print(place.child(1));
      out_ += ')' + place.node->text;
    } else if (role != qualified) {
      return;
    }
    print_right(place.child(0));
  }

  std::size_t limit_;
  std::size_t steps_left_;
  std::string out_;
};

}  // namespace

std::optional<std::string> demangle_long(std::string_view symbol, std::size_t limit) {
  std::deque<MangledNode> nodes;
  const MangledNode* root = parse_mangled(symbol, nodes);
  if (root == nullptr) return std::nullopt;
  try {
    return Printer{limit}.spell(*root);
  } catch (const Unprintable&) {
    return std::nullopt;
  }
}

}  // namespace gantry::detail
