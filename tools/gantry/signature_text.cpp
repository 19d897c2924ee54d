#include "signature_text.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <map>

#include "abi/layout.hpp"
#include "abi/spelling.hpp"
#include "check/cxx_text.hpp"
#include "detail/format.hpp"
#include "known_types.hpp"
#include "tokens.hpp"

namespace gantry::program {
namespace {

using detail::Kind;
using detail::text;
using detail::Type;

constexpr std::size_t deepest = 64;
constexpr std::size_t largest_type = std::size_t{1} << 30U;
constexpr std::size_t most_parts = std::size_t{1} << 16U;
constexpr std::size_t longest_type_name = 4096;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// A type, with measures of how much work a walk through it is: definitions can double each other.
struct Written {
  const Type* type = nullptr;
  bool is_const = false;
  std::size_t depth = 0;
  std::size_t parts = 1;
};

class SignatureParser {
 public:
  SignatureParser(std::string_view name, std::string_view source, detail::TypeStore& store)
      : tokens_(name, source), store_(store) {}

  std::vector<WrittenSignature> read() {
    std::vector<WrittenSignature> signatures;
    while (!tokens_.peek().empty()) {
      if (tokens_.accept(";")) continue;
      if (tokens_.accept("using")) {
        const std::string name = identifier();
        tokens_.expect("=");
        defined_[name] = declarator(specifier()).first;
      } else if (tokens_.accept("typedef")) {
        const auto [type, name] = declarator(specifier());
        if (name.empty()) tokens_.fail_expected("a name");
        defined_[std::string(name)] = type;
      } else if (is_among(tokens_.peek(), {"struct", "class", "enum"})) {
        specifier();
      } else {
        signatures.push_back(signature());
      }
      if (!tokens_.at_line_start() && !tokens_.peek().empty()) tokens_.expect(";");
    }
    return signatures;
  }

 private:
  std::string identifier() {
    if (!tokens_.at_word()) tokens_.fail_expected("a name");
    return std::string(tokens_.take());
  }

  std::size_t number() {
    const std::string_view digits = tokens_.peek();
    std::size_t value = 0;
    const char* end = digits.data() + digits.size();
    if (std::from_chars(digits.data(), end, value).ptr != end || value == 0 ||
        value > largest_type) {
      tokens_.fail_expected(text("a number from 1 to {}", largest_type));
    }
    tokens_.take();
    return value;
  }

  void skip_to_match(std::string_view open, std::string_view close) {
    for (std::size_t depth = 1; depth != 0;) {
      if (tokens_.peek().empty()) tokens_.expect(close);
      const std::string_view token = tokens_.take();
      if (token == open) ++depth;
      if (token == close) --depth;
    }
  }

  /// `ns::name<arguments>`, as it is written. The arguments of `DevicePtr` are left.
  std::string qualified_name() {
    tokens_.accept("::");
    std::string name = identifier();
    while (name != "DevicePtr" && name != "gantry::DevicePtr") {
      if (const std::size_t start = tokens_.offset(); tokens_.accept("<")) {
        skip_to_match("<", ">");
        name += tokens_.since(start);
      }
      if (!tokens_.accept("::")) break;
      name += "::" + identifier();
    }
    std::ranges::replace(name, '\n', ' ');
    if (name.size() > longest_type_name && name.find('<') != std::string::npos) {
      tokens_.fail(tokens_.offset(),
                   text("a template's name has over {} characters", longest_type_name));
    }
    return name;
  }

  WrittenSignature signature() {
    if (tokens_.accept("extern")) {
      for (const char* token : {"\"", "C", "\""}) tokens_.expect(token);
    }
    while (tokens_.accept("__global__") || tokens_.accept("void") || tokens_.accept("static")) {
    }
    if (!tokens_.at_word() && tokens_.peek() != "::")
      tokens_.fail_expected("a signature, such as k(float*, int)");
    const std::size_t start = tokens_.offset();
    WrittenSignature written{qualified_name(), start};
    tokens_.expect("(");
    for (bool more = !tokens_.accept(")"); more;) {
      const std::size_t offset = tokens_.offset();
      const Written parameter = declarator(specifier(), true).first;
      if (parameter.type->kind == Kind::nothing && written.parameters.empty() &&
          tokens_.accept(")"))
        break;
      written.parameters.push_back(complete(parameter, offset).type);
      written.parameter_offsets.push_back(offset);
      more = tokens_.accept(",");
      if (!more && !tokens_.accept(")")) tokens_.fail_expected("',' or ')'");
    }
    return written;
  }

  /// Only a pointee may be unknown.
  Written complete(const Written& written, std::size_t offset) const {
    if (written.type->size != 0) return written;
    const std::string name = detail::printable(written.type->name);
    if (name == "void" || name == "long double")
      tokens_.fail(offset, text("device code has no value of type {}", name));
    tokens_.fail(
        offset,
        text(
            "the type {} is unknown; spell it out, as in struct {}{{int, float*}} or enum {} : int",
            name, name, name));
  }

  Written bounded(const Written& written) const {
    if (written.depth > deepest)
      tokens_.fail(tokens_.offset(), text("types nest over {} deep", deepest));
    if (written.type->size > largest_type || written.parts > most_parts) {
      tokens_.fail(tokens_.offset(),
                   text("a type has over {} bytes or {} fields", largest_type, most_parts));
    }
    return written;
  }

  Written pointer_to(const Written& pointee) {
    return bounded({&store_.pointer_to(*pointee.type, pointee.is_const), false, pointee.depth + 1,
                    pointee.parts});
  }

  bool take_qualifiers() {
    bool is_const = false;
    while (is_among(tokens_.peek(), {"const", "volatile", "restrict", "__restrict", "__restrict__",
                                     "__grid_constant__"})) {
      is_const = tokens_.take() == "const" || is_const;
    }
    return is_const;
  }

  Written named(const std::string& name) {
    if (const auto found = defined_.find(name); found != defined_.end()) return found->second;
    const Type* known = known_type(name, store_);
    return {known != nullptr ? known : &store_.add({.name = store_.keep(detail::printable(name))})};
  }

  bool at_builtin_word() const {
    return is_among(tokens_.peek(),
                    {"signed", "unsigned", "short", "long", "int", "char", "double", "__int128"});
  }

  Written specifier() {
    if (++nesting_ > deepest)
      tokens_.fail(tokens_.offset(), text("types nest over {} deep", deepest));
    bool is_const = take_qualifiers();
    Written written;
    if (tokens_.accept("struct") || tokens_.accept("class")) {
      written = structure();
    } else if (tokens_.accept("enum")) {
      written = enumeration();
    } else if (at_builtin_word()) {
      std::string words;
      while (at_builtin_word()) {
        words += text("{} ", tokens_.take());
        is_const = take_qualifiers() || is_const;
      }
      written = named(detail::canonical(words));
    } else {
      if (tokens_.peek() == "union")
        tokens_.fail(tokens_.offset(), "write a union as a struct of its largest member");
      if (!tokens_.at_word() && tokens_.peek() != "::") tokens_.fail_expected("a type");
      const std::string name = qualified_name();
      if (tokens_.accept("<")) {
        written = pointer_to(declarator(specifier()).first);
        tokens_.expect(">");
      } else {
        written = named(name);
      }
    }
    written.is_const = take_qualifiers() || is_const || written.is_const;
    --nesting_;
    return written;
  }

  /// The stars, the name and the extents that follow a specifier.
  std::pair<Written, std::string_view> declarator(Written written, bool is_parameter = false) {
    while (tokens_.accept("*")) {
      written = pointer_to(written);
      written.is_const = take_qualifiers();
    }
    if (tokens_.peek() == "&")
      tokens_.fail(tokens_.offset(), "a kernel takes values and pointers, not references");
    const bool has_name =
        tokens_.at_word() && (nesting_ != 0 || is_parameter || !tokens_.at_line_start());
    const std::string_view name = has_name ? tokens_.take() : "";

    const std::size_t offset = tokens_.offset();
    const bool decays = is_parameter && tokens_.accept("[");
    if (decays) skip_to_match("[", "]");
    std::vector<std::size_t> extents;
    while (tokens_.accept("[")) {
      extents.push_back(number());
      tokens_.expect("]");
    }
    for (; !extents.empty(); extents.pop_back()) {
      written.type = &store_.array_of(*complete(written, offset).type, extents.back());
      ++written.depth;
      bounded(written);
    }
    return {decays ? pointer_to(written) : written, name};
  }

  std::size_t stated_alignment() {
    if (!tokens_.accept("alignas") && !tokens_.accept("__align__")) return 1;
    tokens_.expect("(");
    const std::size_t offset = tokens_.offset();
    const std::size_t align = number();
    if (!std::has_single_bit(align)) tokens_.fail(offset, "an alignment is a power of two");
    tokens_.expect(")");
    return align;
  }

  /// After a comma comes another name, as in `int a, b`, or another type, as in `int, float`.
  bool at_declarator(bool last_had_name) {
    if (tokens_.peek() == "*") return true;
    if (!last_had_name || !tokens_.at_word() || at_builtin_word()) return false;
    Tokens ahead = tokens_;
    const std::string word{ahead.take()};
    return is_among(ahead.peek(), {",", ";", "}", "["}) && !defined_.contains(word) &&
           known_type(word, store_) == nullptr;
  }

  Written structure() {
    Type outline{.align = stated_alignment()};
    const std::string name = tokens_.peek() == "{" ? "" : qualified_name();
    if (!tokens_.accept("{")) return named(name);

    std::vector<detail::Field> fields;
    std::vector<std::string> spellings;
    Written whole;
    Written base;
    std::size_t least_align = 1;
    for (bool continues = false; !tokens_.accept("}");) {
      const std::size_t offset = tokens_.offset();
      if (!continues) {
        least_align = stated_alignment();
        base = specifier();
      }
      const auto [member, label] = declarator(base);
      const Type& type = *complete(member, offset).type;
      const std::size_t align = std::max(least_align, type.align);
      fields.push_back(
          {&type, detail::align_up(outline.size, align), store_.keep(std::string(label))});
      outline.size = fields.back().offset + type.size;
      outline.align = std::max(outline.align, align);
      if (spellings.size() < 8)
        spellings.push_back(spellings.size() < 7 && member.depth < 4 ? spelling(type) : "...");
      whole = bounded(
          {&outline, false, std::max(whole.depth, member.depth + 1), whole.parts + member.parts});

      const bool comma = tokens_.accept(",");
      if (!comma && !tokens_.accept(";") && tokens_.peek() != "}")
        tokens_.fail_expected("',', ';' or '}'");
      continues = comma && at_declarator(!label.empty());
    }
    outline.size = detail::align_up(std::max<std::size_t>(outline.size, 1), outline.align);
    outline.name = store_.keep(name.empty() ? text("struct{{{}}}", detail::join(spellings, ", "))
                                            : detail::printable(name));
    whole.type = &store_.record(outline, std::move(fields));
    if (!name.empty()) defined_[name] = whole;
    return whole;
  }

  Written enumeration() {
    if (!tokens_.accept("class")) tokens_.accept("struct");
    const std::string name = qualified_name();
    if (defined_.contains(name) && tokens_.peek() != ":" && tokens_.peek() != "{")
      return named(name);
    const bool is_stated = tokens_.accept(":");
    const std::size_t offset = tokens_.offset();
    Type type = *(is_stated ? specifier() : named("int")).type;
    if (!is_integer(type)) tokens_.fail(offset, "an enum is based on an integer");
    if (tokens_.accept("{")) skip_to_match("{", "}");
    type.is_enum = true;
    type.name = store_.keep(detail::printable(name));
    return defined_[name] = {&store_.add(type)};
  }

  Tokens tokens_;
  detail::TypeStore& store_;
  std::map<std::string, Written> defined_;
  std::size_t nesting_ = 0;
};

}  // namespace

std::vector<WrittenSignature> parse_signatures(std::string_view name, std::string_view text,
                                               detail::TypeStore& store) {
  return SignatureParser{name, text, store}.read();
}

}  // namespace gantry::program
