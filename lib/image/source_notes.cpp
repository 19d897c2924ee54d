#include "image/source_notes.hpp"

#include <algorithm>
#include <charconv>

#include "abi/spelling.hpp"
#include "detail/format.hpp"
#include "image/malformed.hpp"

namespace gantry::detail {
namespace {

constexpr std::string_view opening = "\n//gantry source notes ";
constexpr std::string_view version = "1";
constexpr std::string_view closing = "\n//gantry end";
/// No expression starts with this, so a `//name` line can hold a kernel's parameter names too.
constexpr char parameters_mark = '#';

constexpr int deepest_type = 64;

/// An editor may take blanks from the end of a line, or add a carriage return.
std::string_view without_trailing_space(std::string_view line) {
  return line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
}

/// Takes what stands before the separator, and the separator, from the front of `rest`.
std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view part = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), part.size() + 1));
  return part;
}

/// Reads one line. A blank follows each word, but may be missing after the last.
class NotesReader {
 public:
  NotesReader(std::string_view line, TypeStore& types)
      : rest_(without_trailing_space(line)), types_(types) {}

  bool accept(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    if (rest_.size() > word.size() && rest_[word.size()] != ' ') return false;
    rest_.remove_prefix(std::min(rest_.size(), word.size() + 1));
    return true;
  }

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  static void require(bool holds) {
    if (!holds) throw Malformed{"it is corrupt: the source notes at its end cannot be read"};
  }

  std::size_t number() {
    std::size_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    require(error == std::errc{} && value <= largest && accept(""));
    return value;
  }

  std::string_view name() {
    const std::size_t length = number();
    require(length <= rest_.size());
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    require(accept(""));
    return types_.keep(printable(word));
  }

  const Type& type(int depth = 0) {
    require(depth < deepest_type);
    if (accept("void")) return types_.add({.kind = Kind::nothing, .name = "void"});
    if (accept("pointer")) {
      const bool is_const = accept("const");
      const Type& pointee = type(depth + 1);
      // To the compiler a function is const, since it cannot be written to.
      return types_.pointer_to(pointee, is_const && !is_function(pointee));
    }
    if (accept("array")) {
      const std::size_t count = number();
      const Type& element = type(depth + 1);
      require(count != 0 && element.size != 0 && element.size <= largest / count);
      return types_.array_of(element, count);
    }
    Type outline{.is_enum = accept("enum")};
    outline.kind = kind();
    outline.size = number();
    outline.align = number();
    outline.name = name();
    if (outline.name.empty() || outline.name.ends_with("<unnamed>")) {
      outline.name = outline.is_enum ? "enum{}" : "a number";
      if (outline.kind == Kind::opaque) outline.name = "struct{}";
    }
    require(outline.kind == Kind::opaque || (outline.size != 0 && outline.size <= 16));
    return accept("{") ? with_fields(outline, depth) : types_.add(outline);
  }

 private:
  static constexpr std::size_t largest = SIZE_MAX >> 8U;

  Kind kind() {
    if (accept("bool")) return Kind::boolean;
    if (accept("signed")) return Kind::signed_integer;
    if (accept("unsigned")) return Kind::unsigned_integer;
    if (accept("float")) return Kind::floating;
    require(accept("class"));
    return Kind::opaque;
  }

  const Type& with_fields(Type outline, int depth) {
    std::vector<Field> found;
    while (!accept("}")) {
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
        members.push_back(str_format("{} {}", spelling(*field.type), field.name));
      outline.name = types_.keep(str_format("struct{{{}}}", join(members, ", ")));
    }
    return apart.empty() ? types_.add(outline) : types_.record(outline, std::move(apart));
  }

  std::string_view rest_;
  TypeStore& types_;
};

std::string_view keyword_for(Kind kind) {
  switch (kind) {
    case Kind::boolean: return "bool";
    case Kind::signed_integer: return "signed";
    case Kind::unsigned_integer: return "unsigned";
    case Kind::floating: return "float";
    default: return "class";
  }
}

/// Appends the type as `NotesReader` reads it. Returns false if the notes cannot hold it.
bool write_type(const Type& type, int depth, std::string& line) {
  if (depth == deepest_type || type.is_wildcard) return false;
  if (type.kind == Kind::nothing) {
    line += "void ";
    return true;
  }
  if (type.kind == Kind::pointer) line += type.points_to_const ? "pointer const " : "pointer ";
  if (type.kind == Kind::array) line += str_format("array {} ", type.size / type.element->size);
  if (type.element != nullptr) return write_type(*type.element, depth + 1, line);

  line += str_format("{}{} {} {} {} {} ", type.is_enum ? "enum " : "", keyword_for(type.kind),
                     type.size, type.align, type.name.size(), type.name);
  if (type.kind != Kind::record) return true;
  line += "{ ";
  for (const Field& field : fields(type)) {
    line += str_format("{} {} {} ", field.name.size(), field.name, field.offset);
    if (!write_type(*field.type, depth + 1, line)) return false;
  }
  line += "} ";
  return true;
}

/// Where the notes start in code that has no space at its end; `npos` if it has none.
std::size_t start_of_notes(std::string_view code) {
  return code.ends_with(closing) ? code.rfind(opening) : std::string_view::npos;
}

}  // namespace

std::string SourceNotes::written_to(std::string_view code) const {
  // A fatbin pads its entries.
  const std::string_view unpadded = code.substr(0, code.find_last_not_of('\0') + 1);
  const std::size_t start = start_of_notes(without_trailing_space(unpadded));
  if (start == std::string_view::npos) return std::string(code);

  SourceNotesWriter writer;
  for (const auto& [symbol, types] : declared_) {
    std::string line;
    const auto write = [&](const Type* type) { return write_type(*type, 0, line); };
    if (std::ranges::all_of(types, write)) {
      writer.declare(symbol, line);
    } else {
      writer.copy(*this, symbol);
    }
  }
  for (const auto& [symbol, names] : parameter_names_) writer.name_parameters(symbol, names);
  writer.copy_names(*this);
  std::string result{code.substr(0, start)};
  writer.append_to(result);
  return result;
}

std::shared_ptr<SourceNotes> SourceNotes::read(std::string_view code) {
  code = without_trailing_space(code);
  const std::size_t start = start_of_notes(code);
  if (start == std::string_view::npos) return nullptr;
  std::string_view lines =
      code.substr(0, code.size() - closing.size()).substr(start + opening.size());
  if (without_trailing_space(take_until(lines, '\n')) != version) return nullptr;
  auto notes = std::make_shared<SourceNotes>();
  while (!lines.empty()) notes->read_line(take_until(lines, '\n'));
  return notes;
}

void SourceNotes::read_line(std::string_view line) {
  NotesReader reader{line, types_};
  if (reader.accept("//types")) {
    const std::string_view symbol = reader.name();
    std::vector<const Type*>& types = declared_[symbol];
    while (!reader.at_end()) types.push_back(&reader.type());
    lines_[symbol] = line;
  } else if (reader.accept("//name")) {
    const std::string_view subject = reader.name();
    std::string_view answer = reader.name();
    if (subject.starts_with(parameters_mark)) {
      std::vector<std::string_view>& names = parameter_names_[subject.substr(1)] = {};
      while (!answer.empty()) names.push_back(take_until(answer, ','));
    } else {
      symbols_[subject] = answer;
    }
  }
  NotesReader::require(reader.at_end());
}

void SourceNotes::describe(std::string_view symbol, std::vector<const Type*> types) {
  declared_[types_.keep(std::string(symbol))] = std::move(types);
}

void SourceNotes::name_parameters(std::string_view symbol, std::vector<std::string_view> names) {
  parameter_names_[types_.keep(std::string(symbol))] = std::move(names);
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
  lines_ += str_format("//types {} {} {}\n", symbol.size(), symbol, plain);
}

void SourceNotesWriter::name(std::string_view expression, std::string_view symbol) {
  const std::string shown = printable(expression);
  lines_ += str_format("//name {} {} {} {} \n", shown.size(), shown, symbol.size(), symbol);
}

void SourceNotesWriter::name_parameters(std::string_view symbol,
                                        const std::vector<std::string_view>& names) {
  std::string list;
  for (const std::string_view parameter : names) list += str_format("{},", parameter);
  name(str_format("{}{}", parameters_mark, symbol), printable(list));
}

bool SourceNotesWriter::copy(const SourceNotes& from, std::string_view symbol) {
  const std::size_t before = lines_.size();
  if (const auto line = from.lines_.find(symbol); line != from.lines_.end())
    lines_ += str_format("{}\n", line->second);
  if (const auto names = from.parameter_names_.find(symbol); names != from.parameter_names_.end())
    name_parameters(symbol, names->second);
  return lines_.size() != before;
}

void SourceNotesWriter::copy_names(const SourceNotes& from) {
  for (const auto& [expression, symbol] : from.symbols_)
    lines_ +=
        str_format("//name {} {} {} {} \n", expression.size(), expression, symbol.size(), symbol);
}

void SourceNotesWriter::append_to(std::string& code) const {
  if (!lines_.empty())
    code += str_format("{}{}\n{}{}\n", opening, version, lines_, closing.substr(1));
}

}  // namespace gantry::detail
