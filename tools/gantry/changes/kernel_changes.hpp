#pragma once

#include "catalogue.hpp"
#include "changes/type_changes.hpp"
#include "triton/triton.hpp"

// What differs, for a caller, between two builds of one kernel or variable.
namespace gantry::program {

Changes changes_between(const CataloguedKernel& before, const CataloguedKernel& after);
Changes changes_between(const TritonFiles& before, const TritonFiles& after);
Changes changes_between(const CataloguedVariable& before, const CataloguedVariable& after);

}  // namespace gantry::program
