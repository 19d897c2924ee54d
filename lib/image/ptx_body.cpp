#include "image/ptx_body.hpp"

#include <algorithm>
#include <unordered_map>

#include "detail/cxx_lexer.hpp"
#include "image/malformed.hpp"
#include "image/ptx_declaration.hpp"

namespace gantry::detail {
namespace {

using Class = PtxToken::Class;

struct Operand {
  std::vector<std::string_view> names;  ///< several in a vector
  std::size_t displacement = 0;
  bool is_memory = false;

  [[nodiscard]] std::string_view name() const { return names.size() == 1 ? names[0] : ""; }
};

struct Instruction {
  std::string_view opcode;
  std::vector<std::string_view> modifiers;
  std::optional<PtxType> type;  ///< the last one named, which is that of the sources
  std::vector<Operand> operands;

  [[nodiscard]] bool has(std::string_view modifier) const {
    return std::ranges::any_of(modifiers, [&](auto word) { return word.starts_with(modifier); });
  }
  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> opcodes) const {
    return is_among(opcode, opcodes);
  }
};

void take_operands(PtxLexer& lexer, Instruction& instruction) {
  instruction.operands.emplace_back();
  for (int depth = 0; lexer.peek().kind != Class::end && !lexer.accept(";");) {
    const PtxToken token = lexer.take();
    Operand& operand = instruction.operands.back();
    if (token.kind == Class::name) operand.names.push_back(token.text);
    if (token.kind == Class::number) {
      operand.displacement = static_cast<std::size_t>(ptx_integer(token.text).value_or(0));
    }
    if (token == "[") operand.is_memory = true;
    if (token == "[" || token == "{" || token == "(") ++depth;
    if (token == "]" || token == "}" || token == ")") --depth;
    if (token == "," && depth == 0) instruction.operands.emplace_back();
  }
}

/// Passes over labels, guards, braces and declarations.
std::optional<Instruction> take_instruction(PtxLexer& lexer) {
  while (lexer.peek().kind != Class::end) {
    const PtxToken token = lexer.take();
    if (token == "@") {
      lexer.accept("!");
      lexer.take();
    } else if (token == ".loc") {
      lexer.skip_line_of(token);
    } else if (token.kind == Class::directive) {
      while (lexer.peek().kind != Class::end && lexer.take() != ";") {
      }
    } else if (token.kind == Class::name && !lexer.accept(":")) {
      Instruction instruction{.opcode = token.text, .modifiers = {}, .type = {}, .operands = {}};
      while (lexer.peek().kind == Class::directive) {
        const std::string_view modifier = instruction.modifiers.emplace_back(lexer.take().text);
        if (const auto type = ptx_type(modifier)) instruction.type = type;
      }
      take_operands(lexer, instruction);
      return instruction;
    }
  }
  return std::nullopt;
}

/// Follows loaded parameters through registers, in text order and with no regard for branches.
class UseTracker {
 public:
  explicit UseTracker(const KernelInfo& kernel) {
    for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
      values_[kernel.parameters[i].name] = {Value::parameter_address, i};
    }
  }

  void follow(const Instruction& instruction) {
    const std::vector<Operand>& operands = instruction.operands;
    if (instruction.opcode == "ld" && instruction.has(".param") && operands.size() == 2) {
      return load(instruction);
    }
    for (const Operand& operand : operands) {
      // In [texture, {x, y}] nothing is an address, and name() is empty.
      if (operand.is_memory && !instruction.has(".param")) mark_address(value_of(operand));
    }
    if (instruction.opcode == "cvta" && operands.size() == 2) mark_address(value_of(operands[1]));
    mark_arithmetic(instruction);
    if (operands[0].is_memory) return;
    const Value result = operands[0].names.size() == 1 ? result_of(instruction) : Value{};
    for (const std::string_view name : operands[0].names) assign(name, result);
  }

  std::vector<ParameterUse> uses;

 private:
  struct Value {
    enum Form : std::uint8_t {
      other,
      parameter_address,  ///< of parameter `index`
      loaded,             ///< `uses[index]` itself
      displaced,          ///< `uses[index]` plus an index or a constant
      scaled,             ///< a product or a widened integer: an index, not a base
    };
    Form form = other;
    std::size_t index = 0;
  };

  [[nodiscard]] Value value_of(const Operand& operand) const {
    if (operand.names.empty()) return {Value::scaled};
    const auto found = values_.find(operand.name());
    return found == values_.end() ? Value{} : found->second;
  }

  void assign(std::string_view name, Value value) {
    if (value.form == Value::other) {
      values_.erase(name);
    } else {
      values_[name] = value;
    }
  }

  void load(const Instruction& instruction) {
    const Operand& source = instruction.operands[1];
    const std::vector<std::string_view>& targets = instruction.operands[0].names;
    const Value base = value_of(source);
    std::size_t offset = source.displacement;
    for (const std::string_view target : targets) {
      if (base.form != Value::parameter_address || !instruction.type) {
        assign(target, {});
        continue;
      }
      assign(target, {Value::loaded, uses.size()});
      // A vector load has one type for neighbouring fields, whatever theirs are.
      uses.push_back(
          {.parameter = base.index,
           .offset = offset,
           .size = instruction.type->size,
           .as_float = targets.size() == 1 && instruction.type->kind == DeclaredKind::floating});
      offset += instruction.type->size;
    }
  }

  void mark_address(Value value) {
    if (value.form == Value::loaded || value.form == Value::displaced) {
      uses[value.index].as_address = true;
    }
  }

  void mark_arithmetic(const Instruction& instruction) {
    if (!instruction.type || !instruction.is_any({"add", "sub", "mul", "mad", "fma", "div", "rem",
                                                  "min", "max", "neg", "abs", "setp", "cvt"})) {
      return;
    }
    // Compilers convert integers to take wide loads apart and to put them together.
    const bool repacks = instruction.opcode == "cvt" && !instruction.has(".f");
    for (std::size_t i = 1; i < instruction.operands.size() && !repacks; ++i) {
      const Value value = value_of(instruction.operands[i]);
      if (value.form != Value::loaded) continue;
      if (instruction.type->kind == DeclaredKind::floating) uses[value.index].as_float = true;
      if (instruction.type->kind == DeclaredKind::integer) uses[value.index].as_integer = true;
    }
  }

  [[nodiscard]] Value result_of(const Instruction& instruction) const {
    const std::vector<Operand>& operands = instruction.operands;
    const auto displace = [](Value base) {
      const bool follows = base.form == Value::loaded || base.form == Value::displaced;
      return follows ? Value{Value::displaced, base.index} : Value{};
    };
    if (instruction.opcode == "mov" && operands.size() == 2) {
      return operands[1].displacement == 0 && !operands[1].names.empty() ? value_of(operands[1])
                                                                         : Value{};
    }
    if (instruction.is_any({"mul", "shl", "cvt"})) return {Value::scaled};
    if (instruction.opcode == "mad" && operands.size() == 4) return displace(value_of(operands[3]));
    if (instruction.opcode == "add" && operands.size() == 3) {
      const Value left = value_of(operands[1]);
      const Value right = value_of(operands[2]);
      if (right.form == Value::scaled) return displace(left);
      if (left.form == Value::scaled) return displace(right);
    }
    return {};
  }

  std::unordered_map<std::string_view, Value> values_;
};

}  // namespace

std::vector<ParameterUse> read_parameter_uses(const KernelInfo& kernel) {
  if (kernel.body.empty()) return {};
  UseTracker tracker{kernel};
  try {
    PtxLexer lexer{kernel.body};
    while (const auto instruction = take_instruction(lexer)) tracker.follow(*instruction);
  } catch (const Malformed&) {
    return {};  // A body that cannot be read suggests nothing; the driver's compiler judges it.
  }
  return std::move(tracker.uses);
}

}  // namespace gantry::detail
