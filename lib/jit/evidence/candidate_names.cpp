#include "jit/evidence/candidate_names.hpp"

#include <algorithm>
#include <cstdint>
#include <span>

#include "detail/cxx_lexer.hpp"

namespace gantry::detail {
namespace {

using Words = std::span<const std::string_view>;

constexpr std::size_t most_entities = 1024;
constexpr std::size_t most_fields = 1024;

bool has_any(Words words, std::initializer_list<std::string_view> wanted) {
  return std::ranges::find_first_of(words, wanted) != words.end();
}

bool may_be_name(std::string_view word) {
  return is_identifier(word) && !word.starts_with("__") && !is_keyword(word);
}

int nesting_of(std::string_view word) {
  return int{word == "(" || word == "[" || word == "<"} -
         int{word == ")" || word == "]" || word == ">"};
}

template <class Item>
void add_once(std::vector<Item>& items, const Item& item, std::size_t most) {
  if (items.size() < most && std::ranges::find(items, item) == items.end()) items.push_back(item);
}

class CandidateFinder {
 public:
  explicit CandidateFinder(CandidateNames& candidates) : candidates_(candidates) {}

  void read(Words tokens) {
    std::size_t start = 0;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const std::string_view token = tokens[i];
      if (token != "{" && token != "}" && token != ";") continue;
      const Words statement = tokens.subspan(start, i - start);
      start = i + 1;
      if (!scopes_.empty() && scopes_.back().kind == Scope::structure) add_fields(statement);
      if (hidden_ == 0) add_entities(statement);
      if (hidden_ == 0 && token == "{") add_kernel(statement);
      if (token == "{") open(statement);
      if (token == "}" && !scopes_.empty()) close();
    }
  }

 private:
  struct Scope {
    enum Kind : std::uint8_t { names, structure, other };
    Kind kind;
    std::size_t depth;  ///< of the namespaces around it
  };

  void open(Words head) {
    const auto keyword = std::ranges::find(head, "namespace");
    const bool is_linkage = head.size() >= 2 && head.back().starts_with('"');
    Scope scope{Scope::names, namespaces_.size()};
    if (keyword != head.end()) {
      std::copy_if(keyword, head.end(), std::back_inserter(namespaces_), may_be_name);
      if (namespaces_.size() == scope.depth) namespaces_.emplace_back();
    } else if (!is_linkage) {
      const bool is_class = has_any(head, {"struct", "class", "union"}) &&
                            !has_any(head, {"__global__", "__device__"});
      scope.kind = is_class ? Scope::structure : Scope::other;
      ++hidden_;
    }
    scopes_.push_back(scope);
  }

  void close() {
    if (scopes_.back().kind != Scope::names) --hidden_;
    namespaces_.resize(scopes_.back().depth);
    scopes_.pop_back();
  }

  void add_fields(Words statement) {
    if (has_any(statement, {"using", "typedef", "static", "friend", "__device__", "operator"}))
      return;
    for (const std::string_view word : statement) {
      if (may_be_name(word)) add_once(candidates_.fields, word, most_fields);
    }
  }

  void add_entity(Words statement, std::size_t index, std::vector<CandidateNames::Entity>& list) {
    if (index == 0 || index >= statement.size() || !may_be_name(statement[index]) ||
        statement[index - 1] == "::")
      return;
    add_once(list, {namespaces_, statement[index]}, most_entities);
  }

  void add_entities(Words statement) {
    if (statement.empty() || has_any(statement, {"template", "typedef", "using", "operator"}))
      return;
    if (has_any(statement, {"__constant__", "__device__", "__managed__"})) {
      if (statement.back() == ")" && !namespaces_.empty())
        add_entity(statement, function_name_in(statement), candidates_.device_functions);
      return add_variables(statement);
    }
    // A macro may hide __global__, but seldom void.
    if (statement.back() == ")" && has_any(statement, {"void", "__global__"}))
      add_entity(statement, function_name_in(statement), candidates_.entities);
  }

  void add_kernel(Words head) {
    if (head.empty() || head.back() != ")" || !has_any(head, {"__global__"})) return;
    const std::size_t name = function_name_in(head);
    if (name >= head.size() || !may_be_name(head[name])) return;
    CandidateNames::Kernel kernel{.is_template = has_any(head.first(name), {"template"}),
                                  .is_extern = has_any(head, {"extern"})};
    std::size_t start = name + 2;
    int depth = 0;
    for (std::size_t i = start; i < head.size(); ++i) {
      if (i + 1 == head.size() || (depth == 0 && head[i] == ",")) {
        if (i != start) kernel.parameters.push_back(head.subspan(start, i - start));
        start = i + 1;
      }
      depth += nesting_of(head[i]);
    }
    candidates_.kernels.emplace(head[name], std::move(kernel));
  }

  /// The index of the word before the parentheses that the statement ends with.
  static std::size_t function_name_in(Words statement) {
    std::size_t open = statement.size() - 1;
    for (int depth = 1; depth > 0 && open > 0;) {
      --open;
      depth += int{statement[open] == ")"} - int{statement[open] == "("};
    }
    return open - 1;
  }

  void add_variables(Words statement) {
    int depth = 0;
    bool in_value = false;
    for (std::size_t i = 0; i < statement.size(); ++i) {
      const std::string_view word = statement[i];
      const std::string_view next = i + 1 < statement.size() ? statement[i + 1] : ",";
      const bool defines_type =
          i > 0 && has_any(statement.subspan(i - 1, 1), {"struct", "class", "union", "enum"});
      if (depth == 0 && !in_value && !defines_type && (next == "," || next == "[" || next == "="))
        add_entity(statement, i, candidates_.entities);
      if (depth == 0 && (word == "=" || word == ",")) in_value = word == "=";
      depth += nesting_of(word);
    }
  }

  CandidateNames& candidates_;
  std::vector<Scope> scopes_;
  std::vector<std::string_view> namespaces_;
  int hidden_ = 0;  ///< how many of the scopes are no namespaces
};

}  // namespace

void CandidateNames::add(const Scan& scan) {
  CandidateFinder{*this}.read(scan.tokens);
  // These hold the elements of an `array` in libcu++ and libc++, and in libstdc++.
  if (std::ranges::count(scan.tokens, "array") != 0) {
    for (const std::string_view name : {"__elems_", "_M_elems"})
      add_once(fields, name, most_fields);
  }
  // A macro may declare fields.
  for (const std::string_view word : scan.macro_words) {
    if (may_be_name(word)) add_once(fields, word, most_fields / 4);
  }
}

std::string_view parameter_name(Words tokens) {
  // A name stands before a default argument or an array's extent, and after a type.
  constexpr std::string_view stops[] = {"=", "["};
  tokens = {tokens.begin(), std::ranges::find_first_of(tokens, stops)};
  if (tokens.size() < 2 || !may_be_name(tokens.back()) || tokens[tokens.size() - 2] == "::")
    return "";
  const bool has_type =
      std::ranges::any_of(tokens.first(tokens.size() - 1), [](std::string_view word) {
        return !has_any({&word, 1}, {"const", "volatile", "struct", "class", "union", "enum",
                                     "typename", "__grid_constant__"});
      });
  return has_type && !has_any(tokens, {".", "..."}) ? tokens.back() : "";
}

bool is_keyword(std::string_view word) {
  // clang-format off
  constexpr std::string_view keywords =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t"
      " char16_t char32_t class co_await co_return co_yield compl concept const const_cast"
      " consteval constexpr constinit continue decltype default defined delete do double"
      " dynamic_cast else enum explicit export extern false float for friend goto if inline int"
      " long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected"
      " public register reinterpret_cast requires return short signed sizeof static static_assert"
      " static_cast struct switch template this thread_local throw true try typedef typeid"
      " typename typeof union unsigned using virtual void volatile wchar_t while xor xor_eq"
      " _Alignas _Alignof _Atomic _Bool _Complex _Float16 _Generic _Noreturn _Pragma"
      " _Static_assert ";
  // clang-format on
  return keywords.find(" " + std::string(word) + " ") != std::string_view::npos;
}

}  // namespace gantry::detail
