#include "gl/storage.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "abi/spelling.hpp"
#include "detail/format.hpp"
#include "driver/memory/texture_state.hpp"
#include "driver/memory/transfer.hpp"
#include "os/os.hpp"

namespace gantry::detail {
namespace {

// The numbers of the OpenGL registry.
constexpr unsigned gl_version = 0x1F02;
constexpr unsigned gl_buffer = 0x82E0;
constexpr unsigned gl_texture = 0x1702;
constexpr unsigned gl_copy_read_buffer = 0x8F36;  // also the query of its binding
constexpr unsigned gl_pixel_unpack_buffer = 0x88EC;
constexpr unsigned gl_pixel_unpack_binding = 0x88EF;
constexpr unsigned gl_buffer_size = 0x8764;
constexpr unsigned gl_buffer_usage = 0x8765;
constexpr unsigned gl_texture_binding_2d = 0x8069;
constexpr unsigned gl_texture_width = 0x1000;
constexpr unsigned gl_texture_height = 0x1001;
constexpr unsigned gl_texture_internal_format = 0x1003;

/// The internal formats that CUDA takes, with 1, 2 and 4 channels.
struct GlFormats {
  CUarray_format channel;
  unsigned type;
  bool is_integer;
  std::array<int, 3> formats;
};

constexpr GlFormats gl_formats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, 0x1401, false, {0x8229, 0x822B, 0x8058}},
    {CU_AD_FORMAT_UNSIGNED_INT8, 0x1401, false, {0x1903, 0x8227, 0x1908}},
    {CU_AD_FORMAT_UNSIGNED_INT16, 0x1403, false, {0x822A, 0x822C, 0x805B}},
    {CU_AD_FORMAT_HALF, 0x140B, false, {0x822D, 0x822F, 0x881A}},
    {CU_AD_FORMAT_FLOAT, 0x1406, false, {0x822E, 0x8230, 0x8814}},
    {CU_AD_FORMAT_SIGNED_INT8, 0x1400, true, {0x8231, 0x8237, 0x8D8E}},
    {CU_AD_FORMAT_UNSIGNED_INT8, 0x1401, true, {0x8232, 0x8238, 0x8D7C}},
    {CU_AD_FORMAT_SIGNED_INT16, 0x1402, true, {0x8233, 0x8239, 0x8D88}},
    {CU_AD_FORMAT_UNSIGNED_INT16, 0x1403, true, {0x8234, 0x823A, 0x8D76}},
    {CU_AD_FORMAT_SIGNED_INT32, 0x1404, true, {0x8235, 0x823B, 0x8D82}},
    {CU_AD_FORMAT_UNSIGNED_INT32, 0x1405, true, {0x8236, 0x823C, 0x8D70}}};

constexpr int gl_rgb_formats[] = {3,      0x1907, 0x8051, 0x8054, 0x8815, 0x881B, 0x8C41,
                                  0x8D71, 0x8D77, 0x8D7D, 0x8D83, 0x8D89, 0x8D8F};

template <class Result = void, class... Arguments>
Result call_gl(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<Result (*)(Arguments...)>(os::gl_function(name));
  return function != nullptr ? function(arguments...) : Result();
}

unsigned gl_integer(unsigned query) {
  int value = 0;
  call_gl("glGetIntegerv", query, &value);
  return static_cast<unsigned>(value);
}

class GlBinding {
 public:
  GlBinding(const char* bind, unsigned target, unsigned query, unsigned name)
      : bind_(bind), target_(target), before_(gl_integer(query)) {
    call_gl(bind, target, name);
  }
  GlBinding(GlKind kind, unsigned name)
      : GlBinding(kind == GlKind::buffer ? "glBindBuffer" : "glBindTexture",
                  kind == GlKind::buffer ? gl_copy_read_buffer : gl_texture_2d,
                  kind == GlKind::buffer ? gl_copy_read_buffer : gl_texture_binding_2d, name) {}
  GlBinding(const GlBinding&) = delete;
  GlBinding& operator=(const GlBinding&) = delete;
  ~GlBinding() { call_gl(bind_, target_, before_); }

 private:
  const char* bind_;
  unsigned target_;
  unsigned before_;
};

std::string label_of(GlKind kind, unsigned name) {
  static std::atomic<std::uint64_t> labels{0};
  const unsigned space = kind == GlKind::buffer ? gl_buffer : gl_texture;
  std::array<char, 256> label{};
  const auto read = [&] {
    call_gl("glGetObjectLabel", space, name, static_cast<int>(label.size()),
            static_cast<int*>(nullptr), label.data());
  };
  read();
  if (label[0] != '\0') return label.data();
  call_gl("glObjectLabel", space, name, -1, str_format("gantry {}", ++labels).c_str());
  read();
  return label.data();
}

const GlFormats* gl_formats_for(int format) {
  const auto* row = std::ranges::find_if(gl_formats, [&](const GlFormats& one) {
    return std::ranges::count(one.formats, format) != 0;
  });
  return row != std::end(gl_formats) ? row : nullptr;
}

/// Of the one that is bound.
std::string read_buffer(GlStorage& storage, const Type& element) {
  std::int64_t size = 0;
  call_gl("glGetBufferParameteri64v", gl_copy_read_buffer, gl_buffer_size, &size);
  call_gl("glGetBufferParameteriv", gl_copy_read_buffer, gl_buffer_usage, &storage.format);
  storage.width = static_cast<std::size_t>(size) / element.size;
  if (size == 0)
    return "has no storage: glBufferData was not called, or failed, as glGetError would tell";
  return static_cast<std::size_t>(size) % element.size == 0
             ? ""
             : str_format("has {} bytes, which is no whole number of {}", size, spelling(element));
}

std::string read_texture(GlStorage& storage, unsigned name, const Type& element, Where where) {
  if (gl_integer(gl_texture_binding_2d) != name) return "is no GL_TEXTURE_2D";
  const auto get = [](unsigned query) {
    int value = 0;
    call_gl("glGetTexLevelParameteriv", gl_texture_2d, 0, query, &value);
    return value;
  };
  storage = {static_cast<std::size_t>(get(gl_texture_width)),
             static_cast<std::size_t>(get(gl_texture_height)), get(gl_texture_internal_format)};
  if (storage.width == 0 || storage.height == 0)
    return "has no storage: glTexImage2D was not called, or failed, as glGetError would tell";
  if (std::ranges::count(gl_rgb_formats, storage.format) != 0)
    return "is RGB, and CUDA takes 1, 2 or 4 channels; make it RGBA";
  const GlFormats* row = gl_formats_for(storage.format);
  if (row == nullptr)
    return str_format("has the internal format {:#x}, which CUDA does not take", storage.format);
  const TexelFormat held{
      row->channel, 1U << static_cast<unsigned>(std::ranges::find(row->formats, storage.format) -
                                                row->formats.begin())};
  return held == texel_format_of(element, where)
             ? ""
             : str_format("has the internal format {:#x}, whose texels are not {}", storage.format,
                          spelling(element));
}

}  // namespace

std::string gl_subject(GlKind kind, unsigned name) {
  return str_format("GL {} {}", kind == GlKind::buffer ? "buffer" : "texture", name);
}

GlStorage gl_storage_of(GlKind kind, unsigned name, const Type& element, Where where) {
  const auto refuse = [&](std::string_view reason) {
    throw ArgumentError(str_format("{} {}", gl_subject(kind, name), reason), where);
  };
  if (call_gl<const char*>("glGetString", gl_version) == nullptr)
    refuse("cannot be reached: no OpenGL context is current on this thread");
  if (call_gl<unsigned char>(kind == GlKind::buffer ? "glIsBuffer" : "glIsTexture", name) == 0)
    refuse("does not exist: it was deleted, or never bound");
  const GlBinding binding{kind, name};
  GlStorage storage;
  const std::string reason = kind == GlKind::buffer ? read_buffer(storage, element)
                                                    : read_texture(storage, name, element, where);
  if (!reason.empty()) refuse(reason);
  storage.label = label_of(kind, name);
  return storage;
}

void set_gl_storage(GlKind kind, unsigned name, const Type& element, const GlStorage& storage,
                    Where where) {
  const std::size_t bytes =
      checked_product(checked_product(storage.width, storage.height, where), element.size, where);
  if (bytes == 0 || bytes > PTRDIFF_MAX ||
      (kind == GlKind::texture && std::max(storage.width, storage.height) > INT32_MAX)) {
    throw ArgumentError(str_format("{} cannot have {} x {} elements", gl_subject(kind, name),
                                   storage.width, storage.height),
                        where);
  }
  const GlBinding binding{kind, name};
  const void* const no_data = nullptr;
  if (kind == GlKind::buffer)
    return call_gl("glBufferData", gl_copy_read_buffer, static_cast<std::ptrdiff_t>(bytes), no_data,
                   storage.format);

  constexpr unsigned layouts[2][3] = {{0x1903, 0x8227, 0x1908}, {0x8D94, 0x8228, 0x8D99}};
  const GlFormats& row = *gl_formats_for(storage.format);
  const GlBinding no_source{"glBindBuffer", gl_pixel_unpack_buffer, gl_pixel_unpack_binding, 0};
  call_gl("glTexImage2D", gl_texture_2d, 0, storage.format, static_cast<int>(storage.width),
          static_cast<int>(storage.height), 0,
          layouts[row.is_integer ? 1 : 0][texel_format_of(element, where).channels / 2], row.type,
          no_data);
}

}  // namespace gantry::detail
