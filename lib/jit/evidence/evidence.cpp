#include "jit/evidence/evidence.hpp"

#include <algorithm>
#include <map>
#include <span>

#include <gantry/image/contents.hpp>

#include "check/symbols/names.hpp"
#include "detail/cxx_lexer.hpp"
#include "detail/format.hpp"
#include "image/linkage.hpp"
#include "image/source_notes.hpp"
#include "jit/evidence/probe.hpp"

namespace gantry::detail {
namespace {

bool is_too_old_for_probes(const std::string& flag) {
  return flag.ends_with("c++03") || flag.ends_with("c++11") || flag.ends_with("c++14");
}

std::string qualified_name(const CandidateNames::Entity& entity) {
  std::string name;
  for (const std::string_view scope : entity.namespaces) {
    if (!scope.empty()) name += str_format("{}::", scope);
  }
  return name += entity.name;
}

bool can_be_written(const SourceName& name) {
  const std::string declaration = name.declaration();
  // These words stand for the operators in a template's expressions.
  for (const char* word : {"ge(", "le(", "gt(", "lt(", "shl(", "shr("}) {
    if (declaration.find(str_format(" {}", word)) != std::string::npos ||
        declaration.find(str_format("){}", word)) != std::string::npos)
      return false;
  }
  return declaration.find_first_of("{$.\\") == std::string::npos && !name.name.starts_with("_Z") &&
         name.name.find(")::") == std::string::npos;
}

/// The definitions in the text that may be a kernel's.
std::vector<const CandidateNames::Kernel*> definitions_of(const KernelInfo& kernel,
                                                          const CandidateNames& candidates) {
  const std::string name = source_name(kernel.name).name;
  const bool is_mangled = kernel.name != name;
  std::vector<const CandidateNames::Kernel*> found;
  for (auto [at, end] = candidates.kernels.equal_range(unqualified(name)); at != end; ++at) {
    const CandidateNames::Kernel& definition = at->second;
    if (definition.parameters.size() == kernel.parameters.size() &&
        (is_mangled || !definition.is_template))
      found.push_back(&definition);
  }
  if (!is_mangled && std::ranges::any_of(found, &CandidateNames::Kernel::is_extern))
    std::erase_if(found,
                  [](const CandidateNames::Kernel* definition) { return !definition->is_extern; });
  return found;
}

/// The kernels and variables of a result, and what has been learnt of them.
class SymbolDescriber {
 public:
  explicit SymbolDescriber(const Outcome& outcome)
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

  void learn(const CandidateNames::Entity& entity, const std::optional<std::string>& types) {
    const std::string name = qualified_name(entity);
    if (all_.count(name) == 1) return learn(all_.find(name)->second.symbol, types);
    // The symbol of an extern "C" kernel has no namespace in it.
    const auto bare = all_.find(std::string(entity.name));
    const bool is_c =
        !all_.contains(name) && bare != all_.end() && bare->second.symbol == entity.name;
    if (is_c && !described_.contains(bare->first)) learn(entity.name, types);
  }

  /// Asks about those that are left, and returns their symbols.
  std::vector<std::string_view> probe_remaining(Probe& probe) const {
    std::vector<std::string_view> symbols;
    for (const auto& [name, subject] : all_) {
      if (!subject.is_wanted || !can_be_written(subject.name) ||
          described_.contains(std::string(subject.symbol)))
        continue;
      symbols.push_back(subject.symbol);
      if (subject.name.parameters) {
        probe.ask(str_format("static_cast<void (*){}>(&::{})",
                             subject.name.declaration().substr(name.size()), name));
      } else if (is_identifier(name)) {
        probe.ask(CandidateNames::Entity{{}, name});
      } else {
        probe.ask("&::" + name);
      }
    }
    return symbols;
  }

  /// Names the parameters of each kernel whose definitions in the text leave no doubt of them.
  void name_parameters(const CandidateNames& candidates) {
    for (const KernelInfo& kernel : image_.entry().kernels) {
      std::set<std::vector<std::string_view>> name_lists;
      for (const CandidateNames::Kernel* definition : definitions_of(kernel, candidates)) {
        std::vector<std::string_view> names;
        std::ranges::transform(definition->parameters, std::back_inserter(names), parameter_name);
        name_lists.insert(std::move(names));
      }
      if (name_lists.size() == 1 && !kernel.parameters.empty())
        notes.name_parameters(kernel.name, *name_lists.begin());
    }
  }

  /// The `extern "C"` kernels that are not described, as one with an overload is not.
  [[nodiscard]] std::vector<const KernelInfo*> unmangled_rest() const {
    std::vector<const KernelInfo*> kernels;
    for (const KernelInfo& kernel : image_.entry().kernels) {
      if (!kernel.parameters.empty() && !kernel.name.starts_with("_Z") &&
          !is_described(kernel.name))
        kernels.push_back(&kernel);
    }
    return kernels;
  }

  [[nodiscard]] bool is_described(std::string_view symbol) const {
    return described_.contains(std::string(symbol));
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

CandidateNames candidates_from(const HeaderSearch& headers) {
  CandidateNames candidates;
  for (const HeaderSearch::Text& text : headers.texts()) candidates.add(text.scan);
  // Those outside any namespace first: they have the better claim to a symbol that shows none.
  std::ranges::sort(candidates.entities);
  return candidates;
}

std::string address_of(const std::string& name) {
  return name.starts_with('&') ? name : "&" + name;
}

/// Learns of the instantiations, the guessed entities and whatever is wanted, in one call that
/// makes no code. Returns false, having learnt nothing, if that fails.
bool describe_kernels(const Invocation& invocation, const CandidateNames& candidates,
                      const Invoker& compiler, SymbolDescriber& subjects) {
  const std::vector<std::string>& asked = invocation.expressions;
  Probe probe{candidates.fields};
  for (const std::string& name : asked) probe.ask(address_of(name));
  for (const CandidateNames::Entity& entity : candidates.entities) probe.ask(entity);
  const std::vector<std::string_view> rest = subjects.probe_remaining(probe);
  if (probe.empty()) return true;
  const Outcome outcome = compiler(with_probe(invocation, probe));
  if (!outcome.ok) return false;
  const auto answers = probe.answers(outcome);
  auto answer = answers.begin();
  for (std::size_t i = 0; i < asked.size(); ++i) {
    subjects.notes.name(asked[i], outcome.symbols[i]);
    subjects.learn(outcome.symbols[i], *answer++);
  }
  for (const CandidateNames::Entity& entity : candidates.entities)
    subjects.learn(entity, *answer++);
  for (const std::string_view symbol : rest) subjects.learn(symbol, *answer++);
  return true;
}

/// The address of an overloaded name has no type, so each such kernel is picked out by the
/// parameters that it has in the text.
void describe_overloaded(const Invocation& invocation, const CandidateNames& candidates,
                         const Invoker& compiler, SymbolDescriber& subjects) {
  Probe probe{candidates.fields};
  std::vector<std::string_view> asked;
  for (const KernelInfo* kernel : subjects.unmangled_rest()) {
    const auto definitions = definitions_of(*kernel, candidates);
    if (definitions.size() != 1) continue;
    std::vector<std::string> parameters;
    for (const auto tokens : definitions.front()->parameters) {
      std::string& parameter = parameters.emplace_back();
      for (const std::string_view token :
           std::span{tokens.begin(), std::ranges::find(tokens, "=")}) {
        if (token != "__grid_constant__") parameter += str_format("{} ", token);
      }
    }
    probe.ask_overload(kernel->name, str_format("({})", join(parameters, ", ")));
    asked.push_back(kernel->name);
  }
  if (probe.empty()) return;
  const Outcome outcome = compiler(with_probe(invocation, probe));
  if (!outcome.ok) return;
  const auto answers = probe.answers(outcome);
  for (std::size_t i = 0; i < asked.size(); ++i) subjects.learn(asked[i], answers[i]);
}

/// One name that cannot be written, such as a private member's, fails a whole probe. So after a
/// failure the symbols are asked about in halves.
void describe_linkage(const Invocation& invocation, std::span<const LinkSymbol> symbols,
                      const CandidateNames& candidates, const Invoker& compiler,
                      SymbolDescriber& subjects, int& calls_left) {
  if (symbols.empty() || calls_left-- <= 0) return;
  Probe probe{candidates.fields, true};
  std::vector<std::string_view> subject_of_question;
  for (const LinkSymbol& symbol : symbols) {
    const SourceName name = source_name(symbol.name);
    if (name.parameters) {
      probe.ask_overload(name.name, name.declaration().substr(name.name.size()));
    } else if (!is_identifier(name.name)) {
      probe.ask("&::" + name.name);
    } else {
      // The symbol of an extern "C" name does not say which namespace it is in.
      probe.ask(CandidateNames::Entity{{}, symbol.name});
      for (const CandidateNames::Entity& function : candidates.device_functions) {
        if (function.name != symbol.name || function.namespaces.empty()) continue;
        probe.ask(function);
        subject_of_question.push_back(symbol.name);
      }
    }
    subject_of_question.push_back(symbol.name);
  }
  const Outcome outcome = compiler(with_probe(invocation, probe));
  if (outcome.ok) {
    const auto answers = probe.answers(outcome);
    for (std::size_t i = 0; i < answers.size(); ++i)
      subjects.learn(subject_of_question[i], answers[i]);
  } else if (symbols.size() > 1) {
    const std::size_t half = symbols.size() / 2;
    describe_linkage(invocation, symbols.first(half), candidates, compiler, subjects, calls_left);
    describe_linkage(invocation, symbols.subspan(half), candidates, compiler, subjects, calls_left);
  }
}

}  // namespace

Outcome compile_then_describe(const Invocation& invocation, const HeaderSearch& headers,
                              const Invoker& compiler, bool is_relocatable) {
  Outcome outcome = compiler(invocation);
  if (!outcome.ok) return outcome;
  Invocation question = invocation;
  question.format = Format::ptx;
  question.wants_code = false;
  SymbolDescriber subjects{outcome};
  const CandidateNames candidates = candidates_from(headers);
  const bool can_probe = std::ranges::none_of(invocation.flags, is_too_old_for_probes);
  const bool is_described =
      can_probe && (describe_kernels(question, candidates, compiler, subjects) ||
                    describe_kernels(question, {.fields = candidates.fields}, compiler, subjects));
  if (!is_described && !question.expressions.empty()) {
    const Outcome named = compiler(question);
    for (std::size_t i = 0; i < named.symbols.size(); ++i)
      subjects.notes.name(question.expressions[i], named.symbols[i]);
  }
  if (can_probe) describe_overloaded(question, candidates, compiler, subjects);
  subjects.name_parameters(candidates);
  if (can_probe && is_relocatable) {
    std::vector<LinkSymbol> symbols = link_symbols(outcome.code, invocation.format);
    std::erase_if(symbols, [&](const LinkSymbol& symbol) {
      return symbol.is_weak || symbol.is_kernel || symbol.name.starts_with("__") ||
             subjects.is_described(symbol.name) || !can_be_written(source_name(symbol.name));
    });
    int calls_left = 16;
    describe_linkage(question, symbols, candidates, compiler, subjects, calls_left);
  }
  subjects.notes.append_to(outcome.code);
  return outcome;
}

Outcome compile_with_evidence(const Invocation& invocation, const HeaderSearch& headers,
                              const Invoker& compiler) {
  const CandidateNames candidates = candidates_from(headers);
  const std::vector<std::string>& asked = invocation.expressions;
  Probe probe{candidates.fields};
  for (const std::string& name : asked) probe.ask(address_of(name));
  for (const CandidateNames::Entity& entity : candidates.entities) probe.ask(entity);

  const bool can_probe = std::ranges::none_of(invocation.flags, is_too_old_for_probes);
  bool probed = can_probe && !probe.empty();
  Outcome outcome = compiler(probed ? with_probe(invocation, probe) : invocation);
  const Outcome first = outcome;
  // The log and the verdict must be those of the source alone.
  if (probed && Probe::is_named_in(outcome.log)) outcome = compiler(invocation);
  if (!outcome.ok) return outcome;
  probed = probed && first.ok;

  SymbolDescriber subjects{outcome};
  const auto answers =
      probed ? probe.answers(first)
             : std::vector<std::optional<std::string>>(asked.size() + candidates.entities.size());
  for (std::size_t i = 0; i < asked.size(); ++i) {
    subjects.notes.name(asked[i], outcome.symbols[i]);
    subjects.learn(outcome.symbols[i], answers[i]);
  }
  for (std::size_t i = 0; i < candidates.entities.size(); ++i)
    subjects.learn(candidates.entities[i], answers[asked.size() + i]);

  Probe second{candidates.fields};
  const std::vector<std::string_view> rest = subjects.probe_remaining(second);
  if (const Outcome again =
          can_probe && !rest.empty() ? compiler(with_probe(invocation, second)) : Outcome{};
      again.ok) {
    const auto more = second.answers(again);
    for (std::size_t i = 0; i < rest.size(); ++i) subjects.learn(rest[i], more[i]);
  }
  if (can_probe) describe_overloaded(invocation, candidates, compiler, subjects);
  subjects.name_parameters(candidates);
  subjects.notes.append_to(outcome.code);
  return outcome;
}

}  // namespace gantry::detail
