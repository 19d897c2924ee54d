#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include <gantry/image/contents.hpp>

#include "image/ptx_lexer.hpp"

namespace gantry::detail {

struct PtxType {
  DeclaredKind kind;
  std::size_t size;
};

/// What a directive such as ".u32" means, if it is a type.
std::optional<PtxType> ptx_type(std::string_view directive);

/// Takes an integer literal of at most `largest`. `what` names it in errors.
std::size_t take_integer(PtxLexer& lexer, std::string_view what, std::size_t largest);

/// Takes the attributes and the type that follow a state space. Several names may share them.
ParameterInfo take_declared_type(PtxLexer& lexer);

/// Takes a name, its dimensions and its initialiser. An array that nothing gives a size has size 0.
ParameterInfo take_declarator(PtxLexer& lexer, ParameterInfo type,
                              std::string_view* initialiser = nullptr);

}  // namespace gantry::detail
