#pragma once

#include "catalogue.hpp"
#include "triton.hpp"
#include "type_changes.hpp"

// What differs, for a caller, between two builds of one kernel or variable.
namespace gantry::program {

Changes changes_between(const CataloguedKernel& before, const CataloguedKernel& after);
Changes changes_between(const TritonFacts& before, const TritonFacts& after);
Changes changes_between(const CataloguedVariable& before, const CataloguedVariable& after);

}  // namespace gantry::program
