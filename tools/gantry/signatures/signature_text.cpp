#include "signatures/signature_text.hpp"

#include "check/cxx_text.hpp"
#include "signatures/type_text.hpp"

namespace gantry::program {
namespace {

class SignatureParser {
 public:
  SignatureParser(std::string_view name, std::string_view source, detail::TypeStore& store)
      : tokens_(name, source), types_(tokens_, names_, store) {}

  std::vector<WrittenSignature> read() {
    while (!tokens_.peek().empty()) {
      if (tokens_.accept(";") || close_block() || open_namespace() || open_linkage()) continue;
      if (!types_.definition()) kernel();
      if (!tokens_.at_line_start() && !is_among(tokens_.peek(), {"", "}"})) tokens_.expect(";");
    }
    if (!blocks_.empty()) tokens_.expect("}");
    return std::move(signatures_);
  }

 private:
  struct Block {
    std::size_t scopes_outside;
    bool has_c_linkage;
  };

  [[nodiscard]] bool in_c_block() const { return !blocks_.empty() && blocks_.back().has_c_linkage; }

  bool close_block() {
    if (blocks_.empty() || !tokens_.accept("}")) return false;
    while (names_.depth() > blocks_.back().scopes_outside) names_.close();
    blocks_.pop_back();
    return true;
  }

  /// Reads `namespace a::b {`, or the alias of a namespace.
  bool open_namespace() {
    const bool is_inline = tokens_.peek() == "inline" && tokens_.peek_second() == "namespace";
    if (is_inline) tokens_.take();
    if (!tokens_.accept("namespace")) return false;
    const std::string name = tokens_.peek() == "{" ? "" : types_.qualified_name();
    if (!name.empty() && tokens_.accept("=")) {
      types_.alias_namespace(name);
      return true;
    }
    tokens_.expect("{");
    blocks_.push_back({names_.depth(), in_c_block()});
    // `a::b` opens both, so that the names of `a` are found too.
    std::size_t start = 0;
    for (auto end = name.find("::"); end != std::string::npos; end = name.find("::", start)) {
      types_.open_scope(name.substr(start, end - start), false);
      start = end + 2;
    }
    types_.open_scope(name.substr(start), is_inline);
    return true;
  }

  /// Reads `extern "C" {`.
  bool open_linkage() {
    Tokens ahead = tokens_;
    if (!ahead.accept("extern")) return false;
    const std::string_view language = ahead.take();
    if (!ahead.accept("{")) return false;
    tokens_ = ahead;
    blocks_.push_back({names_.depth(), language == R"("C")"});
    return true;
  }

  /// An explicit instantiation or specialisation names one kernel, as a template does not.
  void skip_template_head() {
    const std::size_t offset = tokens_.offset();
    if (tokens_.accept("template") && tokens_.accept("<") && !tokens_.accept(">")) {
      tokens_.fail(offset,
                   "write out each instance of a template, as in k<float>(float*) or struct "
                   "Box<float> {...}");
    }
  }

  void kernel() {
    skip_template_head();
    bool has_c_linkage = in_c_block();
    tokens_.skip_attributes();
    while (
        is_among(tokens_.peek(), {"extern", R"("C")", "__global__", "void", "static", "inline"})) {
      has_c_linkage = tokens_.take() == R"("C")" || has_c_linkage;
      tokens_.skip_attributes();
    }
    if (!tokens_.at_word() && tokens_.peek() != "::")
      tokens_.fail_expected("a signature, such as k(float*, int)");
    const std::size_t start = tokens_.offset();
    const std::string written = types_.qualified_name();
    // The symbol of an extern "C" kernel has no namespace in it.
    const std::string name = has_c_linkage && !written.ends_with('>')
                                 ? std::string(detail::unqualified(written))
                                 : names_.qualified(written);
    tokens_.expect("(");
    add_signature({name, types_.resolved(names_.expanded(name)), start});
  }

  void add_signature(WrittenSignature written) {
    for (bool more = !tokens_.accept(")"); more;) {
      const std::size_t offset = tokens_.offset();
      const WrittenType parameter = types_.parameter();
      if (parameter.type->kind == detail::Kind::nothing && written.parameters.empty() &&
          tokens_.accept(")"))
        break;
      written.parameters.push_back(types_.complete(parameter, offset).type);
      written.parameter_offsets.push_back(offset);
      more = tokens_.accept(",");
      if (!more && !tokens_.accept(")")) tokens_.fail_expected("',' or ')'");
    }
    signatures_.push_back(std::move(written));
  }

  Tokens tokens_;
  TypeNames names_;
  TypeParser types_;
  std::vector<Block> blocks_;  ///< one for each open brace
  std::vector<WrittenSignature> signatures_;
};

}  // namespace

std::vector<WrittenSignature> parse_signatures(std::string_view name, std::string_view text,
                                               detail::TypeStore& store) {
  return SignatureParser{name, text, store}.read();
}

}  // namespace gantry::program
