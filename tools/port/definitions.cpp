#include <algorithm>

#include "syntax.hpp"

namespace gantry::port {
namespace {

/// Each parameter without its default value.
std::vector<Tokens> parameters_in(const Token& open) {
  std::vector<Tokens> parameters = split(inside(open));
  std::erase_if(parameters, [](Tokens one) { return one.empty() || one.front().is("="); });
  for (Tokens& parameter : parameters) parameter = split(parameter, "=").front();
  return parameters;
}

/// The parenthesis that opens a function's parameters; null if the head is not a function's.
const Token* parameter_list(Tokens head) {
  const Token* list = nullptr;
  for (const Token* at = head.data(); at < end_of(head); at = at->after()) {
    if (list != nullptr && at->is_any({":", "->"}) &&
        !at[-1].is_any({"public", "protected", "private"}))
      break;
    if (at->is("(") && !at[-1].is_any({"throw", "noexcept", "__attribute__", "__declspec"}))
      list = at;
    // A macro's use may stand before a class or a namespace.
    if (at->is_any({"class", "struct", "union", "enum", "namespace", "extern"})) list = nullptr;
  }
  return list;
}

}  // namespace

std::size_t Definition::place_of(std::string_view parameter) const {
  const auto name_of = [](Tokens declaration) { return declaration.back().text; };
  return static_cast<std::size_t>(std::ranges::find(parameters, parameter, name_of) -
                                  parameters.begin());
}

void Definitions::add(const Source& source, bool is_header) {
  for (const auto& [tokens, lines] : source.directives) {
    if (tokens.size() < 3 || !tokens[1].is("define")) continue;
    const Token* name = &tokens[2];
    Definition macro{name->text, {}, {name + 1, end_of(tokens)}, tokens, true, is_header};
    if (name[1].is("(") && name[1].range.begin == name->range.end) {
      macro.parameters = parameters_in(name[1]);
      macro.body = {name[1].after(), end_of(tokens)};
    }
    by_name.emplace(macro.name, macro);
  }
  const Token* start = source.code.data();
  for (const Token* at = start; at < end_of(source.code);) {
    if (!at->is_any({";", "{", "}"})) {
      at = at->after();
    } else if (const Token* list = at->is("{") ? parameter_list({start, at}) : nullptr) {
      const std::string_view name = list[-1].is_word() ? list[-1].text : "operator";
      const Definition function{
          name, parameters_in(*list), {at, at->after()}, {start, at->after()}, false, is_header};
      const Definition& added = by_name.emplace(function.name, function)->second;
      if (!is_header) own_functions_.push_back(&added);
      start = at = at->after();
    } else {
      start = ++at;
    }
  }
}

bool Definitions::has_macro(std::string_view name) const {
  return std::ranges::any_of(named(name), &Definition::is_macro);
}

const Definition* Definitions::function_around(const Token* token) const {
  const auto next = std::ranges::upper_bound(
      own_functions_, token, {}, [](const Definition* function) { return function->body.data(); });
  return next != own_functions_.begin() && holds(next[-1]->body, token) ? next[-1] : nullptr;
}

}  // namespace gantry::port
