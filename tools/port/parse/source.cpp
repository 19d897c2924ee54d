#include "parse/source.hpp"

#include <algorithm>

#include "detail/cxx_lexer.hpp"

namespace gantry::port {
namespace {

constexpr std::size_t padding = 3;

/// The ranges are in order.
bool is_in_any(const std::vector<Range>& ranges, std::size_t offset) {
  const auto range = std::ranges::upper_bound(ranges, offset, {}, &Range::end);
  return range != ranges.end() && range->holds(offset);
}

std::vector<Range> skipped_ranges(CXTranslationUnit unit, CXFile file) {
  const std::shared_ptr<CXSourceRangeList> list{clang_getSkippedRanges(unit, file),
                                                clang_disposeSourceRangeList};
  std::vector<Range> ranges;
  for (const CXSourceRange range : std::span{list->ranges, list->count})
    ranges.push_back(range_of(range));
  std::ranges::sort(ranges);
  return ranges;
}

/// Returns whether every bracket found its partner.
bool pair_brackets(std::span<Token> tokens) {
  std::vector<Token*> open;
  bool is_balanced = true;
  for (Token& token : tokens) {
    token.partner = &token;
    if (token.is_any({")", "]", "}"})) {
      const char opener = token.is(")") ? '(' : static_cast<char>(token.text[0] - 2);
      if (!open.empty() && open.back()->text[0] == opener) {
        token.partner = open.back();
        open.back()->partner = &token;
        open.pop_back();
      } else {
        is_balanced = false;
      }
    }
    token.outer = open.empty() ? nullptr : open.back();
    if (token.is_any({"(", "[", "{"})) open.push_back(&token);
  }
  return is_balanced && open.empty();
}

}  // namespace

bool Token::is_any(std::initializer_list<std::string_view> words) const {
  return detail::is_among(text, words);
}

bool mentions(Tokens tokens, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(tokens, [&](const Token& token) { return token.is_any(words); });
}

bool are_alike(Tokens a, Tokens b) {
  return std::ranges::equal(a, b, {}, &Token::text, &Token::text);
}

Tokens inside(const Token& open) { return {&open + 1, std::max(open.partner, &open + 1)}; }

Tokens without_parentheses(Tokens tokens) {
  while (tokens.size() > 2 && tokens.front().is("(") && tokens.front().partner == &tokens.back())
    tokens = inside(tokens.front());
  return tokens;
}

std::vector<Tokens> split(Tokens tokens, std::string_view separator) {
  std::vector<Tokens> parts;
  const Token* start = tokens.data();
  for (const Token* at = start; at < end_of(tokens); at = at->after()) {
    if (!at->is(separator)) continue;
    parts.emplace_back(start, at);
    start = at + 1;
  }
  if (!tokens.empty()) parts.emplace_back(start, end_of(tokens));
  return parts;
}

Tokens operand_at(const Token* first) {
  const Token* end = first;
  while (!end->is_any({",", ";", ")", "}", ""})) end = end->after();
  return {first, end};
}

bool is_declared(const Token& name) {
  const Token* before = &name - 1;
  return before->is_word() && !before->is_any({"return", "else", "do"}) && !before[-1].is("define");
}

const Token* callee_around(const Token& token) {
  const Token* open = token.outer;
  while (open != nullptr && open->is("(") && !open[-1].is_word()) open = open->outer;
  return open != nullptr && open->is("(") ? open - 1 : nullptr;
}

Source::Source(const TranslationUnit& unit, CXFile which, const std::vector<Range>& ignored)
    : file(which) {
  std::size_t size = 0;
  const char* contents = clang_getFileContents(unit.handle.get(), file, &size);
  bytes.assign(contents, size);
  if (const std::size_t first = bytes.find_first_of("\r\n"); first < size && bytes[first] == '\r')
    newline = bytes[first + 1] == '\n' ? "\r\n" : "\r";
  for (std::size_t at = 0; at < size; ++at) {
    if (bytes[at] == newline.back()) line_starts_.push_back(at + 1);
  }

  std::vector<Line> lines = lex(unit.handle.get());
  std::vector<Token> all_code;
  std::size_t branch = 0;
  std::size_t room = 2 * padding;
  for (Line& line : lines) {
    if (line.tokens.empty() || is_in_any(ignored, line.tokens[0].range.begin)) continue;
    const bool is_directive = line.tokens[0].is("#");
    const std::size_t next = is_directive ? branch_after(line.tokens, branch) : branch;
    if (branches[branch].is_dead && next == branch) continue;
    for (Token& token : line.tokens) {
      token.branch = branch;
      token.in_directive = is_directive;
    }
    if (is_directive) {
      directives.push_back({line.tokens, {line_start(line.range.begin), line_end(line.range.end)}});
    } else {
      all_code.insert(all_code.end(), line.tokens.begin(), line.tokens.end());
    }
    room += line.tokens.size() + padding;
    branch = next;
  }
  tokens_.reserve(room);
  tokens_.resize(padding);
  code = store(all_code);
  for (Directive& directive : directives) directive.tokens = store(directive.tokens);
}

std::vector<Source::Line> Source::lex(CXTranslationUnit unit) const {
  const std::vector<Range> skipped = skipped_ranges(unit, file);
  const CXSourceRange whole =
      clang_getRange(clang_getLocationForOffset(unit, file, 0),
                     clang_getLocationForOffset(unit, file, static_cast<unsigned>(bytes.size())));
  CXToken* tokens = nullptr;
  unsigned count = 0;
  clang_tokenize(unit, whole, &tokens, &count);
  std::vector<Line> lines(1);
  for (const CXToken token : std::span{tokens, count}) {
    Range range = range_of(clang_getTokenExtent(unit, token));
    // A token at the very start of a continued line begins at the backslash.
    range.begin = std::min(bytes.find_first_not_of("\\ \t\r\n", range.begin), range.end - 1);
    const std::string_view gap = text({lines.back().range.end, range.begin});
    if (std::ranges::count(gap, newline.back()) > std::ranges::count(gap, '\\'))
      lines.push_back({{}, range});
    lines.back().range.end = range.end;
    const CXTokenKind kind = clang_getTokenKind(token);
    if (kind == CXToken_Comment) continue;
    lines.back().tokens.push_back({.text = text(range),
                                   .range = range,
                                   .is_identifier = kind == CXToken_Identifier,
                                   .is_keyword = kind == CXToken_Keyword,
                                   .is_skipped = is_in_any(skipped, range.begin)});
  }
  clang_disposeTokens(unit, tokens, count);
  return lines;
}

std::size_t Source::branch_after(Tokens directive, std::size_t branch) {
  const std::string_view word = directive.size() > 1 ? directive[1].text : "";
  const std::size_t index = directives.size();
  if (word.starts_with("if")) {
    const bool is_zero = directive.size() == 3 && word == "if" && directive[2].is("0");
    branches.push_back({branch, index, index, is_zero || branches[branch].is_dead});
    return branches.size() - 1;
  }
  if (branch == 0 || (!word.starts_with("el") && word != "endif")) return branch;
  directives[branches[branch].opening].next = index;
  const std::size_t parent = branches[branch].parent;
  if (word == "endif") return parent;
  branches.push_back({parent, branches[branch].first, index, branches[parent].is_dead});
  return branches.size() - 1;
}

/// Gives tokens their lasting place, for which there is room, and indexes them.
Tokens Source::store(Tokens tokens) {
  const std::span<Token> stored{tokens_.data() + tokens_.size(), tokens.size()};
  tokens_.insert(tokens_.end(), tokens.begin(), tokens.end());
  tokens_.insert(tokens_.end(), padding, {.range = {bytes.size(), bytes.size()}});
  if (!pair_brackets(stored) && !stored[0].in_directive) is_balanced = false;
  for (const Token& token : stored) {
    if (token.is_word()) occurrences_[token.text].push_back(&token);
    if (token.is_skipped && !token.in_directive && (is_declared(token) || (&token)[1].is("=")))
      redeclared.insert(token.text);
  }
  return stored;
}

std::span<const Token* const> Source::occurrences(std::string_view word) const {
  const auto found = occurrences_.find(word);
  return found != occurrences_.end() ? found->second : std::span<const Token* const>{};
}

std::span<const Token* const> Source::occurrences(std::string_view word, Tokens within) const {
  const auto all = occurrences(word);
  return {std::ranges::lower_bound(all, within.data()),
          std::ranges::lower_bound(all, end_of(within))};
}

const Token* Source::token_from(std::size_t offset) const {
  const auto found = std::ranges::lower_bound(code, offset, {},
                                              [](const Token& token) { return token.range.begin; });
  return code.data() + (found - code.begin());
}

Tokens Source::tokens_of(CXCursor cursor) const {
  const CXSourceRange extent = clang_getCursorExtent(cursor);
  if (file_of(clang_getRangeEnd(extent)) != file) return code.last(0);
  const auto [begin, end] = std::minmax({range_of(extent).begin, range_of(extent).end});
  return {token_from(begin), token_from(end)};
}

std::span<const Directive> Source::directives_in(Range range) const {
  const auto start = [](const Directive& directive) { return directive.lines.begin; };
  return {std::ranges::lower_bound(directives, range.begin, {}, start),
          std::ranges::lower_bound(directives, range.end, {}, start)};
}

bool Source::encloses(std::size_t outer, std::size_t inner) const {
  while (inner > outer) inner = branches[inner].parent;
  return inner == outer;
}

std::size_t Source::line_of(std::size_t offset) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(line_starts_, offset) -
                                  line_starts_.begin());
}

std::size_t Source::line_start(std::size_t offset) const {
  return line_starts_[line_of(offset) - 1];
}

std::size_t Source::line_end(std::size_t offset) const {
  const std::size_t line = line_of(offset);
  return line < line_starts_.size() ? line_starts_[line] : bytes.size();
}

bool Source::starts_line(std::size_t offset) const {
  return bytes.find_first_not_of(" \t", line_start(offset)) >= offset;
}

std::string Source::indent_at(std::size_t offset) const {
  const std::size_t start = line_start(offset);
  return bytes.substr(start, bytes.find_first_not_of(" \t", start) - start);
}

}  // namespace gantry::port
