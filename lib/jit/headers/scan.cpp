#include "jit/headers/scan.hpp"

#include <algorithm>
#include <utility>

namespace gantry::detail {
namespace {

bool continues_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '$' || static_cast<unsigned char>(c) > 127;
}

class Scanner {
 public:
  Scanner(std::string_view source, bool with_tokens) : source_(source), with_tokens_(with_tokens) {}

  Scan read() && {
    while (at_ < source_.size()) {
      std::string_view token = next();
      if (token == "#" || token == "%:") {
        read_directive();
      } else {
        for (; !token.empty(); token = next()) {
          if (with_tokens_) scan_.tokens.push_back(token);
        }
      }
      at_ = std::min(at_ + 1, source_.size());
      if (reaches_header_) scan_.prologue = at_;
      if (depth_ == 0) reaches_header_ = false;
    }
    return std::move(scan_);
  }

 private:
  [[nodiscard]] std::string_view rest() const { return source_.substr(at_); }

  void move_to(std::string_view mark, std::size_t from, bool past) {
    const std::size_t found = source_.find(mark, from);
    at_ = found == std::string_view::npos ? source_.size() : found + (past ? mark.size() : 0);
  }

  void skip_blanks() {
    while (at_ < source_.size()) {
      const char c = source_[at_];
      if (c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == '\0') {
        ++at_;
      } else if (c == '/' && rest().starts_with("//")) {
        move_to("\n", at_, false);
      } else if (c == '/' && rest().starts_with("/*")) {
        move_to("*/", at_ + 2, true);
      } else {
        return;
      }
    }
  }

  /// One that is not closed ends with its line, as an apostrophe in `#error` does.
  void skip_literal() {
    const char quote = source_[at_++];
    while (at_ < source_.size() && source_[at_] != '\n') {
      const char c = source_[at_++];
      if (c == quote) return;
      if (c == '\\' && at_ < source_.size()) ++at_;
    }
  }

  void skip_word() {
    const std::size_t start = at_;
    const bool is_number = !is_identifier(source_.substr(start, 1));
    while (at_ < source_.size() &&
           (continues_word(source_[at_]) || (is_number && source_[at_] == '\'')))
      ++at_;
    const std::string_view word = source_.substr(start, at_ - start);
    if (word == "__TIME__" || word == "__DATE__" || word == "__TIMESTAMP__") scan_.has_time = true;
    if (!rest().starts_with('"') ||
        (word != "R" && word != "LR" && word != "uR" && word != "UR" && word != "u8R"))
      return;
    const std::string_view delimiter = rest().substr(1, 17);
    const std::size_t open = delimiter.find('(');
    if (open != std::string_view::npos)
      move_to(")" + std::string(delimiter.substr(0, open)) + "\"", at_, true);
  }

  /// Empty at the end of the line.
  std::string_view next() {
    skip_blanks();
    const std::size_t start = at_;
    if (at_ == source_.size() || source_[at_] == '\n') return {};
    if (continues_word(source_[at_])) {
      skip_word();
    } else if (source_[at_] == '"' || source_[at_] == '\'') {
      skip_literal();
    } else {
      at_ += rest().starts_with("::") || rest().starts_with("%:") ? 2 : 1;
    }
    return source_.substr(start, at_ - start);
  }

  bool take_header_name(bool is_search) {
    skip_blanks();
    const bool quoted = rest().starts_with('"');
    if (!quoted && !rest().starts_with('<')) return false;
    const std::size_t end = rest().find_first_of(quoted ? "\"\n" : ">\n", 1);
    if (end == std::string_view::npos || rest()[end] == '\n') return false;
    scan_.includes.push_back({std::string(rest().substr(1, end - 1)), quoted, is_search});
    at_ += end + 1;
    reaches_header_ = true;
    return true;
  }

  void read_directive() {
    const std::string_view name = next();
    if (name == "if" || name == "ifdef" || name == "ifndef") ++depth_;
    if (name == "endif" && depth_ > 0) --depth_;
    if ((name == "include" || name == "include_next" || name == "import") &&
        !take_header_name(name == "include_next")) {
      scan_.has_computed_include = reaches_header_ = true;
    }
    read_operands(name == "if" || name == "elif", name == "define");
  }

  /// A macro of any name may wrap `__has_include`, so a header's name counts in any parentheses.
  void read_operands(bool is_condition, bool is_macro) {
    std::string_view before;
    for (std::string_view token = next(); !token.empty(); before = std::exchange(token, next())) {
      if (with_tokens_ && (is_identifier(token) || token == "::"))
        (is_macro ? scan_.macro_words : scan_.other_directive_words).push_back(token);
      const bool asks = before.find("has_include") != std::string_view::npos ||
                        before.find("HAS_INCLUDE") != std::string_view::npos;
      if (token != "(" || (!is_condition && !asks)) continue;
      if (!take_header_name(true) && asks) scan_.has_computed_search = reaches_header_ = true;
    }
  }

  std::string_view source_;
  bool with_tokens_;
  std::size_t at_ = 0;
  int depth_ = 0;                ///< of conditionals
  bool reaches_header_ = false;  ///< this line does, or the conditional that it is in
  Scan scan_;
};

}  // namespace

std::string splice_lines(std::string source) {
  std::size_t out = source.find("\\\n");
  if (out == std::string::npos) return source;
  for (std::size_t in = out; in < source.size(); ++in) {
    if (source[in] == '\\' && source[in + 1] == '\n') {
      ++in;
    } else {
      source[out++] = source[in];
    }
  }
  source.resize(out);
  return source;
}

Scan scan(std::string_view source, bool with_tokens) { return Scanner{source, with_tokens}.read(); }

bool is_identifier(std::string_view token) {
  return !token.empty() && (token[0] < '0' || token[0] > '9') &&
         std::ranges::all_of(token, continues_word);
}

}  // namespace gantry::detail
