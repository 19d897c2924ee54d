#pragma once

#include <memory>
#include <string>

#include "jit/cache/dependencies.hpp"
#include "jit/compilers/nvrtc.hpp"

// NVRTC's precompiled headers last one process, and it does not check what they were made from. So
// the process remembers each prologue that it has compiled with what that depended on, and a second
// compile of one precompiles it if all that still holds.

namespace gantry::detail {

struct Precompiled {
  os::TemporaryFolder folder;
  Dependencies dependencies;  ///< of any source with this prologue
  std::string warnings;       ///< of the headers

  [[nodiscard]] std::string file() const { return folder.path() + "/headers.pch"; }
};

/// `key` is the setting and the prologue.
void remember_prologue(const std::string& key, const Dependencies& dependencies);

/// Null unless it is worth having and can be had. `prologue` compiles that alone.
std::shared_ptr<const Precompiled> precompiled_for(const Nvrtc& api, const std::string& key,
                                                   Invocation prologue, Where where);

/// For one that NVRTC would not use.
void discard_prologue(const std::string& key);

}  // namespace gantry::detail
