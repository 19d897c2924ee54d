#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <gantry/abi/abi.hpp>
#include <gantry/abi/type.hpp>

// What the names of two types say of whether they are the same.

namespace gantry::detail {

/// From best to worst, so that the agreement of a whole is the greatest of its parts'.
enum class Agreement : std::uint8_t {
  same,
  unproved,   ///< one name leaves out something that the other has
  doubtful,   ///< the names differ, as those of a struct and its mirror may
  different,  ///< they cannot be the same type
};

/// For canonical spellings of any types. A host's mirror of a struct may have another name or
/// namespace, but not other template arguments. If `device` is from a mangled name, `owner` is the
/// name of the function, as for `parse_type`.
Agreement compare_spellings(std::string_view host, std::string_view device, Abi abi,
                            std::string_view owner = {});

/// What a typedef of the toolkit, such as `half` or `uint`, stands for. Any other name is returned.
std::string_view without_typedef(std::string_view name);

/// A class of CUDA or of the standard library, whose canonical name says all that there is to know.
bool is_library_class(std::string_view name);

/// Whether `type` may stand for the narrow float with that canonical name, or the other way round.
/// Nothing if the name is no such float's, or if `type` is a class that only its contents can
/// judge.
std::optional<Agreement> compare_with_narrow_float(const Type& type, std::string_view name,
                                                   Abi abi);

}  // namespace gantry::detail
