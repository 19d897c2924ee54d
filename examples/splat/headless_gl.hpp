#pragma once

// An OpenGL context with no window, through EGL's device platform. The few declarations that it
// needs are here, so that it builds where there are no GL headers.

#include <cstdint>
#include <stdexcept>

#include <dlfcn.h>

namespace headless {

inline constexpr unsigned array_buffer = 0x8892;
inline constexpr unsigned dynamic_draw = 0x88E8;
inline constexpr unsigned texture_2d = 0x0DE1;
inline constexpr unsigned rgba = 0x1908;
inline constexpr int rgba32f = 0x8814;
inline constexpr unsigned float_type = 0x1406;

/// Calls a function of EGL or GL by name. The arguments must have exactly its types.
template <class Result = void, class... Arguments>
Result call(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libEGL.so.1", RTLD_NOW);
  if (library == nullptr) throw std::runtime_error("no OpenGL: libEGL.so.1 is not installed");
  void* function =
      reinterpret_cast<void* (*)(const char*)>(dlsym(library, "eglGetProcAddress"))(name);
  if (function == nullptr) throw std::runtime_error(std::string("no OpenGL: there is no ") + name);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

/// Makes a context on CUDA's device 0 current, for the rest of the process.
inline void start() {
  constexpr int cuda_device = 0x323A;
  constexpr unsigned device_platform = 0x313F;
  constexpr unsigned opengl_api = 0x30A2;
  void* const none = nullptr;
  void* devices[16] = {};
  int count = 0;
  call<unsigned>("eglQueryDevicesEXT", 16, +devices, &count);
  for (int i = 0; i < count; ++i) {
    std::intptr_t ordinal = -1;
    if (call<unsigned>("eglQueryDeviceAttribEXT", devices[i], cuda_device, &ordinal) == 0 ||
        ordinal != 0)
      continue;
    auto* display = call<void*>("eglGetPlatformDisplayEXT", device_platform, devices[i], none);
    call<unsigned>("eglInitialize", display, none, none);
    call<unsigned>("eglBindAPI", opengl_api);
    auto* context = call<void*>("eglCreateContext", display, none, none, none);
    if (context != nullptr && call<unsigned>("eglMakeCurrent", display, none, none, context) != 0)
      return;
  }
  throw std::runtime_error("no OpenGL: EGL has no context for the GPU");
}

inline void set_storage(unsigned buffer, std::size_t bytes, const void* data = nullptr) {
  call("glBindBuffer", array_buffer, buffer);
  call("glBufferData", array_buffer, bytes, data, dynamic_draw);
}

inline unsigned make_buffer(std::size_t bytes, const void* data = nullptr) {
  unsigned buffer = 0;
  call("glGenBuffers", 1, &buffer);
  set_storage(buffer, bytes, data);
  return buffer;
}

inline void delete_buffer(unsigned buffer) { call("glDeleteBuffers", 1, &buffer); }

inline void read_buffer(unsigned buffer, void* to, std::size_t bytes) {
  call("glBindBuffer", array_buffer, buffer);
  call("glGetBufferSubData", array_buffer, std::size_t{0}, bytes, to);
}

inline unsigned make_texture(int width, int height, int format = rgba32f) {
  unsigned texture = 0;
  call("glGenTextures", 1, &texture);
  call("glBindTexture", texture_2d, texture);
  call("glTexImage2D", texture_2d, 0, format, width, height, 0, rgba, float_type, nullptr);
  return texture;
}

/// Four floats for each texel.
inline void read_texture(unsigned texture, void* to) {
  call("glBindTexture", texture_2d, texture);
  call("glGetTexImage", texture_2d, 0, rgba, float_type, to);
}

}  // namespace headless
