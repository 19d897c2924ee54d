#include <algorithm>
#include <climits>
#include <unordered_set>

#include "detail/format.hpp"
#include "image/arch.hpp"
#include "image/malformed.hpp"
#include "image/ptx_declaration.hpp"
#include "image/readers.hpp"
#include "image/text.hpp"

namespace gantry::detail {
namespace {

using Class = PtxToken::Class;

bool is_linkage(const PtxToken& word) {
  return word == ".visible" || word == ".extern" || word == ".weak" || word == ".common";
}

std::optional<Space> space_named(const PtxToken& word) {
  if (word == ".const") return Space::constant;
  if (word == ".global") return Space::global;
  if (word == ".shared") return Space::shared;
  if (word == ".tex") return Space::reference;
  return std::nullopt;
}

/// Reads the declarations of a module. Bodies and unknown directives are passed over unread.
class PtxReader {
 public:
  explicit PtxReader(std::string_view source) : lexer_(source) {}

  ImageEntry read() && {
    read_version();
    while (lexer_.peek().kind != Class::end) read_statement();
    if (entry_.arch.number == 0) lexer_.fail_expected("a .target directive");
    return std::move(entry_);
  }

 private:
  void read_version() {
    if (!lexer_.accept(".version")) lexer_.fail_expected(".version, with which PTX starts");
    const std::string_view number = lexer_.peek().text;
    const std::size_t dot = number.find('.');
    const auto major = ptx_integer(number.substr(0, dot));
    const auto minor = ptx_integer(number.substr(dot + 1));
    if (dot == std::string_view::npos || !major || !minor || *major > 999 || *minor > 9) {
      lexer_.fail_expected("a version such as 8.0");
    }
    entry_.ptx_version = static_cast<int>((*major * 10) + *minor);
    lexer_.take();
  }

  void read_target() {
    const PtxToken first = lexer_.peek();
    do {
      if (lexer_.peek().kind != Class::name) lexer_.fail_expected("a target such as sm_90");
      if (const auto arch = parse_arch(lexer_.take().text)) entry_.arch = *arch;
    } while (lexer_.accept(","));
    if (entry_.arch.number == 0) {
      lexer_.fail(first, str_format("expected a target such as sm_90, found '{}'", first.text));
    }
  }

  void read_address_size() {
    const PtxToken at = lexer_.peek();
    const std::size_t bits = take_integer(lexer_, "an address size", INT_MAX);
    if (bits != 32 && bits != 64) lexer_.fail(at, "an address size is 32 or 64");
    entry_.address_size = static_cast<int>(bits);
  }

  void read_statement() {
    if (lexer_.accept(";")) return;
    bool external = false;
    while (is_linkage(lexer_.peek())) external = lexer_.take() == ".extern" || external;
    if (lexer_.peek().kind != Class::directive) lexer_.fail_expected("a directive such as .entry");

    const PtxToken word = lexer_.take();
    if (word == ".entry") {
      read_kernel(word);
    } else if (const auto space = space_named(word)) {
      read_variables(*space, external);
    } else if (word == ".target") {
      read_target();
    } else if (word == ".address_size") {
      read_address_size();
    } else if (word == ".version") {
      lexer_.fail(word, "a second .version: PTX files cannot be joined end to end");
    } else if (word == ".file" || word == ".loc") {
      lexer_.skip_line_of(word);
      while (lexer_.peek().kind == Class::number || lexer_.peek().kind == Class::string ||
             lexer_.peek() == ",")
        lexer_.take();
    } else {
      skip_statement(word, external);
    }
  }

  /// A function's prototype may end without a semicolon, as CUDA 2 and 3 wrote it. So may a
  /// directive that is not known, as `.file` does.
  void skip_statement(const PtxToken& keyword, bool external) {
    const bool known = keyword == ".func" || keyword == ".section";
    for (std::size_t depth = 0;; lexer_.take()) {
      while (known && lexer_.peek() == ".pragma") skip_pragma();
      if (lexer_.accept(";")) return;
      const PtxToken& next = lexer_.peek();
      if (next == "{") {
        lexer_.take_block();
        return;
      }
      const bool starts_another = next.kind == Class::end || next == ".entry" || next == ".func" ||
                                  next == ".target" || next == ".address_size" ||
                                  is_linkage(next) || (depth == 0 && space_named(next));
      // At the end of the file, a function that is not external has lost its body.
      const bool ends_prototype =
          keyword == ".func" && depth == 0 && (external || next.kind != Class::end);
      if (starts_another && known && !ends_prototype) lexer_.fail_expected("a body or ';'");
      if (starts_another) return;
      if (next == "(") ++depth;
      if (next == ")" && depth > 0) --depth;
    }
  }

  void skip_pragma() {
    lexer_.take();
    while (lexer_.peek().kind == Class::string || lexer_.peek() == ",") lexer_.take();
    if (!lexer_.accept(";")) lexer_.fail_expected("';'");
  }

  void read_variables(Space space, bool external) {
    if (lexer_.accept("[")) {  // a constant bank
      take_integer(lexer_, "a bank", INT_MAX);
      if (!lexer_.accept("]")) lexer_.fail_expected("']'");
    }
    const ParameterInfo type = take_declared_type(lexer_);
    if (type.kind == DeclaredKind::reference) space = Space::reference;
    do {
      const std::size_t line = lexer_.line_of(lexer_.peek());
      std::string_view initialiser;
      const ParameterInfo one = take_declarator(lexer_, type, &initialiser);
      const bool is_family = lexer_.accept("<");  // name<N> declares name0 and on
      if (is_family) {
        take_integer(lexer_, "a count", INT_MAX);
        if (!lexer_.accept(">")) lexer_.fail_expected("'>'");
      }
      if (external || is_family) continue;
      entry_.variables.push_back({.name = one.name,
                                  .space = space,
                                  .size = space == Space::reference ? 0 : one.size,
                                  .type = one.type,
                                  .kind = one.kind,
                                  .line = line,
                                  .initialiser = initialiser});
    } while (lexer_.accept(","));
    if (!lexer_.accept(";")) lexer_.fail_expected("';'");
  }

  void take_parameter(const ParameterInfo& type) {
    const PtxToken name = lexer_.peek();
    const ParameterInfo& parameter = parameters_.emplace_back(take_declarator(lexer_, type));
    if (parameter.size == 0 && parameter.kind != DeclaredKind::reference) {
      lexer_.fail(name, str_format("parameter '{}' has no size", name.text));
    }
  }

  void read_parameter_list() {
    if (!lexer_.accept("(") || lexer_.accept(")")) return;
    do {
      if (!lexer_.accept(".param")) lexer_.fail_expected(".param");
      take_parameter(take_declared_type(lexer_));
    } while (lexer_.accept(","));
    if (!lexer_.accept(")")) lexer_.fail_expected("',' or ')'");
  }

  /// Before PTX 1.4, parameters are among the declarations of the body.
  std::string_view read_old_body() {
    const char* begin = lexer_.take().text.data() + 1;
    while (lexer_.peek() != "}") {
      if (lexer_.peek().kind == Class::end) lexer_.fail_expected("'}'");
      if (lexer_.peek() == "{") {
        lexer_.take_block();
      } else if (lexer_.peek().kind == Class::name) {
        // An instruction: the .param of ld.param declares nothing.
        const PtxToken opcode = lexer_.take();
        if (lexer_.peek().text.data() == opcode.text.data() + opcode.text.size() &&
            lexer_.peek() == ".param") {
          lexer_.take();
        }
      } else if (lexer_.take() == ".param") {
        const ParameterInfo type = take_declared_type(lexer_);
        do take_parameter(type);
        while (lexer_.accept(","));
      }
    }
    return {begin, lexer_.take().text.data()};
  }

  KernelInfo::Dimensions take_dimensions() {
    std::array<unsigned, 3> dimensions{1, 1, 1};
    for (unsigned& dimension : dimensions) {
      dimension = static_cast<unsigned>(take_integer(lexer_, "a dimension", UINT_MAX));
      if (&dimension == &dimensions.back() || !lexer_.accept(",")) break;
    }
    return dimensions;
  }

  /// Moves to the body. Returns false for a declaration, which has none.
  bool read_bounds(KernelInfo& kernel) {
    while (lexer_.peek() != "{") {
      const PtxToken next = lexer_.peek();
      if (lexer_.accept(";")) return false;
      if (next.kind != Class::directive || next == ".entry" || next == ".func" ||
          next == ".param" || next == ".reg" || is_linkage(next)) {
        lexer_.fail_expected(str_format("the body of '{}'", kernel.name));
      }
      if (next == ".pragma") {
        skip_pragma();
      } else if (lexer_.accept(".maxntid")) {
        kernel.max_block = take_dimensions();
      } else if (lexer_.accept(".reqntid")) {
        kernel.required_block = take_dimensions();
      } else if (lexer_.accept(".reqnctapercluster")) {
        kernel.cluster = take_dimensions();
      } else if (lexer_.accept(".maxclusterrank")) {
        kernel.max_cluster_blocks =
            static_cast<unsigned>(take_integer(lexer_, "a number of blocks", UINT_MAX));
      } else if (lexer_.accept(".explicitcluster")) {
        kernel.needs_cluster = true;
      } else if (lexer_.accept(".blocksareclusters")) {
        kernel.grid_counts_clusters = true;
      } else {
        do lexer_.take();
        while (lexer_.peek().kind != Class::directive && lexer_.peek().kind != Class::end &&
               lexer_.peek() != "{" && lexer_.peek() != ";");
      }
    }
    return true;
  }

  void read_kernel(const PtxToken& keyword) {
    if (entry_.arch.number == 0)
      lexer_.fail(keyword, "a kernel comes before the .target directive");
    if (lexer_.peek().kind != Class::name) lexer_.fail_expected("the kernel's name");
    const PtxToken name = lexer_.take();
    KernelInfo kernel{.name = name.text, .line = lexer_.line_of(keyword)};
    parameters_.clear();
    read_parameter_list();
    if (!read_bounds(kernel)) return;
    kernel.body = entry_.ptx_version < 14 ? read_old_body() : lexer_.take_block();
    if (!defined_.insert(name.text).second) {
      lexer_.fail(name, str_format("kernel '{}' is defined twice", name.text));
    }

    kernel.parameters = parameters_;
    const Placement placement = placement_of(kernel, entry_.arch.number);
    auto offset = placement.offsets.begin();
    for (ParameterInfo& parameter : kernel.parameters) {
      if (placement.exact && parameter.kind != DeclaredKind::reference)
        parameter.offset = *offset++;
    }
    entry_.kernels.push_back(std::move(kernel));
  }

  PtxLexer lexer_;
  ImageEntry entry_{.format = Format::ptx};
  std::vector<ParameterInfo> parameters_;  ///< of the kernel being read; kept for its capacity
  std::unordered_set<std::string_view> defined_;
};

/// Names what a file is, where a syntax error in its first token would not help.
void refuse_other_content(std::string_view source) {
  if (source.find_first_not_of(" \t\n") == std::string_view::npos) throw Malformed{"it is empty"};
  if (source.find(".version") != std::string_view::npos) return;
  if (source.find('\0') != std::string_view::npos) {
    throw Malformed{"it is binary, but no cubin, fatbin, program, object file or archive"};
  }
  if (source.find("__global__") != std::string_view::npos) {
    throw Malformed{"it is CUDA source, not PTX; compile it with gantry compile or nvcc -ptx"};
  }
}

}  // namespace

ImageEntry read_ptx(std::string& text) {
  text = normalise_text(std::move(text));
  refuse_other_content(text);
  if (const std::size_t nul = text.find('\0'); nul != std::string::npos) {
    PtxLexer{text}.fail({.text = {&text[nul], 1}}, "a NUL byte, at which the driver would stop");
  }
  if (!is_ascii(text)) {
    // Making tokens of everything finds such bytes in code. The rest are in comments and strings,
    // where ptxas refuses them too.
    for (PtxLexer lexer{text}; lexer.take().kind != Class::end;) {
    }
    std::ranges::replace_if(text, [](char c) { return static_cast<unsigned char>(c) > 127; }, '?');
  }
  return PtxReader{text}.read();
}

Placement placement_of(const KernelInfo& kernel, int sm) {
  std::vector<Extent> extents;
  extents.reserve(kernel.parameters.size());
  Placement fixed;
  bool after_reference = false;
  for (const ParameterInfo& parameter : kernel.parameters) {
    // A reference has no bytes, yet ptxas aligns what follows it to 4.
    const std::size_t least_align = after_reference ? 4 : 1;
    after_reference = parameter.kind == DeclaredKind::reference;
    if (after_reference) continue;
    if (parameter.align == 0 && parameter.offset) {
      fixed.offsets.push_back(*parameter.offset);
      fixed.size = std::max(fixed.size, *parameter.offset + parameter.size);
    } else {
      extents.push_back({parameter.size, std::max(parameter.align, least_align)});
    }
  }
  return extents.empty() ? fixed : place_parameters(extents, sm);
}

}  // namespace gantry::detail
