// Launches that must not compile, mistakes 4 and 12 among them.
// As it stands this file compiles; with -DCASE=N, case N takes the
// place of a right line, and the compiler must print the text that follows its number.

#include <string>
#include <vector>

#include <gantry/driver/texture.hpp>
#include <gantry/gantry.hpp>

struct Volume {
  int width, height;
};
struct Extent {
  int width, height;
};
struct Table {
  const float* __restrict__ data;
};
struct TheirStream {
  operator CUstream() const { return nullptr; }
};
enum class Mode { fast };

// NOLINTNEXTLINE(misc-use-internal-linkage)
void launch(const gantry::Module& module, const gantry::Stream& stream) {
  const gantry::Context& context = module.context();
  const auto pointer = module.kernel<void(float*)>("k");
  const auto integer = module.kernel<void(int)>("k");
  const auto real = module.kernel<void(float)>("k");
  const auto whole = module.kernel<void(Volume)>("k");
  const auto texture = module.kernel<void(gantry::TextureHandle)>("k");
  gantry::Buffer<float> floats{context, 1};
  gantry::Buffer<double> doubles{context, 1};  // NOLINT(misc-const-correctness)
  gantry::PinnedBuffer<float> pinned{context, 1};
  std::vector<float> host(1);

#if CASE == 1  // the argument's element type is not what the parameter points to
  pointer(stream, {}, doubles);
#elif CASE == 2   // a host pointer was passed for a device pointer
  pointer(stream, {}, host.data());
#elif CASE == 3   // a number was passed for a pointer
  pointer(stream, {}, CUdeviceptr{8});
#elif CASE == 4   // const memory was passed for a pointer that the kernel may write to
  pointer(stream, {}, std::as_const(floats));
#elif CASE == 5   // a pointer parameter takes a buffer, a view, a DevicePtr or nullptr
  pointer(stream, {}, host);
#elif CASE == 6   // a floating value was passed for an integer parameter
  integer(stream, {}, 1.0);
#elif CASE == 7   // an integer parameter takes an integer
  integer(stream, {}, Mode::fast);
#elif CASE == 8   // a floating parameter takes a number, which bool is not
  real(stream, {}, true);
#elif CASE == 9   // a struct, enum or handle parameter takes exactly its own type
  whole(stream, {}, Extent{});
#elif CASE == 10  // a struct, enum or handle parameter takes exactly its own type
  texture(stream, {}, gantry::SurfaceHandle{1});
#elif CASE == 11  // the number of arguments is not the number of parameters
  integer(stream, {}, 1, 2);
#elif CASE == 12  // long double is no kernel parameter type
  module.kernel<void(long double)>("k").name();
#elif CASE == 13  // this parameter type is not trivially copyable
  module.kernel<void(std::string)>("k").name();
#elif CASE == 14  // a signature is a function type that returns void
  module.kernel<int(int)>("k").name();
#elif CASE == 15  // a kernel parameter is a value or a pointer, not a reference
  module.kernel<void(int&)>("k").name();
#elif CASE == 16  // a host pointer was passed for a device pointer
  pointer.function()(stream, {}, {host.data()});
#elif CASE == 17  // Memory::pinned
  floats.upload_async(stream, host);
#elif CASE == 18  // deleted
  floats.upload_async(stream, gantry::PinnedBuffer<float>{context, 1});
#elif CASE == 19  // upload
  module.constant<float[1]>("c").upload(stream, std::vector<double>(1));
#elif CASE == 20  // a host pointer was passed for a device pointer
  module.constant<Table>("c").upload_at(stream, &Table::data, host.data());
#elif CASE == 21  // a floating value was passed for an integer parameter
  module.constant<Volume>("c").upload_at(stream, &Volume::width, 1.5);
#elif CASE == 22  // upload
  module.constant<float* [1]>("c").upload(stream, std::vector{host.data()});
#elif CASE == 23  // deleted
  gantry::View<float>{gantry::Context::primary(0), floats.ptr(), 1}.size();
#elif CASE == 24  // device_ptr
  pointer(stream, {}, gantry::device_ptr<float>(doubles.ptr().native()));
#elif CASE == 25  // StreamRef
  gantry::Batch batch{stream};
  floats.to_vector(batch);
#elif CASE == 26  // an integer parameter takes an integer
  integer(stream, {}, gantry::Texture{floats});
#elif CASE == 27  // a pointer parameter takes a buffer
  pointer(stream, {}, gantry::Texture{floats});
#elif CASE == 28  // takes exactly its own type
  gantry::Array<float> array{stream.context(), 1};
  texture(stream, {}, gantry::Surface{array});
#else
  texture(stream, {}, gantry::Texture{floats});
  floats.fill(0, 1);  // NOLINT(modernize-use-nullptr)
  module.constant<Table>("c").upload_at(stream, &Table::data, floats);
  module.constant<float* [1]>("c").upload(stream, {floats.ptr()});
  pointer(stream, {}, gantry::View<float>{stream.context(), floats.ptr(), 1});
  pointer(stream, {}, gantry::device_ptr<float>(static_cast<void*>(floats.ptr().native())));
  pointer(0, {}, gantry::device_ptr<float>(nullptr));  // NOLINT(modernize-use-nullptr)
  floats.upload(TheirStream{}, {1.0F});
  pointer(TheirStream{}, {}, floats);
  pointer(stream, {}, floats);
  integer(stream, {}, 1L);
  real(stream, {}, 1);
  whole(stream, {}, Volume{});
  texture(stream, {}, gantry::TextureHandle{1});
  pointer.function()(stream, {}, {pinned});
  floats.upload_async(stream, pinned);
  module.constant<float[1]>("c").upload(stream, host);
#endif
}
