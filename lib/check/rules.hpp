#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gantry/check/report.hpp>
#include <gantry/image/contents.hpp>

#include "abi/layout.hpp"
#include "check/cxx_text.hpp"
#include "check/type_names.hpp"
#include "image/ptx_body.hpp"

// What each kind of evidence says against one host type. A mismatch's reason continues the
// sentence "parameter 3 ...".

namespace gantry::detail {

struct TypeMismatch {
  Severity severity;
  std::string reason;
};

/// The kind that PTX declares for a scalar, of a parameter or a variable.
std::optional<TypeMismatch> check_kind(const Type& host, DeclaredKind kind, std::string_view type);

/// A PTX parameter of the right size.
std::optional<TypeMismatch> check_declaration(const Type& host, const Layout& layout,
                                              const ParameterInfo& declared);

/// An `align` of 0 is unknown.
std::optional<TypeMismatch> check_alignment(const Type& host, const Layout& layout,
                                            std::size_t align);

/// One value that the body loads from the parameter.
std::optional<TypeMismatch> check_use(const Type& host, const Layout& layout,
                                      const ParameterUse& use, Abi abi);

struct NameVerdict {
  std::optional<TypeMismatch> mismatch = {};
  bool proved = true;  ///< false if some template argument could not be compared
};

/// The type in the mangled name of the function `owner`, for a parameter of the right size.
NameVerdict compare_with_name(const Type& host, const SpelledType& spelled, std::string_view owner,
                              Abi abi);

struct SourceVerdict {
  std::optional<TypeMismatch> mismatch;
  bool proved = true;  ///< false if some field could not be matched by name, or a type is unknown
  bool arguments_proved = true;  ///< false if some template argument could not be compared
};

/// The type that the compiler described, for a parameter or a variable.
SourceVerdict compare_with_source(const Type& host, const Type& device, Abi abi);

}  // namespace gantry::detail
