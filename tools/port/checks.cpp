#include <algorithm>

#include "host_file.hpp"

namespace gantry::port {
namespace {

/// Follows the path that code takes when a call succeeds.
class SuccessPath {
 public:
  /// `call` stands for the call: its own tokens, or in a macro the parameters that carry it.
  SuccessPath(const HostFile& file, std::vector<std::string_view> call, int depth = 0)
      : file_(file), call_(std::move(call)), depth_(depth) {}

  bool does_nothing(const Statement& statement) {
    const Token* first = statement.tokens.data();
    if (has_returned_) return true;
    switch (statement.kind) {
      case Statement::Kind::block:
        return std::ranges::all_of(statement.children,
                                   [&](const Statement* child) { return does_nothing(*child); });
      case Statement::Kind::loop:
        return statement.runs_once() && does_nothing(*statement.children[0]);
      case Statement::Kind::choice: {
        const std::optional<bool> is_taken = truth_of(inside(first[1]));
        const std::size_t branch = is_taken == true ? 0 : 1;
        return is_taken &&
               (branch >= statement.children.size() || does_nothing(*statement.children[branch]));
      }
      case Statement::Kind::simple: return is_idle(statement.expression());
      default: return false;
    }
  }

  /// Whether the function or macro that starts here does nothing with these arguments.
  bool is_idle_call(const Token& name) {
    constexpr int deepest = 8;
    const std::vector<Tokens> arguments = split(inside((&name)[1]));
    std::vector<std::size_t> carriers;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const bool is_split =
          i + 1 < arguments.size() && is_the_call({arguments[i].data(), end_of(arguments[i + 1])});
      if (is_split) {
        carriers = {i, i + 1};
        ++i;
      } else if (carries_result(arguments[i])) {
        carriers = {i};
      } else if (!is_pure(file_, arguments[i])) {
        return false;
      }
    }
    if (carriers.empty() || depth_ == deepest || !file_.definitions.has(name.text)) return false;
    // Where one overload takes the driver's result, those for other libraries' do not matter.
    const auto takes_result = [&](const Definition& check) {
      return carriers[0] < check.parameters.size() &&
             mentions(check.parameters[carriers[0]], {"CUresult", "int"});
    };
    const auto overloads = file_.definitions.named(name.text);
    const bool has_own_overload = std::ranges::any_of(overloads, takes_result);
    return std::ranges::all_of(overloads, [&](const Definition& check) {
      return (has_own_overload && !check.is_macro && !takes_result(check)) ||
             is_idle_body(check, carriers);
    });
  }

  std::set<std::string_view> results;   ///< the variables that hold `CUDA_SUCCESS`
  std::set<std::string_view> declared;  ///< those of them that were declared on the way
  bool has_called = false;

 private:
  bool is_idle_body(const Definition& check, const std::vector<std::size_t>& carriers) {
    if (carriers.back() >= check.parameters.size()) return false;
    std::vector<std::string_view> call(carriers.size());
    std::ranges::transform(carriers, call.begin(),
                           [&](std::size_t i) { return check.parameters[i].back().text; });
    SuccessPath inner{file_, call, depth_ + 1};
    inner.may_return_ = !check.is_macro;
    if (!inner.does_nothing(Statements{check.body}.root()) || (check.is_macro && !inner.has_called))
      return false;
    std::erase_if(inner.results,
                  [&](std::string_view name) { return inner.declared.contains(name); });
    // A macro may store the result in a variable of its user's, but not one that it is passed.
    const auto is_parameter = [&](std::string_view name) {
      return check.place_of(name) < check.parameters.size();
    };
    if (check.is_macro ? std::ranges::any_of(inner.results, is_parameter) : !inner.results.empty())
      return false;
    results.merge(inner.results);
    return true;
  }

  /// A comma may stand between the name and the arguments.
  bool is_the_call(Tokens tokens) {
    std::vector<std::string_view> words(tokens.size());
    std::ranges::transform(tokens, words.begin(), &Token::text);
    if (words.size() > 2 && words[1] == "," && words != call_) words.erase(words.begin() + 1);
    has_called = has_called || words == call_;
    return words == call_;
  }

  bool carries_result(Tokens tokens) {
    tokens = without_parentheses(tokens);
    if (tokens.empty()) return false;
    if (tokens.front().is("::")) tokens = tokens.subspan(1);
    if (is_the_call(tokens) || (tokens.size() == 1 && results.contains(tokens.front().text)))
      return true;
    if (tokens.size() < 3 || !tokens[0].is_word() || !tokens[1].is("=") ||
        !carries_result(tokens.subspan(2)))
      return false;
    results.insert(tokens[0].text);
    return true;
  }

  std::optional<bool> truth_of(Tokens condition) {
    condition = without_parentheses(condition);
    if (carries_result(condition)) return false;
    const auto is_success = [](Tokens side) {
      return side.size() == 1 && side.front().is_any({"CUDA_SUCCESS", "0"});
    };
    for (const std::string_view comparison : {"==", "!="}) {
      const std::vector<Tokens> sides = split(condition, comparison);
      if (sides.size() != 2 || split(condition, "=").size() != 1) continue;
      if (is_success(sides[0]) ? carries_result(sides[1])
                               : is_success(sides[1]) && carries_result(sides[0]))
        return comparison == "==";
    }
    if (condition.empty() || !condition.front().is("!")) return std::nullopt;
    const std::optional<bool> operand = truth_of(condition.subspan(1));
    return operand ? std::optional{!*operand} : std::nullopt;
  }

  /// The call itself must not be in it, since `NDEBUG` would leave that out.
  bool is_idle_assertion(Tokens condition) {
    return !file_.definitions.has("assert") && (may_return_ || !mentions(condition, {call_[0]})) &&
           !mentions(condition, {"="}) && truth_of(condition) == true;
  }

  bool is_idle(Tokens tokens) {
    tokens = without_parentheses(tokens);
    if (tokens.size() > 3 && tokens[0].is("(") && tokens[1].is("void") && tokens[2].is(")"))
      tokens = tokens.subspan(3);
    if (tokens.empty() || (tokens.size() == 1 && tokens[0].is("0")) || carries_result(tokens))
      return true;
    if (tokens[0].is("return")) {
      has_returned_ = true;
      return may_return_ && is_pure(file_, tokens.subspan(1));
    }
    if (tokens.size() > 2 && tokens[1].is_any({"|=", "+="}))
      return carries_result(tokens.subspan(2));
    if (tokens.size() > 2 && tokens[1].is("(") && tokens[1].partner == &tokens.back())
      return tokens[0].is("assert") ? is_idle_assertion(inside(tokens[1]))
                                    : is_idle_call(tokens[0]);

    const auto equals = std::ranges::find(tokens, "=", &Token::text);
    const Tokens head{tokens.begin(), equals};
    const auto is_type_or_name = [](const Token& token) {
      return token.is_word() && !token.is("static");
    };
    if (head.size() < 2 || !std::ranges::all_of(head, is_type_or_name)) return false;
    const bool may_lack_value = depth_ != 0 && head[0].is_any({"CUresult", "int"});
    if (equals == tokens.end() && !may_lack_value) return false;
    declared.insert(head.back().text);
    return equals == tokens.end() || carries_result(tokens.subspan(head.size() - 1));
  }

  const HostFile& file_;
  std::vector<std::string_view> call_;
  int depth_;
  bool may_return_ = false;
  bool has_returned_ = false;
};

std::vector<std::string_view> words_of_call(Tokens call) {
  std::vector<std::string_view> words;
  for (const Token& token : call) {
    if (&token != &call[1] || !token.is(",")) words.push_back(token.text);
  }
  return words;
}

/// The `if` that tests a stored result. The arithmetic of offsets may stand before it.
const Statement* later_check_of(const HostFile& file, const Statement& statement,
                                std::string_view result) {
  const Statement* next = statement.sibling(1);
  while (next != nullptr && (next->tokens[0].is(";") || computed_by(file, *next) != nullptr) &&
         !mentions(next->tokens, {result}))
    next = next->sibling(1);
  if (next == nullptr || next->kind == Statement::Kind::block || !mentions(next->tokens, {result}))
    return nullptr;
  SuccessPath path{file, {""}};
  path.results = {result};
  const bool is_dead = path.does_nothing(*next) && path.results.size() == 1;
  const Range both{statement.tokens.front().range.begin, next->tokens.back().range.end};
  return is_dead && file.source.directives_in(both).empty() ? next : nullptr;
}

}  // namespace

std::optional<CheckedCall> as_checked_call(const HostFile& file, Tokens call) {
  const Statement& statement = file.statement_of(call.front());
  SuccessPath path{file, words_of_call(call)};
  // What the success of the call leads to must stay, even if it is nothing.
  const bool has_two_ways =
      statement.children.size() > 1 || statement.kind == Statement::Kind::loop;
  if (has_two_ways || !path.does_nothing(statement) || !path.has_called || path.results.size() > 1)
    return std::nullopt;
  if (!file.source.directives_in(range_of(statement.tokens)).empty()) return std::nullopt;
  if (path.results.empty()) return CheckedCall{&statement};
  const std::string_view result = *path.results.begin();
  return CheckedCall{&statement, result, path.declared.contains(result),
                     later_check_of(file, statement, result)};
}

bool is_check(const HostFile& file, const Token& name) {
  if (!(&name)[1].is("(")) return false;
  const Tokens arguments = inside((&name)[1]);
  const auto call = std::ranges::find_if(arguments, [](const Token& token) {
    return is_driver_name(token) && argument_list(token) != nullptr;
  });
  if (call == arguments.end()) return false;
  SuccessPath path{file, words_of_call({&*call, argument_list(*call)->after()})};
  return path.is_idle_call(name);
}

}  // namespace gantry::port
