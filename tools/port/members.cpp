// From each setter to the typed value that it stands for.

#include <algorithm>
#include <utility>

#include "detail/format.hpp"
#include "integers.hpp"
#include "plan.hpp"
#include "statements.hpp"

namespace gantry::port {
namespace {

using detail::text;
using TypeKind = ValueType::Kind;

struct Value {
  ValueType type;
  std::string code;
  const Node* node;
  bool may_be_part = false;
};

ValueType number_type(std::string_view spelling) {
  return {std::string(spelling), spelling == "float" ? TypeKind::floating : TypeKind::integer, 4, 4,
          spelling == "int"};
}

bool is_whole(const ValueType& type) {
  return type.kind == TypeKind::integer || type.kind == TypeKind::pointer;
}

/// Past casts that keep at least 32 bits of a whole number, and a mask of those bits.
const Node& low_bits_of(const Node& expression) {
  const Node& node = expression.bare();
  if (node.is(CXCursor_BinaryOperator) && node.name == "&" &&
      node.children[1]->constant() == 0xffffffff)
    return low_bits_of(*node.children[0]);
  const bool keeps = &node.uncast() != &node && is_whole(node.type()) && node.type().size >= 4;
  return keeps ? low_bits_of(*node.children.back()) : node;
}

bool is_shift_by_32(const Node& node) {
  return node.is(CXCursor_BinaryOperator) && node.name == ">>" &&
         node.children[1]->constant() == 32;
}

/// The 64-bit value whose high half this is; null if it is no such thing.
const Node* halved_by(const Call& call) {
  const Node& shift = low_bits_of(call.argument(2));
  if (!is_shift_by_32(shift)) return nullptr;
  const Node* whole = &shift.children[0]->bare();
  while (&whole->uncast() != whole && whole->type().size == 8)
    whole = &whole->children.back()->bare();
  return whole->type().size == 8 && is_whole(whole->type()) ? whole : nullptr;
}

/// The `REAL` of `REAL x;` if that is a macro, which other flags may define otherwise.
std::string macro_for_type(const Node& object, const Node& function, const Syntax& syntax) {
  const CXCursor declaration = clang_getCursorReferenced(object.cursor);
  if (object.entity.empty() || object.type().kind == TypeKind::pointer ||
      clang_Location_isFromMainFile(clang_getCursorLocation(declaration)) == 0)
    return "";
  const Source& source = syntax.source;
  const Token* type = source.token_from(spelled_range(Node{declaration, declaration.kind}).begin);
  bool is_constant = false;
  for (; type->text == "static" || type->text == "extern" || type->text == "const"; ++type)
    is_constant = is_constant || type->text == "const";
  const bool is_all_of_it =
      type[1].text != "(" && type[2].text.find_first_of("=,;)") == 0 &&
      is_constant == (clang_isConstQualifiedType(clang_getCursorType(declaration)) != 0);
  const bool is_defined_inside = std::any_of(
      source.token_from(function.range.begin), source.token_from(function.range.end),
      [&](const Token& token) { return token.in_directive && token.text == type->text; });
  return syntax.macro_uses.contains(type->range.begin) && is_all_of_it && !is_defined_inside
             ? std::string(type->text)
             : "";
}

class Members {
 public:
  Members(Plan& plan, const Syntax& syntax) : plan_(plan), syntax_(syntax) {}

  void assign() {
    std::vector<const Call*> setters = plan_.calls;
    std::erase_if(setters, [](const Call* call) { return !call->sets_parameter(); });
    for (const Call* call : setters) {
      if (!call->offset.is_known() || !call->size.is_known())
        refuse(*call, "has an offset or a size that is not one known number");
    }
    for (std::size_t i = 0; i < setters.size(); ++i) {
      if (i + 1 < setters.size() &&
          (take_pair(*setters[i], *setters[i + 1]) || take_pair(*setters[i + 1], *setters[i]))) {
        ++i;
      } else {
        add(*setters[i], value_of(*setters[i]));
      }
    }
    doubt_neighbours();
  }

 private:
  [[noreturn]] void refuse(const Call& call, std::string_view reason) const {
    throw Refusal{text("the {} on line {} {}", call.name->text,
                       syntax_.source.line_of(call.range.begin), reason)};
  }

  [[nodiscard]] std::string written(const Call& call, std::size_t index) const {
    return std::string(syntax_.source.text(call.written[index]));
  }

  /// The text of a part of an argument, unless a macro made it.
  [[nodiscard]] std::string written(const Call& call, const Node& part) const {
    const Range range = spelled_range(part);
    const bool is_inside = call.written[2].begin <= range.begin && range.begin < range.end &&
                           range.end <= call.written[2].end;

    const std::string_view code = is_inside ? syntax_.source.text(range) : "";
    const bool uses_macro = syntax_.macro_uses.lower_bound(call.written[2].begin) !=
                            syntax_.macro_uses.lower_bound(call.written[2].end);
    return uses_macro && (!part.is(CXCursor_DeclRefExpr) || code != part.name) ? ""
                                                                               : std::string(code);
  }

  /// A macro's body may have no parentheses, and an unknown name may be a macro.
  [[nodiscard]] std::string cast_to(const ValueType& type, const std::string& code) const {
    const bool is_name = code.find_first_of(" +-*/%&|^<>?(,=!~") == std::string::npos &&
                         !syntax_.macros.contains(code) && !syntax_.undeclared.contains(code);
    return is_name ? text("({}){}", type.spelling, code) : text("({})({})", type.spelling, code);
  }

  bool take_pair(const Call& low, const Call& high) {
    if (low.verb != Verb::set_integer || high.verb != Verb::set_integer ||
        low.offset.value() % 8 != 0 || high.offset.value() != low.offset.value() + 4)
      return false;
    const Node* whole = halved_by(high);
    const Node& other = low_bits_of(low.argument(2));
    if (whole == nullptr || handle_key(*whole).empty() || handle_key(*whole) != handle_key(other) ||
        other.type().size != 8)
      return false;
    const std::string code = written(high, *whole);
    if (code.empty() || whole->type().spelling.empty() ||
        !follows_directly(low, high, *whole, syntax_))
      return false;
    const bool low_is_first = low.range.begin < high.range.begin;
    // The halves of a number that is no address may be two parameters.
    Member& member = add(low, {whole->type(), code, whole, !whole->type().is_address});
    plan_.assignments[low_is_first ? &low : &high] = {&member, plan_.assignments[&low].value};
    plan_.assignments[low_is_first ? &high : &low] = {&member, ""};
    paired_.insert(&high);
    return true;
  }

  Value integer_value(const Call& call) const {
    const Node& given = call.argument(2).bare();
    const Node& origin = low_bits_of(given);
    const bool is_cut = origin.type().is_address && origin.type().size == 8;
    const bool has_other_half = std::ranges::any_of(plan_.calls, [&](const Call* other) {
      return other->verb == Verb::set_integer && other->offset.value() == call.offset.value() + 4 &&
             other->argument(2).any(is_shift_by_32);
    });
    if (is_cut && !has_other_half)
      refuse(call, "cuts a pointer to 32 bits, which is wrong on a 64-bit GPU");
    const ValueType from = given.type();
    const ValueType type =
        number_type(from.kind == TypeKind::integer && from.is_signed ? "int" : "unsigned int");
    const bool fits = from.kind == TypeKind::integer && from.size <= 4;
    return {type, fits ? written(call, 2) : cast_to(type, written(call, 2)), &given.uncast()};
  }

  Value bytes_value(const Call& call) const {
    const Node& pointer = call.argument(2).uncast();
    const bool is_address_of = pointer.is(CXCursor_UnaryOperator) && pointer.name == "&";
    const Node& object = is_address_of ? pointer.children[0]->bare() : pointer;
    ValueType type = is_address_of ? object.type() : pointer.pointee_type();
    if (type.spelling.empty())
      refuse(call, "copies bytes whose type cannot be given to a variable, such as an array's");
    if (std::cmp_not_equal(type.size, call.size.value())) {
      refuse(call, text("copies {} bytes of a {}, which has {}", call.size.value(), type.spelling,
                        type.size));
    }
    if (const std::string macro = macro_for_type(object, *call.function, syntax_);
        is_address_of && !macro.empty())
      type.spelling = type.full_spelling = macro;
    std::string code = written(call, is_address_of ? *pointer.children[0] : pointer);
    if (!is_address_of || code.empty())
      code =
          code.empty() ? text("*({} *)({})", type.spelling, written(call, 2)) : text("*({})", code);
    return {type, code, &object, type.kind == TypeKind::record};
  }

  Value value_of(const Call& call) const {
    if (call.verb == Verb::set_bytes) return bytes_value(call);
    if (call.verb == Verb::set_integer) return integer_value(call);
    const Node& given = call.argument(2).bare();
    const ValueType type = number_type("float");
    return {type,
            given.type().kind == TypeKind::floating && given.type().size == 4
                ? written(call, 2)
                : cast_to(type, written(call, 2)),
            &given.uncast()};
  }

  /// A temporary is named for what was just put in it.
  static std::string name_for(const Call& call, const Node& value) {
    const Node* named = &value;
    for (const Node* before : statements_before(call)) {
      if (before->written() == nullptr || before->written()->entity != value.entity ||
          !value.type().is_address)
        continue;
      before->children.back()->any([&](const Node& part) {
        named = &part;
        return part.children.empty() || part.is(CXCursor_MemberRefExpr);
      });
    }
    const bool has_name = named->is(CXCursor_MemberRefExpr) ||
                          (named->is(CXCursor_DeclRefExpr) && !named->constant());
    return has_name ? named->name : "";
  }

  Member& add(const Call& call, Value value) {
    const auto opens_names = [](const Node& node) {
      return node.is(CXCursor_UsingDirective) || node.is(CXCursor_UsingDeclaration) ||
             node.is(CXCursor_NamespaceAlias);
    };
    if (!value.type.full_spelling.empty() && call.function->any(opens_names))
      value.type.spelling = value.type.full_spelling;
    const auto can_hold = [&](const Member& member) {
      return member.offset == call.offset.value() && member.type.size == value.type.size &&
             (member.type.spelling == value.type.spelling ||
              (member.type.size > 1 && member.type.kind == TypeKind::integer &&
               value.type.kind == TypeKind::integer));
    };
    const auto found = std::ranges::find_if(plan_.members, can_hold);
    const std::string name = name_for(call, *value.node);
    Member& member =
        found != plan_.members.end()
            ? *found
            : plan_.members.emplace_back(Member{call.offset.value(), value.type, name});
    if (member.name != name) member.name.clear();
    member.may_be_part = member.may_be_part || value.may_be_part;
    plan_.assignments[&call] = {&member, member.type.spelling == value.type.spelling
                                             ? value.code
                                             : cast_to(member.type, value.code)};
    values_.emplace_back(&member, value.node);
    return member;
  }

  /// What a call passes for this parameter; null if it is no call of the parameter's function.
  [[nodiscard]] const Node* argument_for(const Node& parameter, const Node& call) const {
    const Node* callee = call.is_call() ? syntax_.definition_of(call) : nullptr;
    if (callee == nullptr) return nullptr;
    const auto from_end = callee->children.end() - 1 -
                          std::ranges::find(callee->children, parameter.entity, &Node::entity);
    return from_end > 0 && from_end <= std::ssize(call.children) ? call.children.end()[-from_end]
                                                                 : nullptr;
  }

  /// The names that a value is made from, directly or through a variable, that may have 64 bits.
  [[nodiscard]] std::set<std::string> wide_origins(const Node& value, int depth = 2) const {
    std::set<std::string> names;
    value.each([&](const Node& part) {
      if (!part.is(CXCursor_DeclRefExpr) || part.constant()) return;
      const ValueType type = part.type();
      if (type.size == 8) names.insert(part.entity);
      if (type.size != 4 || depth == 0) return;
      for (const Node* function : syntax_.functions) {
        function->each([&](const Node& node) {
          const Node* target = node.is(CXCursor_VarDecl) ? &node : node.written();
          if (const Node* given = argument_for(part, node))
            names.merge(wide_origins(*given, depth - 1));
          if (target != nullptr && target->entity == part.entity && !node.children.empty())
            names.merge(wide_origins(*node.children.back(), depth - 1));
        });
      }
    });
    return names;
  }

  [[nodiscard]] bool share_wide_origin(const Node& a, const Node& b) const {
    const std::set<std::string> ours = wide_origins(a);
    return std::ranges::any_of(wide_origins(b),
                               [&](const std::string& name) { return ours.contains(name); });
  }

  /// Two values in a row may be the halves of one number, or two fields of one struct.
  void doubt_neighbours() {
    const auto shifts_unpaired = [&](const Node& node) {
      return is_shift_by_32(node) && std::ranges::none_of(paired_, [&](const Call* call) {
               return call->range.holds(node.children[0]->spelled);
             });
    };
    const bool halves_are_about = std::ranges::any_of(
        plan_.calls, [&](const Call* call) { return call->function->any(shifts_unpaired); });
    const auto whole_of = [](const Node& node) {
      const bool is_part = node.is(CXCursor_MemberRefExpr) || node.is(CXCursor_ArraySubscriptExpr);
      return is_part && !node.children.empty() ? handle_key(*node.children[0]) : "";
    };
    for (const auto& [second, later] : values_) {
      for (const auto& [first, earlier] : values_) {
        if (first->offset + static_cast<std::int64_t>(first->type.size) > second->offset) continue;
        const bool are_halves =
            first->type.size == 4 && second->type.size == 4 && first->offset % 8 == 0 &&
            second->offset == first->offset + 4 && is_whole(first->type) &&
            is_whole(second->type) &&
            (halves_are_about || later->constant() == 0 ||
             second->name.find("hi") != std::string::npos || later->is(CXCursor_UnaryOperator) ||
             (later->is_call() && is_undeclared(*later)) || share_wide_origin(*earlier, *later));
        const bool are_fields = !whole_of(*later).empty() && whole_of(*later) != "this" &&
                                whole_of(*later) == whole_of(*earlier);
        second->may_be_part = second->may_be_part || are_halves || are_fields;
      }
    }
  }

  Plan& plan_;
  const Syntax& syntax_;
  std::vector<std::pair<Member*, const Node*>> values_;
  std::set<const Call*> paired_;
};

}  // namespace

void assign_members(Plan& plan, const Syntax& syntax) {
  Members{plan, syntax}.assign();
  plan.members.sort([](const Member& a, const Member& b) { return a.offset < b.offset; });
  std::set<std::string> taken;
  std::size_t index = 0;
  for (Member& member : plan.members) {
    const bool hides_type =
        !syntax.is_c && std::ranges::any_of(plan.members, [&](const Member& other) {
          const std::string& type = other.type.spelling;
          return type.substr(0, type.find_first_of(" :<")) == member.name;
        });
    if (member.name.empty() || taken.contains(member.name) || syntax.macros.contains(member.name) ||
        hides_type)
      member.name = text("arg{}", index);
    while (!taken.insert(member.name).second) member.name += '_';
    ++index;
  }
}

}  // namespace gantry::port
