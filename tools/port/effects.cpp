#include "effects.hpp"

#include <algorithm>

#include "checks.hpp"

namespace gantry::port {
namespace {

bool is_unevaluated(const Token& token) {
  return token.is_any({"sizeof", "alignof", "__alignof", "__alignof__", "_Alignof", "offsetof"});
}

bool is_type_word(const Token& token) {
  return token.is_any({"void", "char", "short", "int", "long", "unsigned", "signed", "float",
                       "double", "const", "size_t", "CUdeviceptr", "static_cast",
                       "reinterpret_cast", "const_cast"});
}

bool is_pure_function(const Token& name) {
  return is_unevaluated(name) || is_type_word(name) ||
         name.is_any({"min", "max", "abs", "sqrt", "ceil", "floor", "size", "data", "c_str"});
}

/// Whether the token opens the arguments of something that is called, rather than a cast's.
bool opens_call(const Token& token) {
  const Token& before = (&token)[-1];
  if (!token.is("(")) return false;
  if (before.is(">")) return !(&token)[-2].is("*") && !is_type_word((&token)[-2]);
  // In `(*f)(x)` a function is called, and in `(T*)(x)` none.
  if (before.is(")")) return before.partner[1].is("*");
  return before.is_word() || before.is("]");
}

bool is_pure_text(const HostFile& file, Tokens tokens, int depth) {
  constexpr int deepest = 8;
  return depth < deepest &&
         std::ranges::all_of(
             tokens,
             [&](const Token& token) {
               if (token.is_assignment() ||
                   token.is_any({"++", "--", "new", "delete", "{", ";", "__COUNTER__"}))
                 return false;
               const Token& before = (&token)[-1];
               if (opens_call(token))
                 return is_pure_function(before) || file.definitions.has_macro(before.text);
               return std::ranges::all_of(
                   file.definitions.named(token.text), [&](const Definition& definition) {
                     return !definition.is_macro || is_pure_text(file, definition.body, depth + 1);
                   });
             });
}

/// What an expression reads.
struct Reads {
  std::set<std::string_view> names = {};
  std::set<std::string_view> unqualified = {};  ///< those that follow no `.` or `->`
  bool reads_memory = false;                    ///< more than plain local variables
};

/// Whether a name in the expression may stand for more than a constant or a variable's own value.
bool may_read_memory(const HostFile& file, const Token& token, Tokens expression) {
  if ((&token)[-1].is(".")) return false;
  const Variable* variable = token.in_directive ? nullptr : file.semantics.variable(token);
  const std::optional<Expression> value =
      token.in_directive ? std::nullopt : file.semantics.expression({&token, 1});
  const bool is_constant =
      value && value->kind == Expression::Kind::integer && !value->is_object && variable == nullptr;
  const bool is_plain = variable != nullptr && variable->is_plain && value &&
                        value->kind != Expression::Kind::pointer;
  const bool is_pointer_itself =
      variable != nullptr && variable->is_plain && !mentions(expression, {"*"});
  return !is_constant && !is_plain && !is_pointer_itself;
}

void add_reads(const HostFile& file, Tokens expression, Reads& reads) {
  for (const Token& token : expression) {
    reads.reads_memory = reads.reads_memory || token.is_any({"->", "["});
    if (!token.is_word() || is_unevaluated(token) || is_type_word(token)) continue;
    const bool is_new = reads.names.insert(token.text).second;
    if (!(&token)[-1].is_any({".", "->"})) reads.unqualified.insert(token.text);
    if (file.definitions.has_macro(token.text)) {
      for (const Definition& macro : file.definitions.named(token.text)) {
        if (is_new && macro.is_macro) add_reads(file, macro.body, reads);
      }
      continue;
    }
    if (may_read_memory(file, token, expression)) reads.reads_memory = true;
  }
}

/// For a name that the compiler has not seen: whether it is only passed to the driver, or assigned
/// to something else.
bool is_only_read(const HostFile& file, const Token& token) {
  const Tokens statement = file.statement_of(token).expression();
  if (statement.size() > 2 && statement[1].is("=") && &token > &statement[1] &&
      !mentions(statement, {"&"}) && is_pure(file, statement.subspan(2)))
    return true;
  const Token* callee = callee_around(token);
  if (callee == nullptr || !(is_driver_name(*callee) || is_unevaluated(*callee))) return false;
  const Tokens arguments = inside(callee[1]);
  return (callee->is("cuParamSetv") || !mentions(arguments, {"&"})) &&
         !mentions(arguments, {"=", "++", "--"});
}

bool assigns_only_a_local(const HostFile& file, const Token& operation) {
  const Token* target =
      (&operation)[-1].is_word() || operation.is_assignment() ? &operation - 1 : &operation + 1;
  if (target > &operation && target[1].is_any({".", "->", "["})) return false;
  while (target[-1].is(".")) target -= 2;
  const Variable* variable = variable_named(file, *target);
  if (variable == nullptr) return false;
  return variable->declared_at == target->range.begin ||
         (variable->is_plain && !target[-1].is("*"));
}

bool may_write_memory(const HostFile& file, const Token& token) {
  if (token.is_assignment() || token.is_any({"++", "--"}))
    return !assigns_only_a_local(file, token);
  const Token& before = (&token)[-1];
  if (opens_call(token)) {
    const bool is_in_arithmetic =
        file.constants.computed_by(file.statement_of(token).tokens.front()) != nullptr;
    return !is_harmless(before) && !file.definitions.has_macro(before.text) && !is_in_arithmetic &&
           !is_check(file, before);
  }
  if (!file.definitions.has_macro(token.text) || is_driver_name(token))
    return file.has_unseen_macro({&token, 1});
  return file.constants.computed_by(token) == nullptr && !is_check(file, token) &&
         !is_pure(file, {&token, 1});
}

}  // namespace

bool is_driver_name(const Token& token) {
  return token.text.size() > 2 && token.text.starts_with("cu") && token.text[2] >= 'A' &&
         token.text[2] <= 'Z';
}

bool is_harmless(const Token& name) {
  if (is_driver_name(name))
    return !name.text.starts_with("cuMemcpy") || name.text.find("toH") == std::string_view::npos;
  return is_pure_function(name) ||
         name.is_any({"if", "for", "while", "switch", "return", "assert", "printf", "fprintf",
                      "puts", "fflush", "exit", "gettimeofday"});
}

const Variable* variable_named(const HostFile& file, const Token& token) {
  const auto uses = file.source.occurrences(
      token.text, {file.statements_around(token).root().tokens.data(), &token + 1});
  const auto reversed = std::views::reverse(uses);
  const auto seen =
      std::ranges::find_if(reversed, [&](const Token* use) { return file.semantics.knows(*use); });
  return seen != reversed.end() ? file.semantics.variable(**seen) : nullptr;
}

bool is_pure(const HostFile& file, Tokens expression) { return is_pure_text(file, expression, 0); }

bool is_arithmetic(const HostFile& file, const Statement& statement) {
  if (statement.kind != Statement::Kind::simple) return false;
  const Tokens tokens = statement.expression();
  if (tokens.empty() || file.constants.computed_by(tokens.front()) != nullptr) return true;
  return tokens.size() > 2 && file.semantics.variable(tokens[0]) != nullptr &&
         tokens[1].is_assignment() && split(tokens).size() == 1 && is_pure(file, tokens.subspan(2));
}

bool may_change(const HostFile& file, Tokens expression, Tokens code,
                std::span<const Tokens> unreached, bool is_pointer) {
  if (code.empty()) return false;
  Reads reads{.reads_memory = is_pointer};
  add_reads(file, expression, reads);
  for (const Directive& directive : file.source.directives_in(range_of(code))) {
    const Tokens words = directive.tokens;
    if (words.size() > 2 && words[1].is_any({"define", "undef"}) &&
        reads.names.contains(words[2].text))
      return true;
    if (words.size() > 1 && words[1].is("include")) return true;
  }
  for (const std::string_view name : reads.names) {
    if (file.semantics.is_written(name, range_of(code), true)) return true;
    if (reads.unqualified.contains(name) && file.semantics.is_written(name, range_of(code), false))
      return true;
    if (file.definitions.has_macro(name)) continue;
    const auto is_unseen = [&](const Token* use) {
      return !file.semantics.knows(*use) && !is_only_read(file, *use);
    };
    if (std::ranges::any_of(file.source.occurrences(name, code), is_unseen)) return true;
  }
  return reads.reads_memory && std::ranges::any_of(code, [&](const Token& token) {
           return may_write_memory(file, token) &&
                  std::ranges::none_of(unreached, [&](Tokens part) { return holds(part, &token); });
         });
}

Tokens without_casts(const HostFile& file, Tokens expression, std::size_t size) {
  expression = without_parentheses(expression);
  const std::optional<Expression> outer = file.semantics.expression(expression);
  if (!outer || !outer->operand) return expression;
  const Tokens operand = file.tokens_in(*outer->operand);
  const std::optional<Expression> inner = file.semantics.expression(operand);
  if (!inner || operand.size() >= expression.size()) return expression;
  const auto has_the_bits = [&](const Expression& value) {
    return value.size == size &&
           (value.kind == Expression::Kind::integer || value.kind == Expression::Kind::pointer);
  };
  return size == 0 || (has_the_bits(*outer) && has_the_bits(*inner))
             ? without_casts(file, operand, size)
             : expression;
}

}  // namespace gantry::port
