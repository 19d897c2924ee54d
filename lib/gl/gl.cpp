#include <utility>

#include "detail/format.hpp"
#include "driver/operation.hpp"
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
    if (is_mapped)
      throw ArgumentError(text("{}: it is mapped; end that mapping first", call.purpose()),
                          call.where);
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
          text("the GL context must be on {}", call.context.device_text));
    }
    resource = fresh;
  }

  Context context;
  GlKind kind;
  unsigned name;
  const Type& element;
  std::string subject;
  mutable GlStorage storage;  ///< when it was registered
  Graphics graphics;
  mutable CUgraphicsResource resource = nullptr;
  mutable bool is_mapped = false;
};

namespace {

class GlMapping : public ArrayShape {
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
    object.is_mapped = true;
  }
  GlMapping(const GlMapping&) = delete;
  GlMapping& operator=(const GlMapping&) = delete;

  ~GlMapping() {
    release_in(*context,
               [&](const Api&) { object_.graphics.unmap(1, &object_.resource, stream_); });
    object_.is_mapped = false;
  }

 private:
  const GlObject& object_;
  Reference object_owner_;
  CUstream stream_;
  Reference stream_owner_;
};

}  // namespace

Unique<const GlObject> register_gl(const Context& context, GlKind kind, unsigned name,
                                   const Type& element, Where where) {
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
    throw ArgumentError(text("{}: GL refused, as glGetError tells: its storage is immutable, or "
                             "the size is too large",
                             call.purpose()),
                        where);
}

Unique<const ArrayShape> map_gl(const Unique<const GlObject>& object, const Stream& stream,
                                Where where) {
  const GlObject& gl = object.require("GL object", where);
  const StreamOperation call{state_of(gl.context), "mapping", gl.subject, stream, where};
  call.refuse_capture();
  call.make_current();
  // The driver would go on mapping the old storage, at its old size.
  const GlStorage now = gl_storage_of(gl.kind, gl.name, gl.element, where);
  if (gl.is_mapped || gl.resource == nullptr || now != gl.storage) gl.register_anew(call);
  gl.storage = now;

  const auto mapping =
      std::make_shared<GlMapping>(call, gl, object.share(), Access::state(stream).share());
  if (gl.kind == GlKind::texture) {
    call(gl.graphics.array, &mapping->native, gl.resource, 0, 0);
  } else {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    call(gl.graphics.pointer, &address, &bytes, gl.resource);
    mapping->address = address;
    mapping->width = std::min(mapping->width, bytes / gl.element.size);
  }
  return outliving_batches(mapping);
}

}  // namespace gantry::detail
