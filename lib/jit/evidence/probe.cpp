#include "jit/evidence/probe.hpp"

#include <charconv>

#include "detail/format.hpp"

namespace gantry::detail {
namespace {

// The user's macros are still defined, so `@` starts every name, and becomes a reserved prefix.
constexpr std::string_view reserved_prefix = "__gantry_";
constexpr std::string_view probe_header = "__gantry_probe.h";

constexpr std::string_view describer = R"(
namespace @probe {
using @Size = unsigned long long;
struct @Out {
  char* @at;
  @Size @size;
  __device__ constexpr void @put(char @c) { if (@at) @at[@size] = @c; ++@size; }
  __device__ constexpr void @text(const char* @s) { while (*@s) @put(*@s++); }
  __device__ constexpr void @digits(@Size @n) { if (@n > 9) @digits(@n / 10); @put(char('0' + @n % 10)); }
  __device__ constexpr void @number(@Size @n) { @digits(@n); @put(' '); }
  __device__ constexpr void @name(const char* @s, @Size @n) {
    @number(@n);
    for (@Size @i = 0; @i < @n; ++@i) @put(@s[@i]);
    @put(' ');
  }
};
template <class @T> __device__ constexpr const char* @pretty() { return __PRETTY_FUNCTION__; }
template <class @T> constexpr const char* @builtin = "";
template <class @T, char = *@pretty<@T>()> __device__ constexpr void @name(@Out& @o, int) {
  const char* @s = @pretty<@T>();
  while (*@s++ != '=') {}
  @Size @n = 0;
  while (@s[@n]) ++@n;
  @o.@name(@s + 1, @n - 2);
}
// To NVRTC 12.0 a function's name is no constant, so there only the built-in types have names.
template <class @T> __device__ constexpr void @name(@Out& @o, long) {
  @Size @n = 0;
  while (@builtin<@T>[@n]) ++@n;
  @o.@name(@builtin<@T>, @n);
}

template <class @A, class @B> constexpr bool @same = false;
template <class @A> constexpr bool @same<@A, @A> = true;
template <class @T> struct @Bare { using @type = @T; };
template <class @T> struct @Bare<const @T> : @Bare<@T> {};
template <class @T> struct @Bare<volatile @T> : @Bare<@T> {};
template <class @T> struct @Bare<const volatile @T> : @Bare<@T> {};
template <class @T> struct @Bare<@T* __restrict__> { using @type = @T*; };
template <class @T, class = void> constexpr bool @complete = false;
template <class @T> constexpr bool @complete<@T, decltype(void(sizeof(@T)))> = !@same<const @T, @T>;
template <class @T, class = void> constexpr bool @is_number = false;
template <class @T> constexpr bool @is_number<@T, decltype(void(*(@T*)0 * 1))> = !__is_class(@T) && !__is_union(@T);
template <class @P, class = void> struct @Member {};
template <class @M, class @C> struct @Member<@M @C::*, decltype(void(sizeof(char[@complete<typename @Bare<@M>::@type> && sizeof(@M) ? 1 : -1])))> { using @type = @M; };

template <class @T> __device__ constexpr const char* @kind() {
  if constexpr (__is_enum(@T)) return @kind<__underlying_type(@T)>();
  else if constexpr (@same<@T, bool>) return "bool ";
  else if constexpr (!@is_number<@T>) return "class ";
  else if constexpr (@T(0.5) > @T(0)) return "float ";
  else return @T(1) > @T(-1) ? "signed " : "unsigned ";
}

// At depth 2, what a pointer points to is described whole; at 1, only a value; at 0, nothing is.
template <class @T> __device__ constexpr void @fields(@Out& @o);
template <class @T, int @Depth> struct @Type {
  __device__ static constexpr void @write(@Out& @o) {
    if constexpr (@same<@T, void>) {
      @o.@text("void ");
    } else if constexpr (@complete<@T>) {
      if (__is_enum(@T)) @o.@text("enum ");
      @o.@text(@kind<@T>()); @o.@number(sizeof(@T)); @o.@number(alignof(@T)); @name<@T>(@o, 0);
      if constexpr (__is_class(@T) && @Depth > 0) { @o.@text("{ "); @fields<@T>(@o); @o.@text("} "); }
    } else {
      @o.@text("class 0 0 "); @name<@T>(@o, 0);
    }
  }
};
template <class @T, int @Depth> using @Of = @Type<typename @Bare<@T>::@type, @Depth>;
template <class @T, int @Depth> struct @Type<@T*, @Depth> {
  __device__ static constexpr void @write(@Out& @o) {
    @o.@text(@same<const @T, @T> ? "pointer const " : "pointer ");
    @Of<@T, @Depth / 2>::@write(@o);
  }
};
template <class @T, int @Depth> struct @Type<@T&, @Depth> : @Type<@T*, @Depth> {};
#ifdef GANTRY_DEVICE_PTR
template <class @T, int @Depth> struct @Type<::gantry::DevicePtr<@T>, @Depth> : @Type<@T*, @Depth> {};
#endif
template <class @T, @Size @N, int @Depth> struct @Type<@T[@N], @Depth> {
  __device__ static constexpr void @write(@Out& @o) {
    @o.@text("array "); @o.@number(@N); @Of<@T, @Depth>::@write(@o);
  }
};

// An answer starts with "=", so that one with no types in it is still an answer.
template <class @P> struct @Answer { __device__ static constexpr void @write(@Out&) {} };
template <class @T> struct @Answer<@T*> {
  __device__ static constexpr void @write(@Out& @o) { @o.@put('='); @Of<@T, 1>::@write(@o); }
};
template <class @R, class... @A> struct @Answer<@R (*)(@A...)> {
  __device__ static constexpr void @write(@Out& @o) {
    if constexpr (@tells_results == 1 || @same<@R, void>) {
      @o.@put('=');
      if constexpr (@tells_results == 1) @Of<@R, 2>::@write(@o);
      (@Of<@A, 2>::@write(@o), ...);
    }
  }
};
template <class @R, class... @A> struct @Answer<@R (*)(@A...) noexcept> : @Answer<@R (*)(@A...)> {};

template <@Size... @W> struct @List {};
template <class @A, class @B> struct @Join;
template <@Size... @A, @Size... @B> struct @Join<@List<@A...>, @List<@B...>> { using @type = @List<@A..., (sizeof...(@A) + @B)...>; };
template <@Size @N> struct @Count : @Join<typename @Count<@N / 2>::@type, typename @Count<@N - @N / 2>::@type> {};
template <> struct @Count<1> { using @type = @List<0>; };

template <@Size @N> struct @Words { @Size @word[@N]; };
template <class @P> __device__ constexpr @Size @length() { @Out @o{nullptr, 0}; @Answer<@P>::@write(@o); return @o.@size / 8 + 1; }
template <class @P, @Size @N> __device__ constexpr @Words<@N> @pack() {
  char @chars[@N * 8] = {};
  @Out @o{@chars, 0};
  @Answer<@P>::@write(@o);
  @Words<@N> @w = {};
  for (@Size @i = 0; @i < @N * 8; ++@i) @w.@word[@i / 8] |= @Size((unsigned char)@chars[@i]) << (@i % 8 * 8);
  return @w;
}
template <class @P, class @I = typename @Count<@length<@P>()>::@type> struct @Packed;
template <class @P, @Size... @I> struct @Packed<@P, @List<@I...>> {
  static constexpr @Words<sizeof...(@I)> @all = @pack<@P, sizeof...(@I)>();
  using @type = @List<@all.@word[@I]...>;
};
#ifdef __CUDACC_RTC__
template <class @L> __global__ void @tell();
#else
template <class @L> __global__ void @tell() {}
#endif
template <class @F> struct @Picker;
template <class... @A> struct @Picker<void(@A...)> {
  template <class @R> __device__ static auto @take(@R (*@p)(@A...)) -> decltype(@p);
  // No result can be deduced if a template is among the overloads.
  __device__ static auto @take(void (*@p)(@A...)) -> decltype(@p);
};
struct @Taker {
  template <class @P> __device__ static @P @take(@P);
  template <class @F> using @Only = @Picker<@F>;
};
}
)";

// {0} is a number, and {1} the name. offsetof is no constant to NVRTC.
constexpr std::string_view field_finder = R"(
__device__ constexpr void @field{0}(const void*, @Out&) {{}}
#ifndef {1}
template <class @T> struct @Offset{0} {{ static constexpr @Size @value = (@Size)__INTADDR__(&((@T*)0)->{1}); }};
template <class @T, class @M = typename @Member<decltype(&@T::{1})>::@type>
__device__ constexpr void @field{0}(const @T*, @Out& @o) {{
  @o.@name("{1}", sizeof "{1}" - 1); @o.@number(@Offset{0}<@T>::@value); @Of<@M, 1>::@write(@o);
}}
#endif
)";

// Through a dependent call, the name of several overloads is no error.
constexpr std::string_view question = R"(
template <class @T> __device__ auto @ask{0}(@T*) -> decltype(@T::{1});
)";

std::string builtin_names() {
  std::vector<std::string> names{"bool", "char", "signed char", "float", "double", "dim3"};
  for (const char* integer : {"char", "short", "int", "long", "long long"}) {
    if (integer[0] != 'c') names.emplace_back(integer);
    names.push_back(str_format("unsigned {}", integer));
  }
  for (const char* element : {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
                              "longlong", "ulonglong", "float", "double"}) {
    for (int count = 1; count <= 4; ++count) names.push_back(str_format("{}{}", element, count));
  }
  std::string code = "#if __CUDACC_VER_MAJOR__ < 13\n";
  for (const std::string& name : names) {
    code += str_format(
        "#ifndef {1}\ntemplate <> constexpr const char* @builtin<{0}> = \"{0}\";\n#endif\n", name,
        name.substr(name.rfind(' ') + 1));
  }
  return code + "#endif\n";
}

std::string with_prefix(std::string_view code) {
  std::string expanded;
  for (const char c : code) {
    if (c == '@') {
      expanded += reserved_prefix;
    } else {
      expanded += c;
    }
  }
  return expanded;
}

/// The characters in the arguments of a symbol, where each eight are spelled `Ly123E`.
std::string unpacked_answer(std::string_view symbol) {
  std::string answer;
  for (std::size_t at = 0; (at = symbol.find("Ly", at)) != std::string_view::npos; at += 2) {
    std::uint64_t word = 0;
    std::from_chars(&symbol[at] + 2, symbol.data() + symbol.size(), word);
    for (; word != 0; word >>= 8U) answer += static_cast<char>(word & 0xffU);
  }
  return answer;
}

}  // namespace

void Probe::ask(std::string_view address) {
  questions_ += str_format(question, count_++, str_format("@take({})", address));
}

void Probe::ask_overload(std::string_view name, std::string_view parameters) {
  questions_ += str_format(question, count_++,
                           str_format("template @Only<void{}>::@take(&::{})", parameters, name));
}

/// A qualified name is looked for in the namespaces that one uses only if it is not in that one
/// itself. So a stand-in there is found only for a wrong guess.
void Probe::ask(const CandidateNames::Entity& entity) {
  std::string qualified;
  questions_ += str_format("#ifndef {}\n", entity.name);
  for (const std::string_view scope : entity.namespaces) {
    questions_ += str_format("namespace {} {{ ", scope);
    if (!scope.empty()) qualified += str_format("::{}", scope);
  }
  questions_ += str_format(
      "namespace @spare {{ template <class> __device__ void {}(); }} using namespace @spare; {}",
      entity.name, std::string(entity.namespaces.size(), '}'));
  ask(str_format("&{}::{}", qualified, entity.name));
  questions_ += "#endif\n";
}

void Probe::attach(Invocation& invocation) const {
  std::string code =
      str_format("namespace @probe {{ enum {{ @tells_results = {} }}; }}", tells_results_ ? 1 : 0);
  code += describer;
  code += "namespace @probe {\n" + builtin_names();
  std::string calls;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    code += str_format(field_finder, i, fields_[i]);
    calls += str_format("@field{}((const @T*)nullptr, @o);\n", i);
  }
  code +=
      str_format("template <class @T> __device__ constexpr void @fields(@Out& @o) {{\n{}}}\n}}\n{}",
                 calls, questions_);
  for (std::size_t i = 0; i < count_; ++i) {
    code += str_format(
        "__device__ void @ask{0}(const void*);\nusing @Told{0} = "
        "@probe::@Packed<decltype(@ask{0}((@probe::@Taker*)nullptr))>::@type;\n",
        i);
    invocation.expressions.push_back(with_prefix(str_format("&@probe::@tell<@Told{}>", i)));
  }
  invocation.headers.emplace_back(with_prefix(code), probe_header);
  invocation.source.text += str_format("\n\n#include <{}>\n", probe_header);
}

std::vector<std::optional<std::string>> Probe::answers(const Outcome& outcome) const {
  std::vector<std::optional<std::string>> all;
  for (std::size_t i = outcome.symbols.size() - count_; i < outcome.symbols.size(); ++i) {
    const std::string answer = unpacked_answer(outcome.symbols[i]);
    all.push_back(answer.starts_with('=') ? std::optional{answer.substr(1)} : std::nullopt);
  }
  return all;
}

bool Probe::is_named_in(std::string_view log) {
  return log.find(reserved_prefix) != std::string_view::npos;
}

}  // namespace gantry::detail
