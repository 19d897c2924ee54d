// Offsets are constants, or come from one local variable that runs along with the setters.

#include <algorithm>
#include <bit>

#include "sites.hpp"

namespace gantry::port {
namespace {

using Number = std::optional<std::size_t>;

/// Whether a statement rounds a number up, by its look or that of what it calls.
bool looks_like_alignment(const HostFile& file, Tokens statement) {
  const auto rounds = [](Tokens code) { return mentions(code, {"&", "%", "/"}); };
  for (const Token& token : statement) {
    if (std::ranges::any_of(file.definitions.named(token.text), rounds, &Definition::body))
      return true;
    if (token.text.find("lign") != std::string_view::npos ||
        token.text.find("LIGN") != std::string_view::npos)
      return true;
  }
  return rounds(statement) && mentions(statement, {"="});
}

/// Goes once through the setters and the statements that move the offset, in the order of the text.
/// A setter that may not run counts only if the offset moves past it whenever it does.
class LayoutReader {
 public:
  LayoutReader(const HostFile& file, const Site& site) : file_(file), site_(site) {}

  Layout read() {
    std::map<const Token*, const Setter*> steps;  // null where the offset moves
    for (const Setter& setter : site_.setters) {
      if (setter.call->kind > CallKind::set_size) continue;
      steps[&setter.call->name()] = &setter;
      const Tokens offset = setter.call->arguments[1];
      if (offset_ == nullptr && !file_.semantics.constant(offset)) find_moves(offset[0], steps);
    }
    for (const auto& [token, setter] : steps) {
      if (setter != nullptr) {
        read_setter(*setter);
      } else if (!read_move(*token)) {
        return {};
      }
    }
    std::ranges::sort(layout_.pieces, {}, &Layout::Piece::bytes);
    const bool has_every_byte = (~layout_.always_set << (largest_parameters - layout_.size)).none();
    layout_.has_gaps = !has_size_ || !has_every_byte;
    layout_.is_exact = layout_.is_exact && has_size_ && !has_stray_setter_;
    return layout_;
  }

 private:
  /// Adds each statement that changes the variable, from the last that gives it a constant.
  void find_moves(const Token& first_use, std::map<const Token*, const Setter*>& steps) {
    const Variable* variable = file_.semantics.variable(first_use);
    if (variable == nullptr || !variable->is_plain || !variable->is_scalar) return;
    const auto earlier = std::views::reverse(file_.source.occurrences(
        first_use.text, {file_.source.token_from(variable->declared_at), &first_use}));
    const auto start = std::ranges::find_if(earlier, [&](const Token* use) {
      return use[1].is("=") && file_.semantics.variable(*use) == variable &&
             file_.semantics.constant(operand_at(use + 2));
    });
    if (start == earlier.end()) return;
    const Statement& reset = file_.statement_of(**start);
    if (reset.kind != Statement::Kind::simple || (*start)->outer != reset.tokens[0].outer ||
        !site_.always_runs(file_, reset))
      return;
    offset_ = variable;
    start_ = *start;
    for (const Token* use : file_.uses_of(*variable, {start_, end_of(site_.code_after(reset))})) {
      if (file_.semantics.is_written(variable->name, use->range) ||
          may_write_unseen(file_, variable->name, *use))
        steps.emplace(use, nullptr);
    }
  }

  /// The value of a constant, or of the offset with constants added.
  Number value_of(Tokens sum) {
    if (sum.empty()) return std::nullopt;
    if (file_.varies(sum)) layout_.is_fixed = false;
    const bool is_relative = offset_ != nullptr && sum[0].is(offset_->name);
    if (!is_relative) return layout_.is_exact ? file_.semantics.constant(sum) : std::nullopt;
    const std::vector<Tokens> terms = split(sum, "+");
    Number total = terms[0].size() == 1 ? Number{position_} : std::nullopt;
    for (const Tokens term : std::span{terms}.subspan(1)) {
      // A macro may be only part of a term, or several.
      const Number value = term.empty() || file_.definitions.has_macro(term[0].text)
                               ? std::nullopt
                               : file_.semantics.constant(term);
      total = total && value ? Number{*total + *value} : std::nullopt;
    }
    return total;
  }

  void read_setter(const Setter& setter) {
    const Call& call = *setter.call;
    const Number offset = value_of(call.arguments[1]);
    if (call.kind == CallKind::set_size) {
      has_size_ = offset && *offset <= largest_parameters;
      layout_.size = has_size_ ? *offset : 0;
      return;
    }
    const Number size =
        call.kind == CallKind::set_bytes ? file_.semantics.constant(call.arguments[3]) : 4;
    layout_.is_fixed = layout_.is_fixed && setter.always_runs && offset && size;
    has_stray_setter_ = has_stray_setter_ || !offset || !size;
    if (!offset) return;
    // A size that is not known stands as one byte.
    last_ = {{*offset, *offset + size.value_or(1)}, &setter};
    mark(layout_.ever_set, last_.bytes);
    if (setter.always_runs && size) keep(last_);
  }

  /// Returns false for a statement that cannot be followed.
  bool read_move(const Token& use) {
    const Statement& statement = file_.statement_of(use);
    if (statement.end_of_loops(start_) > &site_.launches.front()->name()) return false;
    const Token& operation = (&use)[1];
    const Tokens operand = operand_at(&operation + 1);
    const bool always_runs = site_.always_runs(file_, statement);
    if (operation.is("+=")) {
      const Number step = file_.semantics.constant(operand);
      if (!step || !always_runs) return pass_last_setter(statement, step);
      position_ += *step;
      return true;
    }
    if (!always_runs) {
      layout_.is_fixed = layout_.is_exact = false;
    } else if (const Number next = value_of(operand); next && operation.is("=")) {
      position_ = *next;
      return true;
    }
    return round_up(use, statement);
  }

  /// For a step that may not run, or whose length is not known.
  bool pass_last_setter(const Statement& statement, Number step) {
    if (last_.setter == nullptr || position_ != last_.bytes.begin) return false;
    const Statement& setter = last_.setter->statement();
    const bool is_together = statement.is_in_block() && statement.parent == setter.parent &&
                             statement.tokens[0].branch == setter.tokens[0].branch;
    if (!is_together || (step && position_ + *step != last_.bytes.end)) return false;
    layout_.is_fixed = layout_.is_exact = false;
    keep(last_);
    position_ = last_.bytes.end;
    return true;
  }

  /// For `ALIGN_UP(offset, 8)`, `offset = align(offset + 4, 8)` or `offset = (offset + 7) & ~7`.
  bool round_up(const Token& use, const Statement& statement) {
    if (!use.is(offset_->name) || !looks_like_alignment(file_, statement.tokens)) return false;
    const Token* callee = (&use)[1].is("=") ? &use + 2 : statement.tokens.data();
    const std::vector<Tokens> arguments =
        callee->is_word() && callee[1].is("(") ? split(inside(callee[1])) : std::vector<Tokens>{};
    const Number from = arguments.size() == 2 ? value_of(arguments[0]) : Number{position_};
    const std::size_t unit =
        arguments.size() == 2 ? file_.semantics.constant(arguments[1]).value_or(0) : 0;
    if (!from || (*from != position_ && !site_.always_runs(file_, statement))) return false;
    layout_.is_exact = layout_.is_exact && std::has_single_bit(unit);
    position_ = layout_.is_exact ? (*from + unit - 1) / unit * unit : *from;
    mark(layout_.always_set, {*from, position_});
    mark(layout_.ever_set, {*from, position_});
    return true;
  }

  void keep(const Layout::Piece& piece) {
    layout_.pieces.push_back(piece);
    mark(layout_.always_set, piece.bytes);
  }

  static void mark(std::bitset<largest_parameters>& set, Range bytes) {
    for (std::size_t at = bytes.begin; at < std::min(bytes.end, set.size()); ++at) set[at] = true;
  }

  const HostFile& file_;
  const Site& site_;
  const Variable* offset_ = nullptr;
  const Token* start_ = nullptr;  ///< where it is given its first value
  std::size_t position_ = 0;
  Layout::Piece last_ = {};
  Layout layout_{.is_fixed = true, .is_exact = true};
  bool has_size_ = false;
  bool has_stray_setter_ = false;  ///< one whose bytes are not known
};

}  // namespace

Layout layout_of(const HostFile& file, const Site& site) {
  Layout layout = LayoutReader{file, site}.read();
  if (whole_buffer_of(file, site) != nullptr) layout.has_gaps = false;
  return layout;
}

const Setter* whole_buffer_of(const HostFile& file, const Site& site) {
  const Setter* bytes = site.setter_of(CallKind::set_bytes);
  const Setter* size = site.setter_of(CallKind::set_size);
  const auto sets_parameter = [](const Call* call) { return call->sets_parameter(); };
  if (bytes == nullptr || size == nullptr || std::ranges::count_if(site.calls, sets_parameter) != 1)
    return nullptr;
  const std::vector<Tokens>& arguments = bytes->call->arguments;
  const Statement& first = std::min(bytes, size)->statement();
  const bool is_whole =
      bytes->always_runs && file.source.text(arguments[1]) == "0" &&
      are_alike(arguments[3], size->call->arguments[1]) && is_pure(file, arguments[3]) &&
      !may_change(file, arguments[3],
                  {end_of(first.tokens), std::max(bytes, size)->statement().tokens.data()},
                  site.handlers);
  return is_whole ? bytes : nullptr;
}

}  // namespace gantry::port
