#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gantry/check/report.hpp>
#include <gantry/image/contents.hpp>

#include "abi/layout.hpp"
#include "check/cxx_text.hpp"
#include "image/ptx_body.hpp"

// What each kind of evidence says against one host type. An objection's reason continues the
// sentence "parameter 3 ...".

namespace gantry::detail {

struct Objection {
  Severity severity;
  std::string reason;
};

/// The kind that PTX declares for a scalar, of a parameter or a variable.
std::optional<Objection> object_to_kind(const Type& host, DeclaredKind kind, std::string_view type);

/// A PTX parameter of the right size.
std::optional<Objection> object_to_declaration(const Type& host, const Layout& layout,
                                               const ParameterInfo& declared);

/// One value that the body loads from the parameter.
std::optional<Objection> object_to_use(const Type& host, const Layout& layout,
                                       const ParameterUse& use, Abi abi);

/// The type in a mangled name, for a parameter of the right size.
std::optional<Objection> object_to_spelling(const Type& host, const SpelledType& spelled, Abi abi);

}  // namespace gantry::detail
