#include "support/rig.hpp"

using namespace gantry;
using support::one_thread;
using support::Rig;

TEST_CASE_METHOD(Rig, "A borrowed stream does all that an owned one does") {
  const auto store = module.kernel<void(int*, int)>("slow_store");
  for (CUstream theirs : {stream.native(), CUstream{}, CU_STREAM_PER_THREAD}) {
    {
      const Stream borrowed = Stream::borrow(context, theirs);
      CHECK(borrowed.native() == theirs);
      Buffer<int> pooled{borrowed, 2};
      pooled.upload(borrowed, {1, 2});
      CHECK(milliseconds_on(borrowed, [&] { store(borrowed, one_thread, pooled, 3); }) >= 0);
      CHECK(borrowed.done());
      CHECK(pooled.to_vector(borrowed) == std::vector{3, 2});
      CHECK(support::current_context() == nullptr);
    }
    CHECK_NOTHROW(stream.synchronize());
  }
  CHECK(MESSAGE(ArgumentError, Stream::borrow(Context::create(), stream.native())) ==
        "borrowing a stream: it belongs to another context");
}

TEST_CASE_METHOD(Rig, "A stream waits for a borrowed event, which outlives it") {
  Buffer<int> cell{context, 1};
  Event theirs{context};
  const Stream other{context};
  module.kernel<void(int*, int)>("slow_store")(stream, one_thread, cell, 9);
  theirs.record(stream);
  other.wait(Event::borrow(context, theirs.native()));
  CHECK(cell.to_vector(other) == std::vector{9});
  CHECK(theirs.done());
  CHECK_THROWS_AS(Event::borrow(context, nullptr), ArgumentError);
}
