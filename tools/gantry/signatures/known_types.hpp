#pragma once

#include "abi/type_store.hpp"

namespace gantry::program {

/// A type of C++ or CUDA that needs no definition, by its canonical name; null for any other.
const detail::Type* known_type(std::string_view name, detail::TypeStore& store);

/// A name that `detail::canonical` takes to a built-in type, for one such as `ptrdiff_t`. Any other
/// type keeps its own.
std::string_view builtin_name_of(const detail::Type& integer);

/// The toolkit's header that defines a struct, such as "vector_types.h"; empty if none does.
std::string_view toolkit_header_of(std::string_view name);

}  // namespace gantry::program
