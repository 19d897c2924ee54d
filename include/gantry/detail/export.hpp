#pragma once

#include <gantry/detail/cxx20.hpp>

// GANTRY_SHARED comes from the CMake target or gantry.pc. A static Gantry exports no compiled
// function, so that two plug-ins may each carry their own.
#if defined(GANTRY_SHARED) && defined(_WIN32) && defined(GANTRY_BUILDING)
#define GANTRY_API __declspec(dllexport)
#elif defined(GANTRY_SHARED) && defined(_WIN32)
#define GANTRY_API __declspec(dllimport)
#elif defined(GANTRY_SHARED)
#define GANTRY_API __attribute__((visibility("default")))
#else
#define GANTRY_API
#endif
