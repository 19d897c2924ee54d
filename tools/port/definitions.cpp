#include "definitions.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

/// The last word of each parameter, before any default value.
std::vector<std::string_view> parameter_names(const Token& open) {
  std::vector<std::string_view> names;
  for (const Tokens parameter : split(inside(open))) {
    const Tokens declaration = parameter.empty() ? parameter : split(parameter, "=").front();
    names.push_back(declaration.empty() ? "" : declaration.back().text);
  }
  return names;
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

void Definitions::add(const Source& source, bool is_header) {
  for (const Directive& directive : source.directives) {
    if (directive.tokens.size() > 2 && directive.tokens[1].is("define"))
      add_macro(directive.tokens, is_header);
  }
  const Token* start = source.code.data();
  for (const Token* at = start; at < end_of(source.code);) {
    if (!at->is_any({";", "{", "}"})) {
      at = at->after();
      continue;
    }
    const bool is_body = at->is("{") && add_function({start, at}, is_header);
    at = is_body ? at->after() : at + 1;
    start = at;
  }
}

void Definitions::add_macro(Tokens directive, bool is_header) {
  const Token* name = &directive[2];
  const bool has_parameters = name[1].is("(") && name[1].range.begin == name->range.end;
  const Tokens body{has_parameters ? name[1].after() : name + 1, end_of(directive)};
  by_name.emplace(name->text, Definition{name->text,
                                         has_parameters ? parameter_names(name[1])
                                                        : std::vector<std::string_view>{},
                                         {},
                                         body,
                                         directive,
                                         true,
                                         is_header});
}

bool Definitions::add_function(Tokens head, bool is_header) {
  const Token* list = parameter_list(head);
  if (list == nullptr) return false;
  const Tokens body{end_of(head), end_of(head)->after()};
  const Definition function{list[-1].text, parameter_names(*list),      split(inside(*list)),
                            body,          {head.data(), end_of(body)}, false,
                            is_header};
  const Definition& added = by_name.emplace(function.name, function)->second;
  if (!is_header) own_functions_.push_back(&added);
  return true;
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
