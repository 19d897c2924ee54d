#include "stand_ins.hpp"

#include <algorithm>
#include <cctype>

#include "detail/format.hpp"

namespace gantry::port {
namespace {

using detail::text;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_word(std::string_view word) {
  return !word.empty() &&
         (std::isalpha(static_cast<unsigned char>(word[0])) != 0 || word[0] == '_');
}

/// The built-in type for a name such as `uint32`, `u64` or `int32_t`.
std::string type_of_stated_width(std::string_view name) {
  if (name.ends_with("_t")) name.remove_suffix(2);
  if (name == "uint") return "unsigned int";
  const std::string_view stem = name.substr(0, name.find_first_of("36"));
  const std::string_view bits = name.substr(stem.size());
  if (!is_among(stem, {"u", "U", "uint", "UINT", "s", "S", "int", "INT"}) ||
      !is_among(bits, {"32", "64"}))
    return "";
  return text("__{}INT{}_TYPE__", stem[0] == 'u' || stem[0] == 'U' ? "U" : "", bits);
}

/// Not as a statement, a type, a function or an object with parts.
bool stands_as_number(const Token* name, const Source& source) {
  const bool is_statement = name != source.tokens.data() && name[1].text == ";" &&
                            is_among(name[-1].text, {";", "{", "}"});
  return !is_statement && !is_among(name[1].text, {"(", ".", "->", "[", "::"}) &&
         (!is_word(name[1].text) || name->in_directive);
}

/// Those of the undeclared names that are numbers, whose values and exact types do not matter.
std::set<std::string> unknown_numbers(const Syntax& syntax) {
  const Source& source = syntax.source;
  std::set<std::string> numbers;
  std::set<std::string> others;
  Range shape;
  Range typed;  ///< an operand whose type counts
  Range values;
  for (const Token& token : source.tokens) {
    if (token.text.empty()) break;
    const Token* at = &token;
    std::size_t end = token.range.end;
    if (token.text.starts_with("cuParamSet") || token.text.starts_with("cuFuncSet") ||
        token.text.starts_with("cuLaunch")) {
      const std::vector<Range> arguments = arguments_after(at, end);
      if (arguments.empty()) continue;
      typed = {token.range.end, token.text == "cuParamSetv" ? end : arguments[0].end};
      (token.text.starts_with("cuParamSet") ? values : shape) = {token.range.end, end};
    } else if (token.text == "sizeof" || token.text == "&" ||
               token.text.find("alignof") != std::string_view::npos) {
      if (arguments_after(at, end).empty()) end = at[1].range.end;
      typed = {token.range.end, std::max(end, typed.end)};
    }
    const std::string name{token.text};
    if (!syntax.undeclared.contains(name)) continue;
    const bool is_constant = is_in_capitals(name);
    if (is_constant || shape.holds(token.range.begin)) numbers.insert(name);
    if (!stands_as_number(at, source) || typed.holds(token.range.begin) ||
        (!is_constant && values.holds(token.range.begin)))
      others.insert(name);
  }
  std::erase_if(numbers, [&](const std::string& name) {
    return others.contains(name) || !type_of_stated_width(name).empty();
  });
  return numbers;
}

/// The `T` of `T *name;`. C takes that for a product, and drops each expression with the name.
std::set<std::string> unknown_pointees(const Syntax& syntax) {
  const std::vector<Token>& tokens = syntax.source.tokens;
  std::set<std::string> types;
  for (std::size_t i = 1; syntax.is_c && i + 3 < tokens.size(); ++i) {
    const std::string name{tokens[i].text};
    if (syntax.undeclared.contains(name) && type_of_stated_width(name).empty() &&
        is_among(tokens[i - 1].text, {";", "{", "}"}) && tokens[i + 1].text == "*" &&
        is_word(tokens[i + 2].text) && is_among(tokens[i + 3].text, {"=", ";", ","}))
      types.insert(name);
  }
  return types;
}

/// The `TRY` of lines `TRY(cuInit(0))`. Without a semicolon, an error in one takes the next
/// statement with it.
std::set<std::string> bare_checks(const Syntax& syntax) {
  const Source& source = syntax.source;
  std::set<std::string> checks;
  std::set<std::string> others = syntax.macros;
  for (const Token& token : source.tokens) {
    if (token.is_dead || !is_word(token.text) || !is_in_capitals(token.text)) continue;
    std::size_t end = 0;
    const bool is_check = arguments_after(&token, end).size() == 1 &&
                          (&token)[2].text.starts_with("cu") && !token.in_directive;
    const Token* next = source.token_from(end);
    const bool ends_statement = is_check && next->range.begin >= source.line_end(end) &&
                                (is_word(next->text) || next->text == "}" || next->text == "#");
    if (is_check && next->text == ";" && next[1].text != "else") continue;  // two do no harm
    (ends_statement ? checks : others).emplace(token.text);
  }
  std::erase_if(checks, [&](const std::string& name) { return others.contains(name); });
  return checks;
}

}  // namespace

std::string stand_ins(const Syntax& syntax) {
  if (syntax.missing_headers.empty()) return "";
  std::string all = syntax.undeclared.contains("dim3") ? "#include <vector_types.h>\n" : "";
  for (const std::string& name : syntax.undeclared) {
    if (const std::string type = type_of_stated_width(name); !type.empty())
      all += text("typedef {} {};\n", type, name);
  }
  for (const std::string& name : bare_checks(syntax))
    all += text("#define {0}(call) {0}(call);\n", name);
  const std::set<std::string> pointees = unknown_pointees(syntax);
  for (const std::string& name : pointees) all += text("typedef struct gantry_{0} {0};\n", name);
  for (const std::string& name : unknown_numbers(syntax)) {
    if (!pointees.contains(name)) all += text("extern int {};\n", name);
  }
  return all;
}

}  // namespace gantry::port
