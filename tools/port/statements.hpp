#pragma once

#include "calls.hpp"
#include "edits.hpp"

// The statements around setters: their error handling, and the arithmetic for their offsets.
namespace gantry::port {

/// Whether a macro that makes some of a statement makes code outside it too.
bool shares_macro(const Node& statement);

/// A statement's text with its semicolon.
Range range_of_statement(const Node& statement, const Source& source);

/// The two statements before the one that a call is in, as far as its block has them.
std::vector<const Node*> statements_before(const Call& call);

/// Whether, in either order, each of the two calls is made exactly when the other is, with the same
/// `value`.
bool follows_directly(const Call& a, const Call& b, const Node& value, const Syntax& syntax);

/// Puts these assignments, which cannot fail, in the place of a setter and of what only checked it.
/// Where the code around it may do more, that stays, and sees `CUDA_SUCCESS`.
void replace_setter(const Call& call, const std::vector<std::string>& assignments,
                    const Syntax& syntax, Edits& edits);

/// Removes the variables that only the offsets and sizes of these calls used, and their arithmetic.
void remove_leftovers(const std::vector<const Call*>& ported, const std::list<Call>& all,
                      const Syntax& syntax, Edits& edits);

}  // namespace gantry::port
