#pragma once

#include "calls.hpp"

// Which variables can be followed as offsets.
namespace gantry::port {

/// The loops `for (i = ...` of a function. In each, `i` is a counter that owes nothing to what it
/// was.
class CountedLoops {
 public:
  CountedLoops(const Node& function, const Source& source);

  [[nodiscard]] bool hold(const std::string& entity, std::size_t offset) const;

 private:
  std::multimap<std::string, Range> loops_;
};

/// The local integers of a function that only its own plain statements read and write, but in the
/// loops that they count.
std::set<std::string> plain_integers(const Node& function, const Syntax& syntax,
                                     const std::list<Call>& calls, const CountedLoops& loops);

/// Whether what a call names has no declaration, so that it may be a macro.
bool is_undeclared(const Node& call);

/// Whether it is `ALIGN_UP(offset, n)` or its like, with its header missing.
bool is_undeclared_alignment(const Node& node);

}  // namespace gantry::port
