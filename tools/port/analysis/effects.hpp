#pragma once

#include "analysis/syntax_tree.hpp"

// What code may change. Where there is any doubt, the answer is that it may.
namespace gantry::port {

/// Whether the node names a variable whole: it is not a field of some other object.
bool is_whole_variable(const Node& node);
/// Whether the object is a plain variable, or a part of one.
bool is_plain(const Node& object);

// These three speak of the node itself, and not of its children.
bool has_effect(const Node& node);
bool reads_memory(const Node& node);
bool writes_memory(const Node& node);

bool is_pure(const Node& expression);
/// Whether running `code` may give the expression another value, or its names another meaning.
/// With `is_pointer`, what the expression points to counts too.
bool may_change(const Node& expression, Nodes code, bool is_pointer = false);

/// The nodes that declare or assign variables of the statement's block, if nothing else in the
/// statement has an effect while the driver's calls succeed. The subtree of `except` is not read.
std::optional<std::vector<const Node*>> stores_of(const Node& statement,
                                                  const Node* except = nullptr);
/// The variable that a statement such as `offset += 4;` or `ALIGN_UP(offset, 8);` computes, if it
/// does nothing else; otherwise null.
const Variable* computed_by(const Node& statement);

}  // namespace gantry::port
