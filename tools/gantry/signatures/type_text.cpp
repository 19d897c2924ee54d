#include "signatures/type_text.hpp"

#include <algorithm>
#include <charconv>
#include <tuple>
#include <utility>

#include "abi/spelling.hpp"
#include "check/cxx_text.hpp"
#include "detail/format.hpp"
#include "signatures/known_types.hpp"
#include "signatures/library_types.hpp"
#include "terminal.hpp"

namespace gantry::program {
namespace {

using detail::Kind;
using detail::str_format;
using detail::Type;

bool is_device_pointer(std::string_view name) {
  return is_among(name, {"DevicePtr", "::DevicePtr", "gantry::DevicePtr", "::gantry::DevicePtr"});
}

/// On one line. Other text keeps its blanks, since `--instantiate` may have had the same.
std::string without_comments(std::string_view words) {
  if (words.find_first_of("\n/") == std::string_view::npos) return std::string(words);
  std::string line;
  for (Tokens tokens{"", words}; !tokens.peek().empty();) line.append(tokens.take()).append(" ");
  return detail::canonical(line);
}

/// As a compiler spells it, with no alias left.
std::string compilers_spelling(const Type& type) {
  const Type* inner = &type;
  while (inner->element != nullptr) inner = inner->element;
  std::string spelled = spelling(type);
  if (const auto at = spelled.find(inner->name); is_integer(*inner) && at != std::string::npos)
    spelled.replace(at, inner->name.size(), builtin_name_of(*inner));
  return detail::canonical(spelled);
}

}  // namespace

void TypeParser::descend() {
  if (++nesting_ > deepest)
    tokens_.fail(tokens_.offset(), str_format("types nest over {} deep", deepest));
}

WrittenType TypeParser::bounded(const WrittenType& written) const {
  if (written.depth > deepest)
    tokens_.fail(tokens_.offset(), str_format("types nest over {} deep", deepest));
  if (written.type->size > largest_type || written.parts > most_parts) {
    tokens_.fail(tokens_.offset(),
                 str_format("a type has over {} bytes or {} fields", largest_type, most_parts));
  }
  return written;
}

void TypeParser::limit_length(const std::string& name) const {
  if (name.size() > longest_name)
    tokens_.fail(tokens_.offset(), str_format("a name has over {} characters", longest_name));
}

void TypeParser::open_scope(std::string_view name, bool is_inline) {
  if (names_.depth() == deepest)
    tokens_.fail(tokens_.offset(), str_format("scopes nest over {} deep", deepest));
  limit_length(names_.qualified(name));
  names_.open(name, is_inline);
}

WrittenType TypeParser::complete(const WrittenType& written, std::size_t offset) const {
  if (written.type->size != 0) return written;
  const std::string name = detail::printable(written.type->name);
  if (name == "void" || name == "long double" || is_function(*written.type))
    tokens_.fail(offset, str_format("device code has no value of type {}", name));
  tokens_.fail(
      offset,
      str_format(
          "the type {} is unknown; spell it out, as in struct {}{{int, float*}} or enum {} : int",
          name, name, name));
}

std::string TypeParser::identifier() {
  if (!tokens_.at_word()) tokens_.fail_expected("a name");
  return std::string(tokens_.take());
}

std::size_t TypeParser::number() {
  const std::string_view digits = tokens_.peek();
  std::size_t value = 0;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, value).ptr != end || value == 0 || value > largest_type)
    tokens_.fail_expected(str_format("a number from 1 to {}", largest_type));
  tokens_.take();
  return value;
}

// The arguments of `DevicePtr` are left to be read as a type.
std::string TypeParser::qualified_name() {
  std::string name = tokens_.accept("::") ? "::" : "";
  name += identifier();
  while (!is_device_pointer(name)) {
    if (const std::size_t start = tokens_.offset(); tokens_.accept("<")) {
      tokens_.skip_to_match("<", ">");
      name += without_comments(tokens_.since(start));
    }
    if (!tokens_.accept("::")) break;
    name += "::" + identifier();
  }
  return name;
}

std::string TypeParser::resolved_word(const std::string& word) {
  const Meaning* meaning = names_.find(word);
  if (meaning != nullptr && meaning->written.type == nullptr) return meaning->other_text;
  if (meaning == nullptr) {
    // These two are other types to a template than what stands for them as a parameter.
    if (word.ends_with("std::byte")) return word;
    if (word == "CUdeviceptr") return "unsigned long long";
    const Type* known = known_type(word, store_);
    if (known != nullptr) return std::string(builtin_name_of(*known));
    return names_.expanded(word);
  }
  const Type& type = *meaning->written.type;
  if (is_unnamed(type)) return word;
  return compilers_spelling(type) + (meaning->written.is_const ? " const" : "");
}

std::string TypeParser::resolved(const std::string& name) {
  const std::size_t open = name.find('<');
  if (open == std::string::npos) return name;
  std::string result = name.substr(0, open);
  Tokens rest{"", std::string_view{name}.substr(open)};
  while (!rest.peek().empty()) {
    const bool is_name = rest.at_word() && !result.ends_with("> :: ");
    std::string word{rest.take()};
    while (is_name && rest.accept("::")) word.append("::").append(rest.take());
    result += (is_name ? resolved_word(word) : word) + " ";
    // Aliases can double each other's length.
    if (result.size() > 4 * (name.size() + longest_name)) limit_length(result);
  }
  return detail::canonical(result);
}

/// A template's argument. It has size 0 if it is unknown, or no type.
WrittenType TypeParser::type_spelled(std::string_view spelling) {
  const Tokens outer = tokens_;
  const std::pair counts{nesting_, open_functions_};
  WrittenType written;
  try {
    tokens_ = Tokens{"", spelling};
    written = declarator(specifier(), Context::inner).written;
    if (!tokens_.peek().empty()) written = {};
  } catch (const LocatedError&) {
    std::tie(nesting_, open_functions_) = counts;
  }
  tokens_ = outer;
  return written.type != nullptr ? written : unknown(std::string(spelling));
}

WrittenType TypeParser::unknown(const std::string& name) {
  return {&store_.add({.name = store_.keep(detail::printable(name))})};
}

/// Its type is null unless a library has the template.
WrittenType TypeParser::instance(const std::string& name) {
  WrittenType whole;
  const auto read = [&](std::string_view argument) -> const Type& {
    WrittenType part = type_spelled(argument);
    if (part.type->size != 0) part = as_member(part, tokens_.offset());
    whole.depth = std::max(whole.depth, part.depth + 1);
    whole.parts += part.parts;
    return *part.type;
  };
  whole.type = library_type(detail::printable(name), read, store_);
  return whole.type != nullptr ? bounded(whole) : whole;
}

WrittenType TypeParser::named(const std::string& name) {
  const bool is_instance = name.find('<') != std::string::npos;
  if (is_instance) limit_length(name);
  const std::string plain = resolved(name);
  if (is_instance) limit_length(plain);
  const Meaning* meaning =
      names_.find(name.starts_with("::") && is_instance ? "::" + plain : plain);
  if (meaning != nullptr && meaning->written.type != nullptr) return meaning->written;

  const std::string full = meaning != nullptr ? meaning->other_text : plain;
  for (const std::string& candidate : names_.candidates(full)) {
    const WrittenType known =
        is_instance ? instance(candidate) : WrittenType{known_type(candidate, store_)};
    if (known.type != nullptr) return known;
  }
  // The namespace of an unknown name is not guessed.
  return unknown(full.starts_with("::") ? full.substr(2) : names_.expanded(full));
}

bool TypeParser::take_qualifiers() {
  bool is_const = false;
  while (true) {
    tokens_.skip_attributes();
    if (!is_among(tokens_.peek(), {"const", "volatile", "restrict", "__restrict", "__restrict__",
                                   "__grid_constant__", "typename"}))
      return is_const;
    is_const = tokens_.take() == "const" || is_const;
  }
}

bool TypeParser::at_builtin_word() const {
  return is_among(tokens_.peek(),
                  {"signed", "unsigned", "short", "long", "int", "char", "double", "__int128"});
}

WrittenType TypeParser::specifier() {
  descend();
  bool is_const = take_qualifiers();
  WrittenType written;
  if (tokens_.accept("struct") || tokens_.accept("class")) {
    written = structure();
  } else if (tokens_.accept("enum")) {
    written = enumeration();
  } else if (at_builtin_word()) {
    std::string words;
    while (at_builtin_word()) {
      words += str_format("{} ", tokens_.take());
      is_const = take_qualifiers() || is_const;
    }
    written = named(detail::canonical(words));
  } else {
    if (tokens_.peek() == "union")
      tokens_.fail(tokens_.offset(), "write a union as a struct of its largest member");
    if (!tokens_.at_word() && tokens_.peek() != "::") tokens_.fail_expected("a type");
    const std::string name = qualified_name();
    if (tokens_.accept("<")) {
      written = pointer_to(declarator(specifier(), Context::inner).written);
      tokens_.expect(">");
    } else {
      written = named(name);
    }
  }
  written.is_const = take_qualifiers() || is_const || written.is_const;
  --nesting_;
  return written;
}

WrittenType TypeParser::pointer_to(const WrittenType& pointee) {
  const bool is_const = pointee.is_const && !is_function(*pointee.type);
  return bounded(
      {&store_.pointer_to(*pointee.type, is_const), false, pointee.depth + 1, pointee.parts});
}

/// As a parameter, `Untyped` has any alignment. Inside another type it is bytes.
WrittenType TypeParser::as_member(const WrittenType& written, std::size_t offset) {
  WrittenType member = complete(written, offset);
  if (Type bytes = *member.type; bytes.align == 0) {
    bytes.align = 1;
    member.type = &store_.add(bytes);
  }
  return member;
}

/// A function's type has no size, and only its name tells it from another: "float (float)".
WrittenType TypeParser::function_returning(const WrittenType& result) {
  descend();
  ++open_functions_;
  std::string list;
  for (bool more = !tokens_.accept(")"); more;) {
    if (tokens_.accept("...")) {
      list += "...";
    } else {
      list += compilers_spelling(*parameter().type);
    }
    limit_length(list);
    more = tokens_.accept(",");
    if (more) list += ", ";
    if (!more && !tokens_.accept(")")) tokens_.fail_expected("',' or ')'");
  }
  --open_functions_;
  --nesting_;
  tokens_.accept("noexcept");
  list = list == "void" ? "()" : str_format("({})", list);
  // A result that points to a function or an array is spelled around the parameters.
  std::string name = compilers_spelling(*result.type);
  const bool is_wrapped = name.ends_with(')') || name.ends_with(']');
  const std::size_t star = is_wrapped ? name.find("*)") : std::string::npos;
  name = star != std::string::npos ? name.insert(star + 1, list) : str_format("{} {}", name, list);
  limit_length(name);
  return unknown(name);
}

/// The extents or the parameter list that follow a name.
WrittenType TypeParser::with_suffixes(WrittenType written, bool decays) {
  tokens_.skip_attributes();
  if (tokens_.accept("(")) return function_returning(written);
  const std::size_t offset = tokens_.offset();
  decays = decays && tokens_.accept("[");
  if (decays) tokens_.skip_to_match("[", "]");
  std::vector<std::size_t> extents;
  while (tokens_.accept("[")) {
    extents.push_back(number());
    tokens_.expect("]");
  }
  for (; !extents.empty(); extents.pop_back()) {
    written.type = &store_.array_of(*as_member(written, offset).type, extents.back());
    ++written.depth;
    written = bounded(written);
  }
  return decays ? pointer_to(written) : written;
}

/// The stars, the name and the suffixes that follow a specifier.
TypeParser::Declared TypeParser::declarator(WrittenType written, Context context) {
  while (tokens_.accept("*")) {
    written = pointer_to(written);
    written.is_const = take_qualifiers();
  }
  if (const std::size_t offset = tokens_.offset(); tokens_.accept("&")) {
    if (open_functions_ == 0)
      tokens_.fail(offset, "a kernel takes values and pointers, not references");
    const std::string pointer = compilers_spelling(*pointer_to(written).type);
    written = unknown(pointer.substr(0, pointer.size() - 1) + (tokens_.accept("&") ? "&&" : "&"));
  }
  if (tokens_.peek() == "(" && tokens_.peek_second() == "*") {
    // In `float (*f)(int)`, what follows the brackets applies before what is inside them.
    descend();
    tokens_.take();
    const Tokens inside = tokens_;
    tokens_.skip_to_match("(", ")");
    written = with_suffixes(written, false);
    const Tokens after = std::exchange(tokens_, inside);
    const Declared declared = declarator(written, context);
    tokens_.expect(")");
    tokens_ = after;
    --nesting_;
    return declared;
  }
  // At the top level, the next line is another declaration.
  if (context == Context::top_level && tokens_.at_line_start()) return {written, ""};
  const std::string_view name = tokens_.at_word() ? tokens_.take() : "";
  return {with_suffixes(written, context == Context::parameter), name};
}

WrittenType TypeParser::parameter() {
  const WrittenType written = declarator(specifier(), Context::parameter).written;
  if (tokens_.accept("=")) tokens_.skip_expression();
  return is_function(*written.type) ? pointer_to(written) : written;
}

}  // namespace gantry::program
