#pragma once

#include "host_file.hpp"

// What code may change. Where there is any doubt, the answer is that it may.
namespace gantry::port {

/// As `cuMemAlloc` is.
bool is_driver_name(const Token& token);

/// Whether the name is a keyword, or a function known to change none of the program's objects but
/// those whose address it is given.
bool is_harmless(const Token& name);

/// The local variable that a token names. One that the compiler has not seen is taken to name what
/// the last of its spelling did.
const Variable* variable_named(const HostFile& file, const Token& token);

/// Whether evaluating the expression changes nothing.
bool is_pure(const HostFile& file, Tokens expression);

/// Whether the statement only computes a local variable, as `offset += 4;` does.
bool is_arithmetic(const HostFile& file, const Statement& statement);

/// Whether running `code` may give the expression another value, or its names another meaning.
/// With `is_pointer`, what the expression points to counts too. What is in `unreached` never runs.
bool may_change(const HostFile& file, Tokens expression, Tokens code,
                std::span<const Tokens> unreached = {}, bool is_pointer = false);

/// The expression under its parentheses and casts; with a `size`, only those that keep its bits.
Tokens without_casts(const HostFile& file, Tokens expression, std::size_t size = 0);

}  // namespace gantry::port
