// Handles that start empty, as members and in containers.

#include <map>

#include <gantry/driver/texture.hpp>
#include <gantry/gl/gl.hpp>
#include <gantry/launch/triton.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::one_thread;
using support::Rig;

// The call must say which kind of handle is empty, and give this line.
#define CHECK_EMPTY(kind, ...)                                                        \
  do {                                                                                \
    CHECK(MESSAGE(ArgumentError, __VA_ARGS__).starts_with("this " kind " is empty")); \
    CHECK(THROWN(ArgumentError, __VA_ARGS__).where().line() == __LINE__);             \
  } while (false)

TEST_CASE_METHOD(Rig, "Handles are assigned later, and live in containers") {
  struct Solver {
    Context context;
    Stream stream;
    Buffer<int> out;
    Global<int> counter;
    std::map<std::string, Kernel<void(int*, int)>> kernels;
  } solver;
  CHECK_FALSE((solver.context || solver.stream || solver.out || solver.counter));
  CHECK_FALSE(solver.kernels["store"]);

  solver.context = context;
  solver.stream = Stream{solver.context};
  solver.out = Buffer<int>{solver.context, 1};
  solver.counter = module.global<int>("counter");
  solver.kernels["store"] = module.kernel<void(int*, int)>("store");
  CHECK((solver.context && solver.stream && solver.out && solver.counter));
  solver.kernels["store"](solver.stream, one_thread, solver.out, 7);
  CHECK(solver.out.to_vector(solver.stream) == std::vector{7});
  CHECK(solver.counter.download(solver.stream) == 42);

  solver.kernels["store"] = {};
  solver.out = {};
  CHECK_FALSE((solver.kernels["store"] || solver.out));
  CHECK(Buffer<int>{context, 0});
}

TEST_CASE_METHOD(Rig, "Nothing is made from an empty context") {
  const Context none;
  const Event event{context};
  const auto store = module.kernel<void(int*, int)>("store");
  CHECK(none.native() == nullptr);
  CHECK(none.multiprocessors() == 0);
  CHECK(none == Context{});
  CHECK(none != context);
  CHECK(MESSAGE(ArgumentError, none.device()).starts_with("this context is empty"));
  CHECK_EMPTY("context", none.synchronize());
  CHECK_EMPTY("context", none.enable_peer_access(context));
  CHECK_EMPTY("context", context.enable_peer_access(none));
  CHECK_EMPTY("context", ContextScope{none});
  CHECK_EMPTY("context", Stream{none});
  CHECK_EMPTY("context", Stream::borrow(none, stream));
  CHECK_EMPTY("context", Event{none});
  CHECK_EMPTY("context", Event::borrow(none, event.native()));
  CHECK_EMPTY("context", Buffer<int>{none, 0});
  CHECK_EMPTY("context", PitchedBuffer<int>{none, 1, 1});
  CHECK_EMPTY("context", Array<int>{none, 1});
  CHECK_EMPTY("context", View<int>{none, nullptr, 0});
  CHECK_EMPTY("context", PitchedView<int>{none, nullptr, 4, 1, 1});
  CHECK_EMPTY("context", gl::Buffer<int>{none, 1});
  CHECK_EMPTY("context", Batch{none, stream});
  CHECK_EMPTY("context", Module{none, module.image()});
  CHECK_EMPTY("context", Function::adopt(none, store.native()));
  CHECK_EMPTY("context", compile_function(none, "", "k"));
  CHECK_EMPTY("context", store.resident_blocks(none, 32));
}

TEST_CASE_METHOD(Rig, "An empty image or module has nothing to give") {
  const Image image;
  CHECK((image.name().empty() && image.bytes().empty() && image.warnings().empty()));
  CHECK(image.entry_count() == 0);
  CHECK_EMPTY("image", image.entry());
  CHECK_EMPTY("image", verify<void()>(image, "k"));
  CHECK_EMPTY("image", pack<void()>(image, "k", {}));
  CHECK_EMPTY("image", link({image}));
  CHECK_EMPTY("image", Module{context, image});

  const Module none;
  CHECK_FALSE((none.context() || none.image()));
  CHECK_EMPTY("module", none.kernel<void()>("k"));
  CHECK_EMPTY("module", none.function("k"));
  CHECK_EMPTY("module", none.constant<int>("c"));
  CHECK_EMPTY("module", none.bind_texture("t", Texture{}));
  CHECK_EMPTY("module", none.native());
  CHECK_EMPTY("module", none.entry().format);
}

TEST_CASE_METHOD(Rig, "An empty kernel is not launched") {
  const Kernel<void(int)> kernel;
  const Function function;
  Batch batch{stream};
  CHECK((kernel.name().empty() && function.name().empty()));
  CHECK(kernel.native() == nullptr);
  CHECK(kernel.resources().max_threads == 0);
  CHECK(MESSAGE(ArgumentError, kernel.report()).starts_with("this kernel is empty"));
  CHECK_EMPTY("kernel", kernel(stream, one_thread, 1));
  CHECK_EMPTY("kernel", kernel(batch, one_thread, 1));
  CHECK_EMPTY("kernel", kernel.context());
  CHECK_EMPTY("kernel", kernel.best_block_size());
  CHECK_EMPTY("kernel", kernel.resident_blocks(32));
  CHECK_EMPTY("kernel", kernel.resident_blocks(context, 32));
  CHECK_EMPTY("kernel", function(stream, one_thread, {1}));
  CHECK_EMPTY("kernel", function(stream, one_thread, pack<void(int)>(host_abi, 1)));
  CHECK_EMPTY("kernel", function.report({1}));
  CHECK_EMPTY("kernel", TritonKernel<void(int)>{}(stream, 1, 1));
}

TEST_CASE_METHOD(Rig, "Empty memory, streams and events are refused where they are used") {
  const auto store = module.kernel<void(int*, int)>("store");
  CHECK(Constant<float[]>{}.size() == 0);
  CHECK(Global<int>{}.native() == 0);
  CHECK_EMPTY("variable", Constant<float>{}.upload(stream, 1));
  CHECK_EMPTY("variable", Constant<float[1]>{}.upload_at(stream, 0, {1}));
  CHECK_EMPTY("variable", Constant<float[1]>{}.to_vector(stream));
  CHECK_EMPTY("variable", Global<int>{}.download(stream));
  const std::string empty_argument =
      "store: argument 0 is empty: it was never assigned, or was moved from";
  CHECK(MESSAGE(ArgumentError, store(stream, one_thread, Global<int>{}, 1)) == empty_argument);
  CHECK(MESSAGE(ArgumentError, store(stream, one_thread, Buffer<int>{}, 1)) == empty_argument);
  CHECK(MESSAGE(ArgumentError, store(stream, one_thread, PitchedBuffer<int>{}, 1)) ==
        empty_argument);
  CHECK_EMPTY("array", Texture{Array<int>{}});
  CHECK_EMPTY("texture", Texture{}.handle());
  CHECK_EMPTY("surface", Surface{}.handle());
  CHECK_EMPTY("mapping", gl::Mapping<int>{}.view());
  CHECK_EMPTY("stream", store(Stream{}, one_thread, nullptr, 1));
  CHECK_EMPTY("event", stream.wait(Event{}));
  CHECK_EMPTY("batch", Batch{}.submit());
}

TEST_CASE_METHOD(Rig, "A kernel tells its context, and a function what a launch would find") {
  const Function store = module.function("store");
  CHECK(module.kernel<void(int*, int)>("store").context() == context);
  CHECK(Function::adopt(context, store.native()).context() == context);
  const Context other = Context::create(0);
  CHECK(Module{other, module.image()}.function("store").context() == other);

  Buffer<int> out{context, 1};
  CHECK(store.report({out, 1}).ok());
  const Report wrong = store.report({out, 1.0});
  REQUIRE_FALSE(wrong.ok());
  CHECK(wrong.findings().front().parameter == 1U);
  CHECK(wrong.text() ==
        THROWN(SignatureError, store(stream, one_thread, {out, 1.0})).report().text());
}
