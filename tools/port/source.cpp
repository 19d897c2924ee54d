#include "source.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "detail/cxx_lexer.hpp"

namespace gantry::port {
namespace {

constexpr std::size_t padding = 3;

/// Returns whether every bracket found its partner.
bool pair_brackets(std::span<Token> tokens) {
  std::vector<Token*> open;
  bool is_balanced = true;
  for (Token& token : tokens) {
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

bool Token::is_word() const {
  return !text.empty() &&
         (std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '_') &&
         !text.ends_with('"') && !text.ends_with('\'');
}

bool Token::is_assignment() const {
  return text.ends_with('=') && !is_any({"==", "!=", "<=", ">="});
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

bool is_driver_name(const Token& token) {
  return token.text.size() > 2 && token.text.starts_with("cu") && token.text[2] >= 'A' &&
         token.text[2] <= 'Z';
}

const Token* callee_around(const Token& token) {
  const Token* open = token.outer;
  while (open != nullptr && open->is("(") && !open[-1].is_word()) open = open->outer;
  return open != nullptr && open->is("(") ? open - 1 : nullptr;
}

Source::Source(Lexed lexed, const std::vector<Range>& ignored)
    : bytes(std::move(lexed.contents)), newline("\n") {
  if (const std::size_t first = bytes.find_first_of("\r\n");
      first != std::string::npos && bytes[first] == '\r')
    newline = bytes[first + 1] == '\n' ? "\r\n" : "\r";
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] == newline.back()) line_starts_.push_back(at + 1);
  }

  std::erase_if(lexed.tokens, [&](Range range) {
    const auto gap = std::ranges::upper_bound(ignored, range.begin, {}, &Range::end);
    return gap != ignored.end() && gap->holds(range.begin);
  });
  const std::vector<Line> runs = sort_tokens(lexed.tokens);

  tokens_.resize(padding);
  for (const Line& run : runs) {
    tokens_.insert(tokens_.end(), run.begin(), run.end());
    tokens_.insert(tokens_.end(), padding, {.range = {bytes.size(), bytes.size()}});
  }
  for (Token& token : tokens_) {
    token.partner = &token;
    if (token.is_word()) occurrences_[token.text].push_back(&token);
  }
  Token* next = &tokens_[padding];
  for (const Line& run : runs) {
    const std::span<Token> tokens{next, run.size()};
    next += run.size() + padding;
    const bool are_paired = pair_brackets(tokens);
    if (&run == &runs.front()) {
      code = tokens;
      is_balanced = are_paired;
    } else {
      const std::size_t start = run.front().range.begin;
      directives.push_back(
          {tokens,
           {starts_line(start) ? line_start(start) : start, directive_end(run.back().range.end)}});
    }
  }
}

/// Where the line after a directive starts, given the end of one of its tokens; or, if a further
/// token of it comes first, an offset past that token's start.
std::size_t Source::directive_end(std::size_t offset) const {
  for (std::size_t at = offset; at < bytes.size(); ++at) {
    const std::string_view rest = text({at, bytes.size()});
    if (rest.starts_with("/*")) {
      at = std::min(bytes.find("*/", at + 2), bytes.size()) + 1;
    } else if (rest.starts_with('\\')) {
      at = line_end(at) - 1;
    } else if (rest.starts_with("//") || rest[0] == newline.back()) {
      return line_end(at);
    } else if (std::isspace(static_cast<unsigned char>(rest[0])) == 0) {
      return at + 1;
    }
  }
  return bytes.size();
}

/// The tokens of the code, and then those of each directive.
std::vector<Source::Line> Source::sort_tokens(const std::vector<Range>& lexed) {
  std::vector<Line> runs(1);
  std::size_t branch = 0;
  std::vector<bool> is_dead{false};  // for each branch
  for (auto next = lexed.begin(); next != lexed.end();) {
    if (text(*next) != "#") {
      if (!is_dead[branch]) runs[0].push_back({text(*next), *next, branch});
      ++next;
      continue;
    }
    Line line;
    do {
      line.push_back({text(*next), *next, branch, true});
      ++next;
    } while (next != lexed.end() && next->begin < directive_end(line.back().range.end));

    const std::size_t before = std::exchange(branch, branch_after(line, runs.size() - 1, branch));
    if (branch == is_dead.size()) {
      const bool is_zero = line.size() == 3 && line[1].is("if") && line[2].is("0");
      is_dead.push_back(is_zero || is_dead[branches[branch].parent]);
    }
    if (branch != before || !is_dead[branch]) runs.push_back(std::move(line));
  }
  return runs;
}

std::size_t Source::branch_after(const Line& directive, std::size_t index, std::size_t branch) {
  const std::string_view word = directive.size() > 1 ? directive[1].text : "";
  if (word.starts_with("if")) {
    branches.push_back({branch, index, index, index});
    return branches.size() - 1;
  }
  if (branch == 0 || (!word.starts_with("el") && word != "endif")) return branch;
  branches[branch].closing = index;
  if (word == "endif") return branches[branch].parent;
  branches.push_back({branches[branch].parent, branches[branch].first, index, index});
  return branches.size() - 1;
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
