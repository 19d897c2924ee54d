#include <algorithm>

#include "host_file.hpp"

namespace gantry::port {
namespace {

/// How far macros and functions are followed into each other.
constexpr int deepest_definition = 8;

bool is_type_or_operator(const Token& token) {
  return token.is_any({"void",        "char",
                       "short",       "int",
                       "long",        "unsigned",
                       "signed",      "float",
                       "double",      "const",
                       "size_t",      "CUdeviceptr",
                       "static_cast", "reinterpret_cast",
                       "const_cast",  "sizeof",
                       "alignof",     "__alignof",
                       "__alignof__", "_Alignof",
                       "offsetof"});
}

bool is_pure_function(const Token& name) {
  return is_type_or_operator(name) ||
         name.is_any({"min", "max", "abs", "sqrt", "ceil", "floor", "size", "data", "c_str"});
}

/// Whether the token opens the arguments of something that is called, rather than a cast's.
bool opens_call(const Token& token) {
  const Token& before = (&token)[-1];
  if (!token.is("(")) return false;
  if (before.is(">")) return !(&token)[-2].is("*") && !is_type_or_operator((&token)[-2]);
  // In `(*f)(x)` a function is called, and in `(T*)(x)` none.
  if (before.is(")")) return before.partner[1].is("*");
  return before.is_word() || before.is("]");
}

bool is_effect(const Token& token) {
  return token.is_assignment() ||
         token.is_any({"++", "--", "new", "delete", "{", ";", "__COUNTER__"});
}

/// Whether a function only returns what it computes from its parameters, as one that aligns does.
bool is_formula(const Definition& function) {
  const Tokens body = function.body;
  return body.size() > 4 && body[1].is("return") &&
         std::ranges::none_of(body.subspan(2, body.size() - 4), [&](const Token& token) {
           return is_effect(token) || (token.is_word() && !is_type_or_operator(token) &&
                                       function.place_of(token.text) == function.parameters.size());
         });
}

bool is_pure_text(const HostFile& file, Tokens tokens, int depth) {
  for (const Token& token : tokens) {
    if (depth == deepest_definition || is_effect(token)) return false;
    const Token& before = (&token)[-1];
    if (opens_call(token) && !is_pure_function(before) && !file.definitions.has(before.text))
      return false;
    const bool is_called = (&token)[1].is("(") && !is_pure_function(token);
    for (const Definition& definition : file.definitions.named(token.text)) {
      if (definition.is_macro ? !is_pure_text(file, definition.body, depth + 1)
                              : is_called && !is_formula(definition))
        return false;
    }
  }
  return true;
}

/// The name that a statement assigns to, if it does nothing else; otherwise null.
const Token* assigned_by(const HostFile& file, const Statement& statement, int depth) {
  if (statement.runs_once() ||
      (statement.kind == Statement::Kind::block && statement.children.size() == 1))
    return assigned_by(file, *statement.children[0], depth);
  const Tokens tokens = without_parentheses(statement.expression());
  if (statement.kind != Statement::Kind::simple || tokens.size() < 3 || split(tokens).size() != 1)
    return nullptr;
  const Token* operation = tokens[0].after();
  const Tokens target = without_parentheses({tokens.data(), operation});
  if (operation->is_assignment())
    return target.size() == 1 && is_pure(file, {operation + 1, end_of(tokens)}) ? target.data()
                                                                                : nullptr;

  // Each definition of a macro must assign to the same parameter.
  if (!operation->is("(") || operation->after() != end_of(tokens) || depth == deepest_definition)
    return nullptr;
  const std::vector<Tokens> arguments = split(inside(*operation));
  std::set<std::size_t> places;
  for (const Definition& macro : file.definitions.named(tokens[0].text)) {
    const Token* own =
        macro.is_macro ? assigned_by(file, Statements{macro.body}.root(), depth + 1) : nullptr;
    places.insert(own != nullptr ? macro.place_of(own->text) : arguments.size());
  }
  if (places.size() != 1 || *places.begin() >= arguments.size()) return nullptr;
  const Tokens given = arguments[*places.begin()];
  return given.size() == 1 && is_pure(file, inside(*operation)) ? given.data() : nullptr;
}

/// What an expression reads.
struct Reads {
  std::set<std::pair<std::string_view, bool>> names = {};  ///< each with whether it is a member's
  bool reads_memory = false;                               ///< more than plain local variables
};

void add_reads(const HostFile& file, Tokens expression, Reads& reads) {
  for (const Token& token : expression) {
    if (token.is_any({"->", "["})) reads.reads_memory = true;
    if (!token.is_word() || is_type_or_operator(token)) continue;
    const bool is_member = (&token)[-1].is_any({".", "->"});
    const bool is_new = reads.names.emplace(token.text, is_member).second;
    for (const Definition& macro : file.definitions.named(token.text)) {
      if (is_new && macro.is_macro) add_reads(file, macro.body, reads);
    }
    if (is_member || file.definitions.has_macro(token.text)) continue;
    const Variable* variable = file.semantics.variable(token);
    const Expression value = file.semantics.expression({&token, 1});
    const bool is_constant =
        variable == nullptr && value.kind == Expression::Kind::integer && !value.is_object;
    const bool is_followed = value.kind == Expression::Kind::pointer && mentions(expression, {"*"});
    if (!is_constant && (variable == nullptr || !variable->is_plain || is_followed))
      reads.reads_memory = true;
  }
}

bool may_write_memory(const HostFile& file, const Token& token) {
  const Variable* computed = computed_by(file, file.statement_of(token));
  if (computed != nullptr && computed->is_plain) return false;
  // A variable for the driver's result is no handle or argument under another name.
  if (token.is("=") && is_legacy_call((&token)[1]) && (&token)[-1].is_word()) return false;
  if (token.is_assignment() || token.is_any({"++", "--"})) {
    const Token* target = (&token)[-1].is_word() || token.is_assignment() ? &token - 1 : &token + 1;
    if (target > &token && target[1].is_any({".", "->", "["})) return true;
    while (target[-1].is(".")) target -= 2;
    const Variable* variable = file.variable_named(*target);
    return variable == nullptr || (variable->declared_at != target->range.begin &&
                                   (!variable->is_plain || target[-1].is("*")));
  }
  const Token& before = (&token)[-1];
  if (opens_call(token))
    return !is_harmless(before) && !file.definitions.has_macro(before.text) &&
           !is_check(file, before);
  if (!file.definitions.has_macro(token.text) || is_driver_name(token))
    return file.has_unseen_macro({&token, 1});
  return !is_check(file, token) && !is_pure(file, {&token, 1});
}

/// Whether the text around a name may do more than read it.
bool may_be_written(const HostFile& file, const Token& name) {
  const Token* callee = callee_around(name);
  if (callee != nullptr && is_type_or_operator(*callee)) callee = callee_around(*callee);
  if (callee == nullptr) return true;
  if (is_legacy_call(*callee) || callee->is_any({"printf", "fprintf", "assert"}))
    return !is_pure(file, inside(callee[1]));
  return !file.definitions.has_macro(callee->text) || !is_pure(file, {callee, callee[1].after()});
}

}  // namespace

bool is_harmless(const Token& name) {
  if (is_driver_name(name))
    return !name.text.starts_with("cuMemcpy") || name.text.find("toH") == std::string_view::npos;
  return is_pure_function(name) ||
         name.is_any({"if", "for", "while", "switch", "return", "assert", "printf", "fprintf",
                      "puts", "fflush", "exit", "gettimeofday"});
}

bool is_pure(const HostFile& file, Tokens expression) { return is_pure_text(file, expression, 0); }

const Variable* computed_by(const HostFile& file, const Statement& statement) {
  const Token* name =
      statement.kind == Statement::Kind::simple ? assigned_by(file, statement, 0) : nullptr;
  return name != nullptr ? file.semantics.variable(*name) : nullptr;
}

bool may_write_unseen(const HostFile& file, std::string_view name, const Token& use) {
  if (!use.is(name)) {
    const auto writes = [&](const auto& hidden) { return may_be_written(file, *hidden.second); };
    return !is_pure(file, {&use, 1}) &&
           std::ranges::any_of(file.hidden_uses(name, {&use, 1}), writes);
  }
  const Token* callee = callee_around(use);
  const bool is_seen = file.semantics.knows(use) &&
                       (callee == nullptr || is_driver_name(*callee) || !file.varies({callee, 1}));
  return !is_seen && may_be_written(file, use);
}

bool may_change(const HostFile& file, Tokens expression, Tokens code,
                std::span<const Tokens> unreached, bool is_pointer) {
  Reads reads{.reads_memory = is_pointer};
  add_reads(file, expression, reads);
  const Range range{token_before(code)->range.end, end_of(code)->range.begin};
  for (const auto& [words, lines] : file.source.directives_in(range)) {
    if (mentions(words, {"include"}) || (words.size() > 2 && words[1].is_any({"define", "undef"}) &&
                                         reads.names.contains({words[2].text, false})))
      return true;
  }
  for (const auto& [name, is_member] : reads.names) {
    // In a method, a member needs no object before it.
    if (file.semantics.is_written(name, range, true) ||
        file.semantics.is_written(name, range, is_member))
      return true;
    if (file.definitions.has_macro(name)) continue;
    for (const Token* use : file.source.occurrences(name, code)) {
      if (may_write_unseen(file, name, *use)) return true;
    }
    for (const auto& [macro, token] : file.hidden_uses(name, code)) {
      if (may_write_unseen(file, name, *macro)) return true;
    }
  }
  return reads.reads_memory && std::ranges::any_of(code, [&](const Token& token) {
           return std::ranges::none_of(unreached,
                                       [&](Tokens part) { return holds(part, &token); }) &&
                  may_write_memory(file, token);
         });
}

}  // namespace gantry::port
