#include <random>
#include <regex>

#include <gantry/driver/texture.hpp>
#include <gantry/dry_run/dry_run.hpp>

#include "support/rig.hpp"

using namespace gantry;
using support::contains;
using support::one_thread;

struct Endless {
  DevicePtr<int> start;
};

template <>
struct gantry::ToDevice<Endless> {
  static DevicePtr<int> convert(const Endless& memory) { return memory.start; }
  static std::size_t size_bytes(const Endless& /*memory*/) { return SIZE_MAX - 1; }
};

namespace {

struct ConcurrentRig : support::Rig {
  Batch batch{stream, {.concurrent = true}};
  Module plain{context, support::ptx(R"(
      .entry two(.param .u64 to, .param .u64 from) { ret; }
      .entry one(.param .u64 value) { ret; }
      .entry blob(.param .align 8 .b8 bytes[16]) { ret; }
      .const .u32 bias;
      .global .u32 total;
      .entry biased() { .reg .b32 r; ld.const.u32 r, [bias]; ret; }
      .entry counts() { st.global.u32 [total], 1; ret; })")};
  Kernel<void(int*, const int*)> two = plain.kernel<void(int*, const int*)>("two");
  Buffer<int> a{context, 8};
  Buffer<int> b{context, 8};
  Buffer<int> c{context, 8};

  /// "0>1 1>2", from the Graphviz text. It empties the batch.
  std::string edges() {
    const std::string dot = batch.graphviz();
    batch.discard();
    std::string found;
    const std::regex edge{R"((\d+) -> (\d+))"};
    for (std::sregex_iterator match{dot.begin(), dot.end(), edge}; match != std::sregex_iterator{};
         ++match)
      found += (found.empty() ? "" : " ") + (*match)[1].str() + ">" + (*match)[2].str();
    return found;
  }
};

struct Span {
  const int* data;
  std::size_t size;
};

/// Random calls on overlapping views of a few buffers. A few lists of calls come again and again,
/// so that they get graphs, but their views move now and then.
class OverlappingProgram {
 public:
  static constexpr std::size_t size = 2048;
  static constexpr std::size_t buffer_count = 3;

  OverlappingProgram(const Module& module, unsigned seed) : module_(module), seed_(seed) {
    for (std::size_t i = 0; i < buffer_count; ++i) buffers_.emplace_back(module.context(), size);
  }

  template <class Submit>
  std::vector<unsigned> run(const Stream& stream, QueueRef queue, Submit submit) {
    for (Buffer<unsigned>& buffer : buffers_) buffer.fill(stream, 1);
    table_.upload(stream, {0, 0, 0, 0});
    std::mt19937 values{seed_};
    for (unsigned pass = 0; pass < 60; ++pass) {
      std::mt19937 kinds{(seed_ * 2) + (pass % 2)};
      std::mt19937 places{(seed_ * 100) + (pass % 2) + (pass / 20 * 2)};
      for (unsigned call = 0; call < 8 + (seed_ % 40); ++call)
        make_call(queue, static_cast<unsigned>(kinds() % 24), places,
                  static_cast<unsigned>(values()));
      submit();
    }
    std::vector<unsigned> all;
    for (const Buffer<unsigned>& buffer : buffers_) {
      const std::vector<unsigned> part = buffer.to_vector(stream);
      all.insert(all.end(), part.begin(), part.end());
    }
    return all;
  }

 private:
  void make_call(QueueRef queue, unsigned kind, std::mt19937& places, unsigned value) {
    const std::size_t count = kind == 0 ? 600 : 1 + (places() % 400);
    const std::size_t which = places() % buffer_count;
    const View<unsigned> out = buffers_[which].view(places() % (size - count), count);
    const View<const unsigned> in = buffers_[(which + 1 + (places() % 2)) % buffer_count].view(
        places() % (size - count), count);
    const LaunchConfig config{.grid = 1 + (value % 2), .block = 32};
    switch (kind) {
      case 0:
      case 1: return out.upload(queue, std::vector<unsigned>(count, value));
      case 2: return out.view(0, 1).upload(queue, {value});
      case 3: return out.copy_from(queue, in);
      case 4: return out.fill(queue, (value << 8U) | 0x01000002U);
      case 5: return table_.upload(queue, {value, 1, 2, value / 3});
      case 6: return mix_(queue, config, in.ptr(), out, count, value);
      case 7: return mix_.function()(queue, config, {in, out, static_cast<unsigned>(count), value});
      case 8:
      case 9:
        return late_(queue, {.grid = 2, .block = 32, .programmatic = true}, in, out, count, value);
      default: return mix_(queue, config, in, out, count, value);
    }
  }

  using Mix = void(const unsigned*, unsigned*, unsigned, unsigned);
  Module module_;
  unsigned seed_;
  Kernel<Mix> mix_ = module_.kernel<Mix>("mix");
  Kernel<Mix> late_ = module_.kernel<Mix>("mix_late");
  Constant<unsigned[4]> table_ = module_.constant<unsigned[4]>("table");
  std::vector<Buffer<unsigned>> buffers_;
};

}  // namespace

TEST_CASE_METHOD(ConcurrentRig, "Calls are ordered exactly where their memory conflicts") {
  two(batch, one_thread, a, c);
  two(batch, one_thread, b, c);
  CHECK(edges().empty());
  two(batch, one_thread, a, b);
  two(batch, one_thread, c, a);
  two(batch, one_thread, b, nullptr);
  CHECK(edges() == "0>1 0>2");
  two(batch, one_thread, a.view(0, 4), b);
  two(batch, one_thread, a.view(4, 4), b);
  two(batch, one_thread, c, a.view(3, 1));
  two(batch, one_thread, a.view(0, 0), a.view(3, 2));
  CHECK(edges() == "0>2 0>3 1>3");
  a.fill(batch, 1);
  b.view(0, 1).upload(batch, {1});
  c.view(0, 2).copy_from(batch, b.view(0, 2));
  two.function()(batch, one_thread, {b.view(2, 6), View<const int>{a}});
  CHECK(edges() == "1>2 0>3");

  // A call that is refused leaves nothing behind.
  CHECK_THROWS(two(batch.writes(b), {.block = 2000}, a, b));
  two(batch, one_thread, c, nullptr);
  a.fill(batch, 1);
  b.fill(batch, 1);
  CHECK(edges().empty());
}

TEST_CASE_METHOD(ConcurrentRig, "A const void* may write, unless the source says that it is const",
                 "[nvrtc]") {
  // `gantry bind` writes this type for any address in plain PTX.
  const auto any_address = plain.kernel<void(const void*)>("one");
  any_address(batch, one_thread, a);
  any_address(batch, one_thread, b);
  any_address(batch, one_thread, a);
  CHECK(edges() == "0>2");
  any_address(batch, one_thread, a.ptr());
  two(batch, one_thread, nullptr, a);
  CHECK(edges() == "0>1");

  const auto reader =
      compile_kernel<void(const void*)>(context, "__global__ void k(const void*) {}", "k");
  reader(batch, one_thread, a);
  reader(batch, one_thread, a.ptr());
  CHECK(edges().empty());
}

TEST_CASE_METHOD(ConcurrentRig, "What cannot be bounded is ordered with all that it might touch") {
  const auto between_a_write_and_a_read = [&](auto launch) {
    a.fill(batch, 1);
    two(batch, one_thread, nullptr, b);
    launch();
    return edges();
  };
  const Texture texture{c.view()};
  const Span span{c.ptr().native(), 8};
  const auto takes_span = plain.kernel<void(Span)>("blob");
  CHECK(between_a_write_and_a_read([&] { two(batch, one_thread, nullptr, c.ptr()); }) == "0>2");
  CHECK(between_a_write_and_a_read([&] { two(batch, one_thread, c.ptr(), nullptr); }) == "0>2 1>2");
  CHECK(between_a_write_and_a_read([&] { takes_span(batch, one_thread, span); }) == "0>2");
  CHECK(between_a_write_and_a_read([&] { takes_span(batch.reads(c), one_thread, span); }).empty());
  CHECK(between_a_write_and_a_read([&] { two(batch.reads(b), one_thread, b.ptr(), nullptr); }) ==
        "1>2");
  CHECK(between_a_write_and_a_read([&] {
          two(batch, one_thread, Endless{b.ptr()}, nullptr);
        }).ends_with("1>2"));
  CHECK(between_a_write_and_a_read([&] { two(batch.writes(b), one_thread, c, nullptr); }) == "1>2");
  CHECK(between_a_write_and_a_read([&] {
          plain.kernel<void(TextureHandle)>("one")(batch, one_thread, texture);
        }) == "0>2");
  CHECK(between_a_write_and_a_read([&] {
          plain.function("blob")(batch, one_thread,
                                 {Argument::from_bytes(std::array<std::byte, 16>{})});
        }) == "0>2 1>2");
  const auto takes_integer = plain.kernel<void(std::uint64_t)>("one");
  CHECK(between_a_write_and_a_read([&] { takes_integer(batch, one_thread, 1000U); }).empty());
#ifndef _WIN32  // Under Wine, the dry-run driver's addresses are lower than a GPU's can be.
  CHECK(between_a_write_and_a_read([&] { takes_integer(batch, one_thread, c.ptr().address()); }) ==
        "0>2 1>2");
#endif
  const Buffer<DevicePtr<int>> table{context, 1};
  CHECK(between_a_write_and_a_read([&] { plain.function("one")(batch, one_thread, {table}); }) ==
        "0>2 1>2");
  CHECK(between_a_write_and_a_read([&] {
          Function::adopt(context, two.native())(batch, one_thread, {c, nullptr});
        }) == "0>2 1>2");
}

TEST_CASE_METHOD(ConcurrentRig,
                 "A kernel reads its module's constants and may write its variables") {
  const auto biased = plain.kernel<void()>("biased");
  const auto counts = plain.kernel<void()>("counts");
  plain.constant<int>("bias").upload(batch, 1);
  biased(batch, one_thread);
  biased(batch, one_thread);
  counts(batch, one_thread);
  two(batch, one_thread, a, plain.global<int>("total"));
  const std::string dot = batch.graphviz();
  CHECK(contains(dot, R"(1 [label="1: biased"])"));
  CHECK(contains(dot,
                 R"(0 -> 1 [label="0 writes its destination; 1 reads its module's constants"])"));
  CHECK(contains(dot, "3 may write its module's variables; 4 reads argument 1"));
  CHECK(edges() == "0>1 0>2 3>4");

  const Module indirect{context, support::ptx(R"(.global .u32 cell;
      .const .u64 address = generic(cell);
      .entry put() { .reg .b64 at; ld.const.u64 at, [address]; st.u32 [at], 1; ret; })")};
  const auto put = indirect.kernel<void()>("put");
  put(batch, one_thread);
  put(batch, one_thread);
  CHECK(edges() == "0>1");
}

TEST_CASE_METHOD(ConcurrentRig,
                 "Independent calls make eight chains, and the edges are part of the shape",
                 "[dry]") {
  Buffer<int> many{context, 32};
  for (std::size_t i = 0; i < 10; ++i) two(batch, one_thread, many.view(i, 1), a);
  CHECK(contains(batch.graphviz(), "keeps the graph at most 8 wide"));
  CHECK(edges() == "0>8 1>9");
  for (std::size_t round = 0; round < 30; ++round) {
    two(batch, one_thread, many.view(round, 1), a);
    two(batch, one_thread, b, round % 2 == 0 ? many.view(round, 1) : c.view());
    batch.submit();
  }
  CHECK(dry_run::calls("cuGraphInstantiateWithFlags") == 2);
}

TEST_CASE("Random concurrent batches over overlapping views give the stream's bits") {
  const Context context = support::start_driver();
  for (const char* kernel : {"mix", "mix_late"}) {
    dry_run::on_launch(kernel, [](const dry_run::Launch& launch) {
      const auto* in = launch.argument<const unsigned*>(0);
      auto* out = launch.argument<unsigned*>(1);
      const auto size = launch.argument<unsigned>(2);
      const unsigned salt = launch.argument<unsigned>(3) + launch.variable<unsigned>("table")[0];
      for (unsigned i = 0; i < size; ++i) out[i] = (out[i] * 2654435761U) ^ (in[i] + salt);
    });
  }
  const Module module{context, support::built("forms.fatbin")};
  const Stream stream{context};
  for (unsigned seed = 0; seed < (driver_info().dry_run ? 20U : 200U); ++seed) {
    INFO("seed " << seed);
    Batch batch{stream, {.concurrent = true}};
    OverlappingProgram program{module, seed};
    const bool is_same =
        program.run(stream, batch, [&] { batch.submit(); }) == program.run(stream, stream, [] {});
    CHECK(is_same);
  }
  if (driver_info().dry_run) CHECK(dry_run::calls("cuGraphLaunch") > 600);
}

TEST_CASE_METHOD(support::Rig,
                 "Every launch in a graph sees the constants that were uploaded just before it") {
  const auto weights = module.constant<float[4]>("weights");
  const auto read_weights = module.kernel<void(float*)>("read_weights");
  constexpr std::size_t pairs = 16;
  const std::size_t rounds = driver_info().dry_run ? 10 : 2000;
  Buffer<float> out{context, 4 * pairs * rounds};
  std::vector<float> expected;
  for (const bool concurrent : {false, true}) {
    Batch batch{stream, {.concurrent = concurrent}};
    expected.clear();
    for (std::size_t i = 0; i < pairs * rounds; ++i) {
      const auto value = static_cast<float>(i + (concurrent ? 7 : 0));
      expected.insert(expected.end(), {value, -value, 1, value});
      weights.upload(batch, std::span{expected}.last(4));
      read_weights(batch, {.grid = 300, .block = 1}, out.view(4 * i, 4));
      if (i % pairs == pairs - 1) batch.submit();
    }
    CHECK((out.to_vector(stream) == expected));
  }
}

TEST_CASE_METHOD(support::Rig,
                 "An upload of any small size arrives whole through a graph, and no more") {
  Buffer<unsigned char> device{context, 4096};
  PinnedBuffer<unsigned char> pinned{context, 4096};
  Batch batch{stream};
  for (const View<unsigned char>& whole : {device.view(), View<unsigned char>{pinned}}) {
    std::vector<unsigned char> expected(whole.size());
    whole.fill(stream, 0);
    for (std::size_t size = 1; size < 2100; ++size) {
      const std::size_t first = size % 13;
      for (std::size_t i = 0; i < size; ++i)
        expected[first + i] = static_cast<unsigned char>(size + i);
      whole.view(first, size).upload(batch, std::span{expected}.subspan(first, size));
      whole.view(4000, 1).fill(batch, 0);
      batch.submit();
      REQUIRE((whole.to_vector(stream) == expected));
    }
  }
}
