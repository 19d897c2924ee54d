#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include <cuda.h>

#include "legacy/launch_state.hpp"

namespace gantry::legacy {

/// The modules and functions of a program, as its calls to the driver reveal them.
class Registry {
 public:
  /// The driver's function of a name and a version; null if there is none.
  using Finder = void* (*)(const char* name, int version);

  explicit Registry(Finder find) : find_(find) {}

  // After the driver's own call has succeeded. An image that cannot be read is passed over.
  void note_file(CUmodule module, const char* path) noexcept;
  void note_image(CUmodule module, const void* image) noexcept;
  void note_function(CUfunction function, CUmodule module, const char* name) noexcept;
  void note_unload(CUmodule module) noexcept;

  /// Calls `use` with a function's state, under the lock. Of a function that it has not seen being
  /// looked up, it asks the driver.
  template <class Use>
  decltype(auto) with(CUfunction function, Use use) {
    const std::scoped_lock lock{mutex_};
    if (function != last_function_ || last_ == nullptr) find_entry(function);
    return use(last_->legacy_state);
  }

  /// Asks the driver again about such a function, whose handle may be another kernel's by now.
  /// Only inside `with`.
  void refresh();

  /// What `cuLaunchKernel` does to a function's legacy state.
  void note_modern_launch(CUfunction function);

 private:
  struct Entry {
    LegacyLaunchState legacy_state;
    CUmodule module = nullptr;
  };

  template <class Read>
  void note_module(CUmodule module, Read read) noexcept;
  void find_entry(CUfunction function);
  [[nodiscard]] std::optional<KernelParameters> ask_driver(CUfunction function) const;
  [[nodiscard]] Arch current_arch() const;

  Finder find_;
  std::mutex mutex_;
  std::map<CUmodule, Image> images_;
  std::unordered_map<CUfunction, Entry> functions_;
  CUfunction last_function_ = nullptr;
  Entry* last_ = nullptr;
};

}  // namespace gantry::legacy
