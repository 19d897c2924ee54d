// Each setter becomes an assignment where it stood, so every value is still taken when it was.

#include "rewrite.hpp"

#include <algorithm>
#include <utility>

#include "detail/format.hpp"
#include "statements.hpp"

namespace gantry::port {
namespace {

using detail::join;
using detail::text;

constexpr std::size_t widest_line = 100;

std::string declaration(const std::string& type, const std::string& name) {
  return type + (type.ends_with('*') ? "" : " ") + name;
}

/// The member's own type says less than it seems to: the legacy calls took either sign.
std::string parameter_type(const Member& member, const legacy::Wanted::Parameter* known) {
  using enum ValueType::Kind;
  const bool is_spelled = known != nullptr && !known->is_aggregate && !known->type.empty() &&
                          !known->type.starts_with('.');
  const bool is_pointer =
      is_spelled
          ? known->kind == DeclaredKind::pointer
          : member.type.is_address || (known != nullptr && known->kind == DeclaredKind::pointer);
  if (member.type.size == 8 && is_pointer &&
      (member.type.kind == integer || member.type.kind == pointer))
    return "void*";
  if (member.type.kind == floating || member.type.kind == record) return member.type.spelling;
  return text("gantry::AnyInteger<{}>", member.type.size);
}

/// Whether it is a whole number that means the same anywhere, as a name or a `sizeof` may not.
bool is_literal(const Node& value) {
  return value.constant() && value.bare().type().kind == ValueType::Kind::integer &&
         !value.any([](const Node& node) {
           return node.is(CXCursor_DeclRefExpr) || node.is(CXCursor_UnaryExpr);
         });
}

class PlanWriter {
 public:
  PlanWriter(const Plan& plan, const Syntax& syntax, Dialect dialect, std::set<std::string>& taken,
             Edits& edits)
      : plan_(plan),
        syntax_(syntax),
        source_(syntax.source),
        dialect_(dialect),
        taken_(taken),
        edits_(edits) {}

  void write() {
    const Node& handle = plan_.calls.front()->argument(0);
    handle.any(
        [&](const Node& node) { return !node.entity.empty() && !(stem_ = node.name).empty(); });
    declare_arguments();
    plan_.borrowed.empty() ? declare_shape() : borrow_shape();
    for (const Loan& loan : plan_.lent) extend_list(loan, block_variable_, shared_);
    for (const Call* call : plan_.calls) {
      if (call->verb != Verb::launch)
        replace_setter(*call, assignments_for(*call), syntax_, edits_);
    }
    for (const PlannedLaunch& launch : plan_.launches)
      edits_.replace(launch.call->range,
                     dialect_.is_typed ? typed_call(launch) : plain_call(launch));
    insert_declarations();
  }

 private:
  std::string claim(std::string_view ending) {
    std::string name = text("{}{}{}", stem_, stem_.ends_with('_') ? "" : "_", ending);
    const std::string first = name;
    for (int number = 2; !taken_.insert(name).second; ++number)
      name = first + std::to_string(number);
    return name;
  }

  [[nodiscard]] std::string written(const Call& call, std::size_t index) const {
    return std::string(source_.text(call.written[index]));
  }

  /// The arguments of the only such call if they are literals, which need no variable.
  [[nodiscard]] std::vector<std::string> fixed_arguments(Verb verb) const {
    std::vector<std::string> values;
    if (std::ranges::count(plan_.calls, verb, &Call::verb) != 1 || !plan_.lent.empty())
      return values;
    const Call& call = **std::ranges::find(plan_.calls, verb, &Call::verb);
    const bool may_be_redefined =
        std::any_of(source_.token_from(plan_.calls.front()->range.begin),
                    source_.token_from(plan_.calls.back()->range.begin),
                    [](const Token& token) { return token.in_directive; });
    for (std::size_t i = 1; i < call.written.size(); ++i) {
      if (!is_literal(call.argument(i)) || may_be_redefined ||
          (plan_.function == nullptr && verb == Verb::set_shared))
        return {};
      values.push_back(written(call, i));
    }
    return plan_.function != nullptr ||
                   std::ranges::all_of(values,
                                       [](const std::string& value) {
                                         return value.find_first_not_of("0123456789") ==
                                                std::string::npos;
                                       })
               ? values
               : std::vector<std::string>{};
  }

  void declare_arguments() {
    if (plan_.members.empty()) return;
    arguments_ = claim("args");
    declarations_.emplace_back("struct {");
    for (const Member& member : plan_.members)
      declarations_.push_back(text("\t{};", declaration(member.type.spelling, member.name)));
    declarations_.push_back(text("}} {}{};", arguments_,
                                 plan_.function == nullptr ? ""
                                 : !syntax_.is_c           ? " = {}"
                                 : plan_.members.front().type.kind == ValueType::Kind::record
                                     ? ""
                                     : " = {0}"));
  }

  void name_block() {
    block_variable_ = claim("block");
    for (int i = 0; i < 3; ++i) block_.push_back(text("{}[{}]", block_variable_, i));
  }

  /// Adds to the helper's parameters or arguments, on a line of their own if its list has several.
  void extend_list(const Loan& loan, const std::string& block, const std::string& shared) {
    std::size_t end = 0;
    const Range last = arguments_after(loan.name, end).back();
    const std::string more = loan.has_shared_size ? text("{}, {}", block, shared) : block;
    const bool is_wrapped = source_.line_start(last.begin) > loan.name->range.begin;
    edits_.replace(
        {last.end, last.end},
        "," + (is_wrapped ? source_.newline + source_.indent_at(last.begin) : " ") + more);
  }

  void borrow_shape() {
    name_block();
    if (plan_.borrowed.front().has_shared_size) shared_ = claim("shared");
    for (const Loan& loan : plan_.borrowed)
      extend_list(loan, "const unsigned int *" + block_variable_, "unsigned int " + shared_);
  }

  void declare_shape() {
    block_ = fixed_arguments(Verb::set_block);
    if (block_.empty()) {
      name_block();
      declarations_.push_back(text("unsigned int {}[3] = {{1, 1, 1}};", block_variable_));
    }
    if (const auto fixed = fixed_arguments(Verb::set_shared); !fixed.empty()) {
      shared_ = fixed.front();
    } else if (std::ranges::count(plan_.calls, Verb::set_shared, &Call::verb) != 0) {
      shared_ = shared_variable_ = claim("shared");
      declarations_.push_back(text("unsigned int {} = 0;", shared_));
    }
  }

  [[nodiscard]] std::vector<std::string> assignments_for(const Call& call) const {
    std::vector<std::string> all;
    if (call.sets_parameter()) {
      const auto& [member, value] = plan_.assignments.at(&call);
      if (!value.empty()) all.push_back(text("{}.{} = {}", arguments_, member->name, value));
    }
    for (std::size_t i = 0; i < 3 && call.verb == Verb::set_block && !block_variable_.empty(); ++i)
      all.push_back(text("{} = {}", block_[i], written(call, i + 1)));
    if (call.verb == Verb::set_shared && !shared_variable_.empty())
      all.push_back(text("{} = {}", shared_, written(call, 1)));
    return all;
  }

  /// Declares an array of pointers, unless there is one of the same.
  std::string array_of(const std::vector<std::string>& items, std::string_view ending) {
    std::string& name = arrays_[items];
    if (!name.empty()) return name;
    name = claim(ending);
    if (dialect_.is_c89 && plan_.function != nullptr) {
      declarations_.push_back(text("void *{}[{}];", name, items.size()));
      for (std::size_t i = 0; i < items.size(); ++i)
        statements_.push_back(text("{}[{}] = {};", name, i, items[i]));
      return name;
    }
    std::string line = text("void *{}[] = {{", name);
    const std::size_t start = line.size() + (plan_.function == nullptr ? 7 : 0);
    for (const std::string& item : items) {
      if (&item != items.data() && line.size() + item.size() > widest_line - 10)
        declarations_.push_back(std::exchange(line, std::string(start - 1, ' ')));
      line +=
          text("{}{}{}", line.ends_with('{') ? "" : " ", item, &item == &items.back() ? "};" : ",");
    }
    declarations_.push_back(line);
    return name;
  }

  /// On one line if that fits, and otherwise with a line for each group of arguments.
  [[nodiscard]] std::string call_text(const Call& call, const std::string& callee,
                                      const std::vector<std::string>& groups) const {
    const std::string indent = source_.indent_at(call.range.begin);
    const std::size_t column = call.range.begin - source_.line_start(call.range.begin);
    const std::string whole = text("{}({})", callee, join(groups, ", "));
    const std::string deeper =
        indent +
        std::string(callee.size() > 20 ? 4 : column - indent.size() + callee.size() + 1, ' ');
    return column + whole.size() <= widest_line
               ? whole
               : text("{}({}{})", callee, callee.size() > 20 ? source_.newline + deeper : "",
                      join(groups, "," + source_.newline + deeper));
  }

  std::string plain_call(const PlannedLaunch& launch) {
    const Call& call = *launch.call;
    std::string values = "NULL, NULL";
    if (launch.is_packed) {
      std::string& size = sizes_[launch.size];
      if (size.empty())
        declarations_.push_back(text("size_t {} = {};", size = claim("size"), launch.size));
      values =
          "NULL, " + array_of({"CU_LAUNCH_PARAM_BUFFER_POINTER", "&" + arguments_,
                               "CU_LAUNCH_PARAM_BUFFER_SIZE", "&" + size, "CU_LAUNCH_PARAM_END"},
                              "packed");
    } else if (!launch.members.empty()) {
      std::vector<std::string> addresses;
      addresses.reserve(launch.members.size());
      for (const Member* member : launch.members)
        addresses.push_back(text("&{}.{}", arguments_, member->name));
      values = array_of(addresses, "params") + ", NULL";
    }
    const std::string grid =
        call.written.size() == 1 ? "1, 1" : text("{}, {}", written(call, 1), written(call, 2));
    return call_text(call, "cuLaunchKernel",
                     {text("{}, {}, 1", written(call, 0), grid), join(block_, ", "),
                      text("{}, {}, {}", shared_,
                           call.written.size() == 4 ? written(call, 3) : "NULL", values)});
  }

  [[nodiscard]] std::string typed_call(const PlannedLaunch& launch) const {
    const Call& call = *launch.call;
    std::vector<std::string> types;
    std::vector<std::string> values;
    for (const Member* member : launch.members) {
      types.push_back(parameter_type(
          *member, launch.kernel ? &launch.kernel->parameters[types.size()] : nullptr));
      const std::string value = text("{}.{}", arguments_, member->name);
      const bool is_pointer = member->type.kind == ValueType::Kind::pointer;
      values.push_back(
          types.back() != "void*" && !is_pointer
              ? value
              : text("gantry::device_ptr<void>({}{})", is_pointer ? "(CUdeviceptr)" : "", value));
    }
    // Whatever the legacy call took, it converted; a Dim3 would throw for some of that.
    const auto size = [&](std::size_t index) {
      if (call.written.size() == 1) return std::string{"1"};
      return is_literal(call.argument(index)) && call.argument(index).constant() > 0
                 ? written(call, index)
                 : text("(unsigned)({})", written(call, index));
    };
    std::vector<std::string> groups{
        text("{}, {}", written(call, 0), call.written.size() == 4 ? written(call, 3) : "nullptr"),
        text("{{.grid = {{{}, {}}}, .block = {{{}}}{}}}", size(1), size(2), join(block_, ", "),
             shared_ == "0" ? "" : ", .shared_bytes = " + shared_)};
    groups.insert(groups.end(), values.begin(), values.end());
    // The commas of a template and of braces would divide a macro's argument.
    const bool is_in_macro =
        call.nodes.front()->range.begin != spelled_range(*call.nodes.front()).begin ||
        call.nodes.front()->user().is_call();
    const std::string whole =
        call_text(call, text("gantry::try_launch<void({})>", join(types, ", ")), groups);
    return is_in_macro ? "(" + whole + ")" : whole;
  }

  [[nodiscard]] std::string lines_of(const std::vector<std::string>& lines,
                                     const std::string& indent, const std::string& step,
                                     bool is_static) const {
    std::string all;
    for (const std::string& line : lines) {
      const bool starts = line[0] != '\t' && line[0] != ' ' && line[0] != '}';
      all +=
          text("{}{}{}{}{}", indent, is_static && starts ? "static " : "",
               line[0] == '\t' ? step : "", line.substr(line[0] == '\t' ? 1 : 0), source_.newline);
    }
    return all;
  }

  void insert_declarations() {
    if (declarations_.empty()) return;
    const Node& body = *plan_.calls.front()->function->children.back();
    const std::string indent = source_.indent_at(body.children.front()->range.begin);
    const std::string outer = source_.indent_at(body.range.end - 1);
    const std::string step = indent.size() > outer.size() ? indent.substr(outer.size()) : "    ";
    if (plan_.function == nullptr) {
      // Just after the last declaration that they may need, which keeps comments with what they
      // describe.
      const auto next = std::ranges::find_if(
          syntax_.top_level, [&](const Node* top) { return top->range.end > body.range.begin; });
      const Token* last = source_.token_from((*next)->range.begin) - 1;
      while (last != source_.tokens.data() && !last->in_directive && last->text != ";" &&
             last->text != "}")
        --last;
      const std::size_t at = source_.break_after(last->range.end);
      return edits_.replace({at, at}, source_.newline + lines_of(declarations_, "", step, true));
    }
    const std::size_t after_brace = body.range.begin + 1;
    const std::size_t at = source_.break_after(after_brace);
    const bool shares_line = at == after_brace;
    edits_.replace({at, at}, (shares_line ? source_.newline : "") +
                                 lines_of(declarations_, indent, step, false));
    if (statements_.empty()) return;
    const auto first = std::ranges::find_if(
        body.children, [](const Node* part) { return !part->is(CXCursor_DeclStmt); });
    const std::size_t start =
        first == body.children.begin() ? at : source_.break_after(first[-1]->range.end);
    edits_.replace({start, start}, lines_of(statements_, indent, step, false));
  }

  const Plan& plan_;
  const Syntax& syntax_;
  const Source& source_;
  Dialect dialect_;
  std::set<std::string>& taken_;
  Edits& edits_;
  std::string stem_ = "kernel";
  std::string arguments_;
  std::string block_variable_;
  std::string shared_variable_;
  std::vector<std::string> block_;
  std::string shared_ = "0";
  std::map<std::vector<std::string>, std::string> arrays_;
  std::map<std::int64_t, std::string> sizes_;
  std::vector<std::string> declarations_;  ///< lines; a tab stands for one step of indentation
  std::vector<std::string> statements_;    ///< which C89 wants after all declarations
};

/// After the last `#include` that every configuration has, before any declaration.
void include_header(const Syntax& syntax, Edits& edits) {
  const Source& source = syntax.source;
  if (source.bytes.find("<gantry/try_launch.hpp>") != std::string::npos) return;
  std::size_t at = source.bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  for (const Token* token = source.tokens.data(); token->in_directive || token->is_skipped;
       ++token) {
    if (token->text != "include" || token->branch != 0) continue;
    while (!token[1].text.empty() && source.break_after(token->range.end) == token->range.end)
      ++token;
    at = source.break_after(token->range.end);
  }
  edits.replace({at, at}, "#include <gantry/try_launch.hpp>" + source.newline);
}

}  // namespace

Edits rewrite(const std::list<Plan>& plans, const std::list<Call>& calls, const Syntax& syntax,
              Dialect dialect) {
  Edits edits{syntax.source};
  if (dialect.is_typed && !plans.empty()) include_header(syntax, edits);
  std::set<std::string> in_file = syntax.global_names;
  for (const Token& token : syntax.source.tokens) in_file.emplace(token.text);

  // The file's own variables are named first, so that no function's can hide them.
  std::map<const Node*, std::set<std::string>> in_function;
  std::vector<const Call*> ported;
  for (const bool is_local : {false, true}) {
    for (const Plan& plan : plans) {
      if ((plan.function != nullptr) != is_local) continue;
      PlanWriter{plan, syntax, dialect,
                 is_local ? in_function.try_emplace(plan.function, in_file).first->second : in_file,
                 edits}
          .write();
      ported.insert(ported.end(), plan.calls.begin(), plan.calls.end());
    }
  }
  remove_leftovers(ported, calls, syntax, edits);
  return edits;
}

}  // namespace gantry::port
