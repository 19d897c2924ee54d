#include "image/source_notes.hpp"

#include <algorithm>
#include <charconv>

#include "abi/spelling.hpp"
#include "detail/format.hpp"
#include "image/malformed.hpp"

namespace gantry::detail {
namespace {

constexpr std::string_view opening = "\n//gantry source notes ";
constexpr std::string_view version = "1\n";
constexpr std::string_view closing = "//gantry end\n";

class NotesReader {
 public:
  NotesReader(std::string_view lines, TypeStore& types) : rest_(lines), types_(types) {}

  bool accept(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  [[nodiscard]] const char* position() const { return rest_.data(); }

  static void require(bool holds) {
    if (!holds) throw Malformed{"it is corrupt: the source notes at its end cannot be read"};
  }

  std::size_t number() {
    std::size_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    require(error == std::errc{} && value <= largest && accept(" "));
    return value;
  }

  std::string_view name() {
    const std::size_t length = number();
    require(length <= rest_.size());
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    require(accept(" "));
    return types_.keep(printable(word));
  }

  const Type& type(int depth = 0) {
    require(depth < deepest);
    if (accept("void ")) return types_.add({.kind = Kind::nothing, .name = "void"});
    if (accept("pointer ")) {
      const bool is_const = accept("const ");
      return types_.pointer_to(type(depth + 1), is_const);
    }
    if (accept("array ")) {
      const std::size_t count = number();
      const Type& element = type(depth + 1);
      require(count != 0 && element.size != 0 && element.size <= largest / count);
      return types_.array_of(element, count);
    }
    Type outline{.is_enum = accept("enum ")};
    outline.kind = kind();
    outline.size = number();
    outline.align = number();
    outline.name = name();
    if (outline.name.empty())
      outline.name = outline.kind == Kind::opaque ? "struct{}"
                     : outline.is_enum            ? "enum{}"
                                                  : "a number";
    require(outline.kind == Kind::opaque || (outline.size != 0 && outline.size <= 16));
    return accept("{ ") ? with_fields(outline, depth) : types_.add(outline);
  }

 private:
  static constexpr int deepest = 64;
  static constexpr std::size_t largest = SIZE_MAX >> 8U;

  Kind kind() {
    if (accept("bool ")) return Kind::boolean;
    if (accept("signed ")) return Kind::signed_integer;
    if (accept("unsigned ")) return Kind::unsigned_integer;
    if (accept("float ")) return Kind::floating;
    require(accept("class "));
    return Kind::opaque;
  }

  const Type& with_fields(Type outline, int depth) {
    std::vector<Field> found;
    while (!accept("} ")) {
      const std::string_view label = name();
      const std::size_t offset = number();
      const Type& member = type(depth + 1);
      require(member.size != 0 && offset + member.size <= outline.size);
      found.push_back({&member, offset, label});
    }
    std::ranges::sort(found, {}, &Field::offset);
    // The members of a union say nothing of what its bytes hold.
    std::vector<Field> apart;
    std::size_t end = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      const std::size_t own_end = found[i].offset + found[i].type->size;
      if (found[i].offset >= end && (i + 1 == found.size() || found[i + 1].offset >= own_end))
        apart.push_back(found[i]);
      end = std::max(end, own_end);
    }
    if (is_unnamed(outline)) {
      std::vector<std::string> members;
      members.reserve(apart.size());
      for (const Field& field : apart)
        members.push_back(text("{} {}", spelling(*field.type), field.name));
      outline.name = types_.keep(text("struct{{{}}}", join(members, ", ")));
    }
    return apart.empty() ? types_.add(outline) : types_.record(outline, std::move(apart));
  }

  std::string_view rest_;
  TypeStore& types_;
};

}  // namespace

std::unique_ptr<const SourceNotes> SourceNotes::read(std::string_view code) {
  const std::size_t start = code.ends_with(closing) ? code.rfind(opening) : std::string_view::npos;
  if (start == std::string_view::npos) return nullptr;
  auto notes = std::make_unique<SourceNotes>();
  NotesReader reader{code.substr(start + opening.size()), notes->types_};
  if (!reader.accept(version)) return nullptr;
  while (!reader.accept(closing)) {
    if (reader.accept("//name ")) {
      std::string_view& symbol = notes->symbols_[reader.name()];
      symbol = reader.name();
      NotesReader::require(reader.accept("\n"));
    } else {
      const char* line = reader.position();
      NotesReader::require(reader.accept("//types "));
      const std::string_view symbol = reader.name();
      std::vector<const Type*>& types = notes->declared_[symbol];
      while (!reader.accept("\n")) types.push_back(&reader.type());
      notes->lines_[symbol] = {line, reader.position()};
    }
  }
  return notes;
}

const std::vector<const Type*>* SourceNotes::parameters_of(const KernelInfo& kernel) const {
  const auto found = declared_.find(kernel.name);
  const bool fits =
      found != declared_.end() &&
      std::ranges::equal(found->second, kernel.parameters, {}, &Type::size, &ParameterInfo::size);
  return fits ? &found->second : nullptr;
}

std::vector<std::string_view> SourceNotes::parameter_names(const KernelInfo& kernel) const {
  const auto found = parameter_names_.find(kernel.name);
  const bool fits =
      found != parameter_names_.end() && found->second.size() == kernel.parameters.size();
  return fits ? found->second : std::vector<std::string_view>(kernel.parameters.size());
}

const Type* SourceNotes::type_of(const VariableInfo& variable) const {
  const auto found = declared_.find(variable.name);
  const bool fits = found != declared_.end() && found->second.size() == 1 &&
                    found->second[0]->size == variable.size;
  return fits ? found->second[0] : nullptr;
}

const std::vector<const Type*>* SourceNotes::types_of(std::string_view symbol) const {
  const auto found = declared_.find(symbol);
  return found != declared_.end() ? &found->second : nullptr;
}

std::string_view SourceNotes::symbol_for(std::string_view name) const {
  const auto found = symbols_.find(printable(name));
  return found != symbols_.end() ? found->second : name;
}

void SourceNotesWriter::declare(std::string_view symbol, std::string_view types) {
  // Lengths count bytes, so each that PTX forbids must become exactly one.
  std::string plain{types};
  std::ranges::replace_if(plain, [](char c) { return c < ' ' || c > '~'; }, '?');
  lines_ += text("//types {} {} {}\n", symbol.size(), symbol, plain);
}

void SourceNotesWriter::name(std::string_view expression, std::string_view symbol) {
  const std::string shown = printable(expression);
  lines_ += text("//name {} {} {} {} \n", shown.size(), shown, symbol.size(), symbol);
}

void SourceNotesWriter::copy(const SourceNotes& from, std::string_view symbol) {
  if (const auto line = from.lines_.find(symbol); line != from.lines_.end()) lines_ += line->second;
}

void SourceNotesWriter::copy_names(const SourceNotes& from) {
  for (const auto& [expression, symbol] : from.symbols_)
    lines_ += text("//name {} {} {} {} \n", expression.size(), expression, symbol.size(), symbol);
}

void SourceNotesWriter::append_to(std::string& code) const {
  if (!lines_.empty()) code += text("{}{}{}{}", opening, version, lines_, closing);
}

}  // namespace gantry::detail
