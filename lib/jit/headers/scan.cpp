#include "jit/headers/scan.hpp"

#include <algorithm>
#include <utility>

#include "detail/cxx_lexer.hpp"

namespace gantry::detail {
namespace {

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

  void skip_blanks() {
    while (at_ < source_.size()) {
      const char c = source_[at_];
      if (c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == '\0') {
        ++at_;
        continue;
      }
      const std::size_t comment = c == '/' ? comment_length(rest()) : 0;
      if (comment == 0) return;
      at_ += comment;
    }
  }

  /// Takes the next token, which is empty at the end of the line.
  std::string_view next() {
    skip_blanks();
    if (rest().starts_with('\n')) return {};
    const std::string_view token = rest().substr(0, token_length(rest()));
    at_ += token.size();
    if (token == "__TIME__" || token == "__DATE__" || token == "__TIMESTAMP__")
      scan_.has_time = true;
    return token;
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

}  // namespace gantry::detail
