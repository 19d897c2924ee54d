// The part of TypeParser that reads structs, enums and aliases.

#include <algorithm>
#include <bit>

#include "abi/layout.hpp"
#include "abi/spelling.hpp"
#include "detail/format.hpp"
#include "signatures/known_types.hpp"
#include "signatures/type_text.hpp"

namespace gantry::program {

using detail::str_format;
using detail::Type;

/// A struct, while its fields arrive.
struct TypeParser::Members {
  Type outline;
  std::vector<detail::Field> fields = {};
  std::vector<std::string> spellings = {};  ///< of the first few, which name an unnamed struct
  WrittenType measures = {};
};

bool TypeParser::definition() {
  if (tokens_.accept("using")) {
    alias();
  } else if (tokens_.accept("typedef")) {
    const WrittenType base = specifier();
    do {
      const auto [written, name] = declarator(base, Context::inner);
      if (name.empty()) tokens_.fail_expected("a name");
      names_.define(name, {written});
    } while (tokens_.accept(","));
  } else if (is_among(tokens_.peek(), {"struct", "class", "enum", "union"})) {
    specifier();
  } else {
    return false;
  }
  return true;
}

/// What follows `using`.
void TypeParser::alias() {
  if (tokens_.accept("namespace")) {
    use_namespace(qualified_name());
    return;
  }
  const std::string name = qualified_name();
  const std::size_t scope = name.rfind("::");
  if (tokens_.peek() == "=" || scope == std::string::npos) {
    tokens_.expect("=");
    names_.define(resolved(name), {declarator(specifier(), Context::top_level).written});
  } else {
    // `using ns::name` may bring in a template, which is no type.
    const Meaning* meaning = names_.find(name);
    const std::string full = name.starts_with("::") ? name.substr(2) : names_.expanded(name);
    limit_length(full);
    names_.define(name.substr(scope + 2),
                  meaning != nullptr ? *meaning : Meaning{.other_text = full});
  }
}

void TypeParser::use_namespace(const std::string& name) {
  limit_length(name);
  if (!names_.use_namespace(name)) tokens_.fail(tokens_.offset(), "too many namespaces are in use");
}

void TypeParser::alias_namespace(const std::string& name) {
  const std::string full = names_.expanded(qualified_name());
  limit_length(full);
  names_.define(name, {.other_text = full.starts_with("::") ? full.substr(2) : full});
}

void TypeParser::define_type(const std::string& name, const WrittenType& written) {
  if (!name.empty()) names_.define(name, {written});
}

std::size_t TypeParser::stated_alignment() {
  tokens_.skip_attributes();
  if (!tokens_.accept("alignas") && !tokens_.accept("__align__")) return 1;
  tokens_.expect("(");
  const std::size_t offset = tokens_.offset();
  const std::size_t align = number();
  if (!std::has_single_bit(align)) tokens_.fail(offset, "an alignment is a power of two");
  tokens_.expect(")");
  return align;
}

/// After a comma comes another name, as in `int a, b`, or another type, as in `int, float`.
bool TypeParser::at_declarator(bool last_had_name) {
  if (tokens_.peek() == "*" || tokens_.peek() == "(") return true;
  if (!last_had_name || !tokens_.at_word() || at_builtin_word()) return false;
  const std::string_view word = tokens_.peek();
  if (is_among(word, {"struct", "class", "enum", "union"})) return false;
  const Meaning* meaning = names_.find(word);
  return is_among(tokens_.peek_second(), {",", ";", "}", "[", "=", "{"}) &&
         (meaning == nullptr || meaning->written.type == nullptr) &&
         known_type(word, store_) == nullptr;
}

/// Reads one specifier, and each field that it declares.
void TypeParser::add_fields(Members& members) {
  const std::size_t offset = tokens_.offset();
  const std::size_t least_align = stated_alignment();
  const WrittenType base = specifier();
  for (bool more = true; more;) {
    const auto [declared, label] = declarator(base, Context::inner);
    if (tokens_.peek() == ":")
      tokens_.fail(tokens_.offset(), "write bit-fields as the integer that holds them");
    if (tokens_.accept("=") || tokens_.peek() == "{") tokens_.skip_expression();
    const WrittenType member = as_member(declared, offset);
    const Type& type = *member.type;
    auto& [outline, fields, spellings, measures] = members;
    const std::size_t align = std::max(least_align, type.align);
    fields.push_back(
        {&type, detail::align_up(outline.size, align), store_.keep(std::string(label))});
    outline.size = fields.back().offset + type.size;
    outline.align = std::max(outline.align, align);
    if (spellings.size() < 8)
      spellings.push_back(spellings.size() < 7 && member.depth < 4 ? spelling(type) : "...");
    measures = bounded({&outline, false, std::max(measures.depth, member.depth + 1),
                        measures.parts + member.parts});

    const bool comma = tokens_.accept(",");
    if (!comma && !tokens_.accept(";") && tokens_.peek() != "}")
      tokens_.fail_expected("',', ';' or '}'");
    more = comma && at_declarator(!label.empty());
  }
}

WrittenType TypeParser::structure() {
  Members members{{.align = stated_alignment()}};
  const std::string written_name = tokens_.peek() == "{" ? "" : qualified_name();
  if (tokens_.peek() == ":")
    tokens_.fail(tokens_.offset(), "write the fields of a base class in the struct itself");
  if (!tokens_.accept("{")) return named(written_name);

  const std::string name = resolved(written_name);
  while (!tokens_.accept("}")) add_fields(members);

  Type& outline = members.outline;
  outline.size = detail::align_up(std::max<std::size_t>(outline.size, 1), outline.align);
  outline.name =
      name.empty() ? store_.keep(str_format("struct{{{}}}", detail::join(members.spellings, ", ")))
                   : store_.keep(detail::printable(names_.qualified(name)));
  WrittenType whole = members.measures;
  whole.type = &store_.record(outline, std::move(members.fields));
  define_type(name, whole);
  return whole;
}

WrittenType TypeParser::enumeration() {
  if (!tokens_.accept("class")) tokens_.accept("struct");
  const bool has_name = tokens_.peek() != "{" && tokens_.peek() != ":";
  const std::string name = has_name ? resolved(qualified_name()) : "";
  if (tokens_.peek() != ":" && tokens_.peek() != "{" && names_.find(name) != nullptr)
    return named(name);
  const bool is_stated = tokens_.accept(":");
  const std::size_t offset = tokens_.offset();
  Type type = *(is_stated ? specifier() : named("int")).type;
  if (!is_integer(type)) tokens_.fail(offset, "an enum is based on an integer");
  if (tokens_.accept("{")) tokens_.skip_to_match("{", "}");
  type.is_enum = true;
  type.name = has_name ? store_.keep(detail::printable(names_.qualified(name))) : "enum{}";
  const WrittenType written{&store_.add(type)};
  define_type(name, written);
  return written;
}

}  // namespace gantry::program
