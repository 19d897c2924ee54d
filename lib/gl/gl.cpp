#include <atomic>
#include <utility>

#include "detail/format.hpp"
#include "driver/operation.hpp"
#include "driver/recorder.hpp"
#include "driver/resource.hpp"
#include "gl/storage.hpp"

namespace gantry::detail {

/// These are not among the functions that every driver must have, and cudaGL.h needs GL's headers.
struct Graphics {
  explicit Graphics(Where where) {
    const auto find = [&]<class Pointer>(DriverFunction<Pointer>& function, const char* name,
                                         int version) {
      function = {gantry::driver_function<Pointer>(name, version, where), name};
    };
    find(register_buffer, "cuGraphicsGLRegisterBuffer", 3000);
    find(register_image, "cuGraphicsGLRegisterImage", 3000);
    find(unregister, "cuGraphicsUnregisterResource", 3000);
    find(map, "cuGraphicsMapResources", 3000);
    find(unmap, "cuGraphicsUnmapResources", 3000);
    find(pointer, "cuGraphicsResourceGetMappedPointer", 3020);
    find(array, "cuGraphicsSubResourceGetMappedArray", 3000);
  }

  DriverFunction<CUresult(CUDAAPI*)(CUgraphicsResource*, unsigned, unsigned)> register_buffer;
  DriverFunction<CUresult(CUDAAPI*)(CUgraphicsResource*, unsigned, unsigned, unsigned)>
      register_image;
  DriverFunction<PFN_cuGraphicsUnregisterResource_v3000> unregister;
  DriverFunction<PFN_cuGraphicsMapResources_v3000> map;
  DriverFunction<PFN_cuGraphicsUnmapResources_v3000> unmap;
  DriverFunction<PFN_cuGraphicsResourceGetMappedPointer_v3020> pointer;
  DriverFunction<PFN_cuGraphicsSubResourceGetMappedArray_v3000> array;
};

class GlObject {
 public:
  enum class Mapped : std::uint8_t { no, for_handle, for_batch };

  GlObject(const Context& in, GlKind of_kind, unsigned gl_name, const Type& of_element, Where where)
      : context(in),
        kind(of_kind),
        name(gl_name),
        element(of_element),
        subject(gl_subject(kind, name)),
        storage(gl_storage_of(kind, name, element, where)),
        graphics(where) {
    register_anew({state_of(context), "registering", subject, where});
  }
  GlObject(const GlObject&) = delete;
  GlObject& operator=(const GlObject&) = delete;

  ~GlObject() {
    if (resource != nullptr)
      release_in(state_of(context), [&](const Api&) { graphics.unregister(resource); });
  }

  void unregister(const Operation& call) const {
    if (const Mapped now = mapped; now != Mapped::no) {
      throw ArgumentError(
          str_format("{}: {}", call.purpose(),
                     now == Mapped::for_batch
                         ? "it stays mapped for the calls that are pending in a batch; "
                           "submit the batch first"
                         : "it is mapped; end that mapping first"),
          call.where);
    }
    if (resource != nullptr) call(graphics.unregister, std::exchange(resource, nullptr));
  }

  void register_anew(const Operation& call) const {
    unregister(call);
    CUgraphicsResource fresh = nullptr;
    const CUresult result = kind == GlKind::buffer
                                ? graphics.register_buffer(&fresh, name, 0)
                                : graphics.register_image(&fresh, name, gl_texture_2d,
                                                          CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST);
    if (result != CUDA_SUCCESS) {
      call.fail(
          result,
          kind == GlKind::buffer ? graphics.register_buffer.name : graphics.register_image.name,
          str_format("the GL context must be on {}", call.context.device_text));
    }
    resource = fresh;
    needs_registering = false;
  }

  Context context;
  GlKind kind;
  unsigned name;
  const Type& element;
  std::string subject;
  mutable GlStorage storage;  ///< when it was registered
  Graphics graphics;
  mutable CUgraphicsResource resource = nullptr;
  mutable bool needs_registering = false;  ///< unmapping it has failed
  mutable std::atomic<Mapped> mapped{Mapped::no};
};

namespace {

class GlMapping final : public ArrayShape, public Resource {
 public:
  GlMapping(const StreamOperation& call, const GlObject& object, Reference object_owner,
            Reference stream_owner)
      : object_(object),
        object_owner_(std::move(object_owner)),
        stream_(call.stream),
        stream_owner_(std::move(stream_owner)) {
    static_cast<Region&>(*this) = {
        &call.context,         0, object.element.size, object.storage.width,
        object.storage.height, 0, object.subject};
    call(object.graphics.map, 1, &object.resource, stream_);
    object.mapped = GlObject::Mapped::for_handle;
  }
  GlMapping(const GlMapping&) = delete;
  GlMapping& operator=(const GlMapping&) = delete;

  ~GlMapping() override {
    release_in(*context, [&](const Api& api) { object_.needs_registering = !unmap(api); });
    object_.mapped = GlObject::Mapped::no;
  }

  void on_kept_by(const Recorder& batch) const noexcept override {
    object_.mapped = GlObject::Mapped::for_batch;
    if (batch.stream != stream_ || stream_ == CU_STREAM_PER_THREAD) is_kept_elsewhere_ = true;
  }

 private:
  [[nodiscard]] bool unmap(const Api& api) const noexcept {
    const auto unmap_on = [&](CUstream stream) {
      return object_.graphics.unmap(1, &object_.resource, stream) == CUDA_SUCCESS;
    };
    if (!is_kept_elsewhere_ && is_outside_capture(api, stream_)) return unmap_on(stream_);
    // Its own stream cannot put this after its uses, so they are waited for.
    capture_safe_synchronize(api);
    CUstream idle = nullptr;
    if (api.cuStreamCreateWithPriority.retry_cleanup(&idle, CU_STREAM_NON_BLOCKING, 0) !=
        CUDA_SUCCESS)
      return false;
    const bool is_unmapped = unmap_on(idle);
    api.cuStreamDestroy.retry_cleanup(idle);
    return is_unmapped;
  }

  const GlObject& object_;
  Reference object_owner_;
  CUstream stream_;
  Reference stream_owner_;
  /// A batch on another stream uses it. Its own stream does not order that, and may be gone.
  mutable bool is_kept_elsewhere_ = false;
};

}  // namespace

Unique<const GlObject> register_gl(const Context& context, GlKind kind, unsigned name,
                                   const Type& element, Where where) {
  state_of(context, where);
  return std::make_shared<const GlObject>(context, kind, name, element, where);
}

void resize_gl(const Unique<const GlObject>& object, std::size_t width, std::size_t height,
               Where where) {
  const GlObject& gl = object.require("GL object", where);
  const Operation call{state_of(gl.context), "resizing", gl.subject, where};
  GlStorage wanted = gl_storage_of(gl.kind, gl.name, gl.element, where);
  wanted.width = width;
  wanted.height = height;
  gl.unregister(call);
  set_gl_storage(gl.kind, gl.name, gl.element, wanted, where);
  gl.storage = gl_storage_of(gl.kind, gl.name, gl.element, where);
  gl.register_anew(call);
  if (gl.storage != wanted)
    throw ArgumentError(
        str_format("{}: GL refused, as glGetError tells: its storage is immutable, or "
                   "the size is too large",
                   call.purpose()),
        where);
}

Unique<const ArrayShape> map_gl(const Unique<const GlObject>& object, const Stream& stream,
                                Where where) {
  const GlObject& gl = object.require("GL object", where);
  const StreamOperation call{state_of(gl.context), "mapping", gl.subject, {stream, where}, where};
  call.refuse_capture();
  call.make_current();
  // The driver would go on mapping the old storage, at its old size.
  const GlStorage now = gl_storage_of(gl.kind, gl.name, gl.element, where);
  if (gl.mapped != GlObject::Mapped::no || gl.resource == nullptr || gl.needs_registering ||
      now != gl.storage)
    gl.register_anew(call);
  gl.storage = now;

  const auto mapping = handle_to(
      std::make_shared<GlMapping>(call, gl, object.share(), Access::state(stream).share()));
  if (gl.kind == GlKind::texture) {
    call(gl.graphics.array, &mapping->native, gl.resource, 0, 0);
    mapping->add_range(reinterpret_cast<std::uintptr_t>(mapping->native), 0);
  } else {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    call(gl.graphics.pointer, &address, &bytes, gl.resource);
    mapping->address = address;
    mapping->width = std::min(mapping->width, bytes / gl.element.size);
    mapping->add_range(address, bytes);
  }
  return mapping;
}

}  // namespace gantry::detail
