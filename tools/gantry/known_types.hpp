#pragma once

#include "abi/type_store.hpp"

namespace gantry::program {

/// A type of C++ or CUDA that needs no definition, by its canonical name; null for any other.
const detail::Type* known_type(std::string_view name, detail::TypeStore& store);

/// The toolkit's header that defines a struct, such as "vector_types.h"; empty if none does.
std::string_view toolkit_header_of(std::string_view name);

}  // namespace gantry::program
