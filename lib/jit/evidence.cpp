#include "jit/evidence.hpp"

#include <algorithm>
#include <map>

#include <gantry/image/contents.hpp>

#include "check/names.hpp"
#include "detail/format.hpp"
#include "image/source_notes.hpp"
#include "jit/probe.hpp"

namespace gantry::detail {
namespace {

bool is_too_old_for_probes(const std::string& flag) {
  return flag.ends_with("c++03") || flag.ends_with("c++11") || flag.ends_with("c++14");
}

std::string qualified_name(const Guesses::Entity& entity) {
  std::string name;
  for (const std::string_view scope : entity.namespaces) {
    if (!scope.empty()) name += text("{}::", scope);
  }
  return name += entity.name;
}

/// The kernels and variables of a result, and what has been learnt of them.
class Subjects {
 public:
  explicit Subjects(const Outcome& outcome)
      : image_(Image::from_memory(outcome.code, "the compiler's output", {})) {
    for (const KernelInfo& kernel : image_.entry().kernels) {
      const SourceName name = source_name(kernel.name);
      // A mangled name tells all about built-in types.
      const bool is_plain =
          kernel.parameters.empty() ||
          (name.parameters && std::ranges::none_of(*name.parameters, [](const SpelledType& type) {
             return type.kind == Kind::opaque;
           }));
      all_.emplace(name.name, Subject{kernel.name, name, !is_plain});
    }
    for (const VariableInfo& variable : image_.entry().variables) {
      const SourceName name = source_name(variable.name);
      // Libraries define many globals that no host uses, so only constants are worth a second call.
      all_.emplace(name.name, Subject{variable.name, name, variable.space == Space::constant});
    }
  }

  void learn(std::string_view symbol, const std::optional<std::string>& types) {
    if (types && described_.emplace(symbol).second) notes.declare(symbol, *types);
  }

  void learn(const Guesses::Entity& entity, const std::optional<std::string>& types) {
    const std::string name = qualified_name(entity);
    if (all_.count(name) == 1) return learn(all_.find(name)->second.symbol, types);
    // The symbol of an extern "C" kernel has no namespace in it.
    const auto bare = all_.find(std::string(entity.name));
    const bool is_c =
        !all_.contains(name) && bare != all_.end() && bare->second.symbol == entity.name;
    if (is_c && !described_.contains(bare->first)) learn(entity.name, types);
  }

  /// Asks about those that are left, and returns their symbols.
  std::vector<std::string_view> ask_rest(Probe& probe) const {
    std::vector<std::string_view> symbols;
    for (const auto& [name, subject] : all_) {
      const bool can_be_written =
          subject.name.declaration().find_first_of("{$.\\") == std::string::npos &&
          !name.starts_with("_Z") && name.find(")::") == std::string::npos;
      if (!subject.is_wanted || !can_be_written || described_.contains(std::string(subject.symbol)))
        continue;
      symbols.push_back(subject.symbol);
      if (subject.name.parameters) {
        probe.ask(text("static_cast<void (*){}>(&::{})",
                       subject.name.declaration().substr(name.size()), name));
      } else if (is_identifier(name)) {
        probe.ask(Guesses::Entity{{}, name});
      } else {
        probe.ask("&::" + name);
      }
    }
    return symbols;
  }

  SourceNotesWriter notes;

 private:
  struct Subject {
    std::string_view symbol;
    SourceName name;
    bool is_wanted;
  };

  Image image_;
  std::multimap<std::string, Subject> all_;
  std::set<std::string> described_;
};

Invocation with_probe(Invocation invocation, const Probe& probe) {
  probe.attach(invocation);
  return invocation;
}

}  // namespace

Outcome compile_with_evidence(const Invocation& invocation, const HeaderSearch& headers,
                              const Compiler& compiler) {
  Guesses guesses;
  for (const HeaderSearch::Text& text : headers.texts()) guesses.add(text.scan);
  // Those outside any namespace first: they have the better claim to a symbol that shows none.
  std::ranges::sort(guesses.entities);
  const std::vector<std::string>& asked = invocation.expressions;
  Probe probe{guesses.fields};
  for (const std::string& name : asked) probe.ask(name.starts_with('&') ? name : "&" + name);
  for (const Guesses::Entity& entity : guesses.entities) probe.ask(entity);

  const bool can_probe = std::ranges::none_of(invocation.flags, is_too_old_for_probes);
  bool probed = can_probe && !probe.empty();
  Outcome outcome = compiler(probed ? with_probe(invocation, probe) : invocation);
  const Outcome first = outcome;
  // The log and the verdict must be those of the source alone.
  if (probed && Probe::is_named_in(outcome.log)) outcome = compiler(invocation);
  if (!outcome.ok) return outcome;
  probed = probed && first.ok;

  Subjects subjects{outcome};
  const auto answers =
      probed ? probe.answers(first)
             : std::vector<std::optional<std::string>>(asked.size() + guesses.entities.size());
  for (std::size_t i = 0; i < asked.size(); ++i) {
    subjects.notes.name(asked[i], outcome.symbols[i]);
    subjects.learn(outcome.symbols[i], answers[i]);
  }
  for (std::size_t i = 0; i < guesses.entities.size(); ++i)
    subjects.learn(guesses.entities[i], answers[asked.size() + i]);

  Probe second{guesses.fields};
  const std::vector<std::string_view> rest = subjects.ask_rest(second);
  if (const Outcome again =
          can_probe && !rest.empty() ? compiler(with_probe(invocation, second)) : Outcome{};
      again.ok) {
    const auto more = second.answers(again);
    for (std::size_t i = 0; i < rest.size(); ++i) subjects.learn(rest[i], more[i]);
  }
  subjects.notes.append_to(outcome.code);
  return outcome;
}

}  // namespace gantry::detail
