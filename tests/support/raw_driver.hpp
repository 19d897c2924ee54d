#pragma once

#include <stdexcept>
#include <string>

#ifdef _WIN32
#include <libloaderapi.h>
#else
#include <dlfcn.h>
#endif

#include <gantry/driver/driver.hpp>

// Direct calls to whichever driver Gantry has loaded, as other code in the process would make them.

namespace support {

template <class Pointer>
Pointer driver_function(const char* symbol) {
  const std::string path = gantry::driver_info().path;
#ifdef _WIN32
  void* address = reinterpret_cast<void*>(
      GetProcAddress(GetModuleHandleA(path.substr(path.rfind('/') + 1).c_str()), symbol));
#else
  void* address = dlsym(dlopen(path.c_str(), RTLD_NOW), symbol);
#endif
  if (address == nullptr) throw std::runtime_error(std::string("the driver has no ") + symbol);
  return reinterpret_cast<Pointer>(address);
}

inline void succeed(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS)
    throw std::runtime_error(call + (" returned " + std::to_string(result)));
}

}  // namespace support

// Two steps, so that cuda.h turns the name into that of its versioned symbol first.
#define RAW_SYMBOL(symbol) support::driver_function<decltype(&::symbol)>(#symbol)
#define RAW(function) RAW_SYMBOL(function)

/// Calls a driver function that must succeed.
#define CALL(function, ...) support::succeed(RAW(function)(__VA_ARGS__), #function)
