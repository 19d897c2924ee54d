#include <algorithm>
#include <charconv>
#include <utility>

#include "check/symbols/mangling.hpp"
#include "detail/format.hpp"

namespace gantry::detail {
namespace {

using Node = const MangledNode*;
using enum MangledNode::Role;
using Code = std::pair<std::string_view, std::string_view>;

// clang-format off
constexpr Code builtin_types[] = {
    {"v", "void"}, {"w", "wchar_t"}, {"b", "bool"}, {"c", "char"}, {"a", "signed char"},
    {"h", "unsigned char"}, {"s", "short"}, {"t", "unsigned short"}, {"i", "int"},
    {"j", "unsigned int"}, {"l", "long"}, {"m", "unsigned long"}, {"x", "long long"},
    {"y", "unsigned long long"}, {"n", "__int128"}, {"o", "unsigned __int128"}, {"f", "float"},
    {"d", "double"}, {"e", "long double"}, {"g", "__float128"}, {"z", "..."}, {"Dh", "half"},
    {"DF16_", "_Float16"}, {"DF16b", "std::bfloat16_t"}, {"Du", "char8_t"}, {"Ds", "char16_t"},
    {"Di", "char32_t"}, {"Da", "auto"}, {"Dc", "decltype(auto)"}, {"Dn", "decltype(nullptr)"}};
constexpr Code standard_names[] = {
    {"Sa", "std::allocator"}, {"Sb", "std::basic_string"}, {"Ss", "std::string"},
    {"Si", "std::istream"}, {"So", "std::ostream"}, {"Sd", "std::iostream"}};
constexpr Code literal_suffixes[] = {
    {"i", ""}, {"j", "u"}, {"l", "l"}, {"m", "ul"}, {"x", "ll"}, {"y", "ull"}};
constexpr Code unary_operators[] = {
    {"nt", "!"}, {"ng", "-"}, {"ps", "+"}, {"co", "~"}, {"ad", "&"}, {"de", "*"}, {"sz", "sizeof "}};
constexpr Code binary_operators[] = {
    {"pl", "+"}, {"mi", "-"}, {"ml", "*"}, {"dv", "/"}, {"rm", "%"}, {"an", "&"}, {"or", "|"},
    {"eo", "^"}, {"ls", "<<"}, {"rs", ">>"}, {"eq", "=="}, {"ne", "!="}, {"lt", "<"}, {"gt", ">"},
    {"le", "<="}, {"ge", ">="}, {"aa", "&&"}, {"oo", "||"}};
constexpr Code member_operators[] = {{"cl", "()"}, {"ix", "[]"}, {"aS", "="}};
constexpr Code qualifiers[] = {{"r", " restrict"}, {"V", " volatile"}, {"K", " const"}};
constexpr Code pointers[] = {{"P", "*"}, {"R", "&"}, {"O", "&&"}};
// clang-format on

struct Unreadable {};

/// Each function reads the production of the Itanium C++ ABI that has its name.
class Parser {
 public:
  /// Compilers write the scope of `Traits<T>::value` either as a type or as a list of names.
  Parser(std::string_view symbol, std::deque<MangledNode>& nodes, bool scopes_are_types)
      : rest_(symbol), nodes_(nodes), scopes_are_types_(scopes_are_types) {}

  Node mangled_name() {
    require(accept("_Z"));
    const Node root = encoding(true);
    require(rest_.empty());
    return root;
  }

 private:
  struct Name {
    Node node;
    Node arguments = nullptr;     ///< if it ends in template arguments
    std::string qualifiers = {};  ///< of a member function
  };

  /// Counts a level of recursion for as long as it lives.
  struct Level {
    explicit Level(int& counter) : depth(counter) { require(++depth < deepest_mangling); }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --depth; }
    int& depth;
  };

  static void require(bool holds) {
    if (!holds) throw Unreadable{};
  }

  [[nodiscard]] bool at(std::string_view code) const { return rest_.starts_with(code); }
  [[nodiscard]] bool at_digit() const {
    return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9';
  }

  bool accept(std::string_view code) {
    if (!at(code)) return false;
    rest_.remove_prefix(code.size());
    return true;
  }

  template <std::size_t Count>
  const Code* accept_any(const Code (&codes)[Count]) {
    for (const Code& code : codes) {
      if (accept(code.first)) return &code;
    }
    return nullptr;
  }

  Node add(MangledNode node) { return &nodes_.emplace_back(std::move(node)); }
  Node add_word(std::string_view spelling) { return add({word, std::string(spelling)}); }
  Node chain(std::vector<Node> parts) { return add({sequence, {}, std::move(parts)}); }
  Node scoped(Node scope, Node member) { return chain({scope, add_word("::"), member}); }
  Node bracketed(Node inner) { return chain({add_word("("), inner, add_word(")")}); }
  Node remember(Node node) { return substitutions_.emplace_back(node); }

  std::size_t number(int base = 10) {
    std::uint32_t value = 0;
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, base);
    require(error == std::errc{});
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    return value;
  }

  /// `_` is 0, `0_` is 1, and so on.
  std::size_t ordinal(int base = 10) {
    const std::size_t value = at("_") ? 0 : number(base) + 1;
    require(accept("_"));
    return value;
  }

  std::string_view source_name() {
    const std::size_t length = number();
    require(length != 0 && length <= rest_.size());
    const std::string_view identifier = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return identifier.starts_with("_GLOBAL__N") ? "(anonymous namespace)" : identifier;
  }

  std::string cv_qualifiers() {
    std::string all;
    while (const Code* code = accept_any(qualifiers)) all.insert(0, code->second);
    return all;
  }

  /// Up to the end of the symbol or an `E`, which is left.
  Node parameter_list() {
    if (rest_ == "v" || at("vE")) accept("v");
    std::vector<Node> types;
    while (!rest_.empty() && !at("E")) types.push_back(type());
    return add({list, {}, std::move(types)});
  }

  Node encoding(bool shows_result) {
    const Level level{depth_};
    const Name own = name();
    if (rest_.empty() || at("E")) return own.node;
    const Node result = own.arguments != nullptr ? type() : nullptr;
    const Node head =
        result != nullptr && shows_result ? chain({result, add_word(" ")}) : add_word("");
    return add({entity, own.qualifiers, {head, own.node, parameter_list(), own.arguments}});
  }

  Node unqualified_name() {
    accept("L");
    Node own = nullptr;
    if (at_digit()) {
      own = add_word(source_name());
    } else if (accept("Ut")) {
      own = add_word(str_format("{{unnamed type#{}}}", ordinal() + 1));
    } else if (accept("Ul")) {
      const Node parameters = add({lambda, {}, {parameter_list()}});
      require(accept("E"));
      own =
          chain({add_word("{lambda("), parameters, add_word(str_format(")#{}}}", ordinal() + 1))});
    } else {
      const Code* code = accept_any(member_operators);
      if (code == nullptr) code = accept_any(binary_operators);
      if (code == nullptr) throw Unreadable{};
      own = add_word(str_format("operator{}", code->second));
    }
    while (accept("B")) own = chain({own, add_word(str_format("[abi:{}]", source_name()))});
    return own;
  }

  Name with_arguments(Node own) {
    if (!accept("I")) return {own};
    const Node arguments = add({list, {}, template_arguments()});
    return {add({instance, {}, {own, arguments}}), arguments};
  }

  Name name() {
    if (accept("N")) return nested_name();
    if (accept("Z")) return local_name();
    if (at("S") && !at("St")) return with_arguments(substitution());
    const bool is_standard = accept("St");
    const Node own = is_standard ? scoped(add_word("std"), unqualified_name()) : unqualified_name();
    return with_arguments(at("I") ? remember(own) : own);
  }

  Name nested_name(bool is_substitutable = true) {
    std::string own_qualifiers = cv_qualifiers();
    Name whole{nullptr};
    if (accept("St")) {
      whole.node = add_word("std");
    } else if (at("S")) {
      whole.node = substitution();
    }
    while (!accept("E")) {
      if (accept("M")) continue;  // It marks a lambda in the initialiser of what came before.
      if (whole.node == nullptr) {
        whole = {at("T") ? template_parameter() : unqualified_name()};
      } else {
        whole = at("I") ? with_arguments(whole.node) : Name{scoped(whole.node, unqualified_name())};
      }
      if (is_substitutable && !at("E")) remember(whole.node);
    }
    require(whole.node != nullptr);
    whole.qualifiers = std::move(own_qualifiers);
    return whole;
  }

  Name local_name() {
    const Level level{depth_};
    const Node owner = encoding(false);
    require(accept("E"));
    Name local = name();
    local.node = scoped(owner, local.node);
    // A discriminator tells apart two entities of one name in a function, and is not spelled.
    if (accept("__")) {
      ordinal();
    } else if (accept("_")) {
      require(at_digit());
      rest_.remove_prefix(1);
    }
    return local;
  }

  Node substitution() {
    if (const Code* code = accept_any(standard_names)) return add_word(code->second);
    require(accept("S"));
    const std::size_t index = ordinal(36);
    require(index < substitutions_.size());
    return substitutions_[index];
  }

  Node template_parameter() {
    require(accept("T"));
    return add({.role = parameter, .index = ordinal()});
  }

  /// Up to and with an `E`.
  std::vector<Node> template_arguments() {
    const Level level{depth_};
    std::vector<Node> arguments;
    while (!accept("E")) {
      if (accept("J") || accept("I")) {
        arguments.push_back(add({pack, {}, template_arguments()}));
      } else if (accept("X")) {
        arguments.push_back(expression());
        require(accept("E"));
      } else {
        arguments.push_back(accept("L") ? literal() : type());
      }
    }
    return arguments;
  }

  Node type() {
    const Level level{depth_};
    if (const Code* code = accept_any(builtin_types)) return add_word(code->second);
    if (at("S") && !at("St")) {
      const Node known = substitution();
      return at("I") ? remember(with_arguments(known).node) : known;
    }
    return remember(new_type());
  }

  /// A type that a later back-reference can name.
  Node new_type() {
    if (const std::string all = cv_qualifiers(); !all.empty())
      return add({qualified, all, {type()}});
    if (const Code* code = accept_any(pointers))
      return add({pointer, std::string(code->second), {type()}});
    if (accept("Dp")) return add({expansion, {}, {type()}});
    if (accept("u")) return add_word(source_name());
    if (at("T")) {
      const Node own = template_parameter();
      return at("I") ? with_arguments(remember(own)).node : own;
    }
    if (accept("A")) {
      const Node extent = array_extent();
      require(accept("_"));
      return add({array, {}, {type(), extent}});
    }
    if (accept("Dt") || accept("DT")) {
      const Node operand = expression();
      require(accept("E"));
      return chain({add_word("decltype "), bracketed(operand)});
    }
    if (accept("M")) {
      const Node owner = type();
      return add({pointer, "::*", {member_type(), owner}});
    }
    return at("F") || at("DoF") ? function_type("") : name().node;
  }

  /// The qualifiers of a member function are part of its type, and no substitution lacks them.
  Node member_type() {
    const std::string_view start = rest_;
    const std::string all = cv_qualifiers();
    if (at("F") || at("DoF")) return remember(function_type(all));
    rest_ = start;
    return type();
  }

  Node function_type(std::string suffix) {
    if (accept("Do")) suffix += " noexcept";
    accept("F");
    accept("Y");
    const Node whole = add({function, std::move(suffix), {type(), parameter_list()}});
    require(accept("E"));
    return whole;
  }

  /// What follows an `L`.
  Node literal() {
    if (accept("_Z") || accept("Z")) {
      const Node named = encoding(true);
      require(accept("E"));
      return named;
    }
    if (accept("b0E")) return add_word("false");
    if (accept("b1E")) return add_word("true");
    const Code* suffix = accept_any(literal_suffixes);
    const Node cast = suffix == nullptr ? type() : nullptr;
    const char* sign = accept("n") ? "-" : "";
    const std::string_view digits = rest_.substr(0, rest_.find('E'));
    rest_.remove_prefix(digits.size());
    require(accept("E"));
    if (suffix != nullptr) return add_word(str_format("{}{}{}", sign, digits, suffix->second));
    return digits.empty() ? cast
                          : chain({bracketed(cast), add_word(str_format("{}{}", sign, digits))});
  }

  /// A name needs no brackets round it.
  Node operand() {
    const bool is_name = at("sr") || at("fp") || at_digit() || at("L_Z");
    const Node inner = expression();
    const bool is_bare = is_name && inner->role != instance && inner->role != entity;
    return is_bare ? inner : bracketed(inner);
  }

  /// Up to and with an `E`.
  Node expressions() {
    std::vector<Node> all;
    while (!accept("E")) all.push_back(expression());
    return add({list, {}, std::move(all)});
  }

  Node array_extent() {
    if (at("_")) return add_word("");
    return at_digit() ? add_word(str_format("{}", number())) : expression();
  }

  Node expression() {
    const Level level{depth_};
    if (accept("L")) return literal();
    if (at("T")) return template_parameter();
    if (at_digit()) return with_arguments(unqualified_name()).node;
    if (accept("sr")) {
      const Node scope = at_digit() && !scopes_are_types_ ? nested_name(false).node : type();
      return with_arguments(scoped(scope, unqualified_name())).node;
    }
    if (accept("fp")) return add_word(str_format("{{parm#{}}}", ordinal() + 1));
    if (accept("sp")) return add({expansion, {}, {expression()}});
    if (accept("sZ")) return chain({add_word("sizeof..."), bracketed(expression())});
    if (accept("st")) return chain({add_word("sizeof "), bracketed(type())});
    if (accept("cl")) return chain({operand(), bracketed(expressions())});
    if (accept("tl")) return chain({type(), add_word("{"), expressions(), add_word("}")});
    if (accept("cv"))
      return chain({bracketed(type()), accept("_") ? bracketed(expressions()) : operand()});
    if (accept("qu"))
      return chain({operand(), add_word("?"), operand(), add_word(" : "), operand()});
    if (accept("adL_Z")) {
      const Node named = encoding(true);
      require(accept("E"));
      return chain({add_word("&"), named->role == entity ? bracketed(named) : named});
    }
    if (const Code* code = accept_any(unary_operators))
      return chain({add_word(code->second), operand()});
    const Code* code = accept_any(binary_operators);
    if (code == nullptr) throw Unreadable{};
    const Node whole = chain({operand(), add_word(code->second), operand()});
    return code->second == ">" ? bracketed(whole) : whole;
  }

  std::string_view rest_;
  std::deque<MangledNode>& nodes_;
  bool scopes_are_types_;
  std::vector<Node> substitutions_;
  int depth_ = 0;
};

}  // namespace

const MangledNode* parse_mangled(std::string_view symbol, std::deque<MangledNode>& nodes) {
  for (const bool scopes_are_types : {false, true}) {
    try {
      return Parser{symbol, nodes, scopes_are_types}.mangled_name();
    } catch (const Unreadable&) {
      nodes.clear();
    }
  }
  return nullptr;
}

}  // namespace gantry::detail
