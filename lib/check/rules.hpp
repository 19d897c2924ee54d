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

std::optional<Objection> object_to_alignment(const Type& host, const Layout& layout,
                                             std::size_t align);

/// One value that the body loads from the parameter.
std::optional<Objection> object_to_use(const Type& host, const Layout& layout,
                                       const ParameterUse& use, Abi abi);

/// The type in a mangled name, for a parameter of the right size.
std::optional<Objection> object_to_spelling(const Type& host, const SpelledType& spelled, Abi abi);

/// For canonical names. A host's mirror of a struct may live in a namespace that the kernel's does
/// not, and compilers leave out default template arguments that mangled names keep.
bool same_class_name(std::string_view host, std::string_view kernel);

struct SourceVerdict {
  std::optional<Objection> objection;
  bool proved = true;  ///< false if some field could not be matched by name
};

/// The type that the compiler described, for a parameter or a variable.
SourceVerdict compare_with_source(const Type& host, const Type& device, Abi abi);

}  // namespace gantry::detail
