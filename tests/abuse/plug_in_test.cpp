#include <dlfcn.h>

#include "support/rig.hpp"

TEST_CASE("Two plug-ins that each link Gantry share a process") {
  const auto open = [](const char* path) {
    void* handle = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    REQUIRE(handle != nullptr);
    return std::pair{handle, reinterpret_cast<int (*)(int)>(dlsym(handle, "multiply"))};
  };
  support::start_driver();
  const auto [first, doubled] = open(PLUG_IN_2);
  const auto [second, tripled] = open(PLUG_IN_3);
  CHECK(doubled(tripled(7)) == 42);
  REQUIRE(dlclose(first) == 0);
  CHECK(tripled(5) == 15);
  CHECK(support::current_context() == nullptr);

  // A static Gantry lends the other plug-in none of its compiled functions.
  const bool is_exported = dlsym(second, "_ZNK6gantry7Context6nativeEv") != nullptr;
#ifdef GANTRY_SHARED
  CHECK(is_exported);
#else
  CHECK_FALSE(is_exported);
#endif
}
