#include "source.hpp"

#include <algorithm>

namespace gantry::port {
namespace {

/// Whether a directive that is under way goes on through the blanks between two tokens.
bool continues_line(std::string_view gap) {
  for (std::size_t at = 0; at < gap.size(); ++at) {
    if (gap.substr(at).starts_with("/*")) {
      at = std::min(gap.find("*/", at + 2), gap.size()) + 1;
    } else if (gap[at] == '\\') {
      at += gap.substr(at).starts_with("\\\r\n") ? 2 : 1;
    } else if (gap[at] == '\n' || gap[at] == '\r') {
      return false;
    }
  }
  return true;
}

}  // namespace

bool is_in_capitals(std::string_view name) {
  return std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
}

Source::Source(std::string contents) : bytes(std::move(contents)) {
  const std::size_t first = bytes.find_first_of("\r\n");
  newline = first == std::string::npos || bytes[first] == '\n' ? "\n"
            : bytes[first + 1] == '\n'                         ? "\r\n"
                                                               : "\r";
}

void Source::set_tokens(const std::vector<Range>& ranges, const std::vector<Range>& skipped) {
  tokens.clear();
  for (const Range range : ranges) tokens.push_back({text(range), range});
  tokens.insert(tokens.end(), 4, {"", {bytes.size(), bytes.size()}});

  struct Branch {
    std::size_t id;
    bool is_dead;
  };
  std::vector<Branch> open{{0, false}};
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    Token& token = tokens[i];
    const bool goes_on = i != 0 && continues_line(text({ranges[i - 1].end, token.range.begin}));
    token.in_directive = goes_on ? tokens[i - 1].in_directive : token.text == "#";
    const std::string_view directive = !goes_on && token.in_directive ? tokens[i + 1].text : "";
    if ((directive.starts_with("el") || directive == "endif") && open.size() > 1) open.pop_back();
    if (directive.starts_with("el") || directive.starts_with("if")) {
      const bool is_zero =
          directive == "if" && tokens[i + 2].text == "0" &&
          !continues_line(text({tokens[i + 2].range.end, tokens[i + 3].range.begin}));
      open.push_back({i + 1, open.back().is_dead || is_zero});
    }
    token.branch = open.back().id;
    token.is_dead = open.back().is_dead;
    token.is_skipped =
        std::ranges::any_of(skipped, [&](Range range) { return range.holds(token.range.begin); });
  }
}

const Token* Source::token_from(std::size_t offset) const {
  return &*std::ranges::lower_bound(tokens, std::min(offset, bytes.size()), {},
                                    [](const Token& token) { return token.range.begin; });
}

std::vector<Range> arguments_after(const Token* name, std::size_t& end) {
  std::vector<Range> arguments;
  if (name[1].text != "(") return arguments;
  int depth = 0;
  const Token* first = name + 2;
  for (const Token* token = first;
       !token->text.empty() && token->in_directive == name->in_directive; ++token) {
    if (depth == 0 && (token->text == "," || token->text == ")")) {
      arguments.push_back({first->range.begin, std::max(first->range.begin, token[-1].range.end)});
      first = token + 1;
      end = token->range.end;
      if (token->text == ")") return arguments;
    }
    if (token->text == "(" || token->text == "[" || token->text == "{") ++depth;
    if (token->text == ")" || token->text == "]" || token->text == "}") --depth;
  }
  return {};
}

std::size_t Source::line_of(std::size_t offset) const {
  return 1 + static_cast<std::size_t>(std::ranges::count(text({0, offset}), newline.back()));
}

std::size_t Source::line_start(std::size_t offset) const {
  return text({0, offset}).rfind(newline.back()) + 1;
}

std::size_t Source::line_end(std::size_t offset) const {
  return std::min(bytes.find(newline.back(), offset), bytes.size() - 1) + 1;
}

std::size_t Source::break_after(std::size_t offset) const {
  const std::size_t next = token_from(offset)->range.begin;
  for (std::size_t at = offset; at < next; ++at) {
    if (bytes[at] == newline.back() || text({at, next}).starts_with("//")) return line_end(at);
    if (text({at, next}).starts_with("/*")) at = std::min(bytes.find("*/", at + 2), next) + 1;
  }
  return offset;
}

std::string Source::indent_at(std::size_t offset) const {
  const std::size_t start = line_start(offset);
  return bytes.substr(start, bytes.find_first_not_of(" \t", start) - start);
}

}  // namespace gantry::port
