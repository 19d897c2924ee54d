// Seeded random programs give the same bits through a batch as on its stream.

#include <random>

#include <gantry/dry_run/dry_run.hpp>

#include "support/rig.hpp"

using namespace gantry;

namespace {

struct Salts {
  char tag;
  unsigned values[5];
};

using Mix = void(const unsigned*, unsigned*, unsigned, unsigned);
constexpr unsigned cells = 384;

void stand_in_for_mixing() {
  const auto stir = [](const dry_run::Launch& launch, std::size_t first, unsigned salt) {
    const auto* in = launch.argument<const unsigned*>(first);
    auto* out = launch.argument<unsigned*>(first + 1);
    salt +=
        (launch.grid.x * 31) + (launch.block.x * 7) + static_cast<unsigned>(launch.shared_bytes);
    const auto table = launch.variable<unsigned>("table");
    for (unsigned i = 0; i < cells; ++i)
      out[i] = (out[i] * 2654435761U) ^ (in[(i + 1) % cells] + salt + table[i % 4]);
  };
  for (const char* kernel : {"mix", "mix_late"}) {
    dry_run::on_launch(kernel, [=](const dry_run::Launch& launch) {
      stir(launch, 0, launch.argument<unsigned>(3));
    });
  }
  dry_run::on_launch("mix_salts", [=](const dry_run::Launch& launch) {
    const auto salts = launch.argument<Salts>(1);
    stir(launch, 2,
         static_cast<unsigned>(launch.argument<short>(0) + salts.tag) + salts.values[0] +
             (salts.values[4] * 3));
  });
}

class Program {
 public:
  Program(const Context& context, unsigned seed)
      : module_(context, support::built("forms.fatbin")), random_(seed) {
    for (int i = 0; i < 3; ++i) buffers_.emplace_back(context, cells);
    // A few lists of calls come again and again, with other values; some seeds have too many.
    lists_.resize(1 + (seed % 4 == 0 ? 24 : below(5)));
    for (std::vector<unsigned>& list : lists_) {
      list.resize(1 + below(14));
      for (unsigned& call : list) call = below(seed % 2 == 0 ? 5 : 11);
    }
  }

  /// `queue` is the stream or a batch, and `submit` ends a pass. Nothing waits until the end.
  template <class Queue, class Submit>
  std::vector<unsigned> run(const Stream& stream, Queue& queue, Submit submit) {
    for (Buffer<unsigned>& buffer : buffers_) buffer.fill(stream, 1);
    digest_.fill(stream, 0);
    for (int pass = 0; pass < 300; ++pass) {
      // Now and then a pass has the values of an earlier one, so that some nodes stay as they are.
      std::mt19937 values{below(3) == 0 ? 0 : random_()};
      for (const unsigned call : lists_[below(lists_.size())]) make_call(queue, call, values);
      for (std::size_t i = 0; i < 3; ++i)
        mix_(queue, {.grid = 2, .block = 64}, buffers_[i], digest_, cells, pass);
      submit();
      if (below(10) == 0) mix_(stream, {.grid = 1, .block = 32}, digest_, buffers_[0], cells, pass);
    }
    return digest_.to_vector(stream);
  }

 private:
  unsigned below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }

  template <class Queue>
  void make_call(Queue& queue, unsigned call, std::mt19937& values) {
    const auto next = [&] { return static_cast<unsigned>(values()); };
    const unsigned first = next() % 3;
    Buffer<unsigned>& in = buffers_[first];
    Buffer<unsigned>& out = buffers_[(first + 1 + (next() % 2)) % 3];
    LaunchConfig config{.grid = 1 + (next() % 5),
                        .block = 32 * (1 + (next() % 4)),
                        .shared_bytes = std::size_t{next() % 3} * 30000};
    const unsigned salt = next();
    const unsigned start = next() % 100;
    const unsigned count = 1 + (next() % 200);
    config.programmatic = call == 2 || call == 3;
    if (call == 4) config.priority = -1;
    switch (call) {
      case 1:
        return mix_salts_(queue, config, start, Salts{'a', {salt, 0, 0, 0, count}}, in, out, cells);
      case 2:
      case 3: return mix_late_(queue, config, in, out, cells, salt);
      case 5: return table_.upload(queue, {salt, start, count, 0});
      case 6: return out.view(start, count).upload(queue, std::vector(count, salt));
      case 7: return out.view(start, count).copy_from(queue, in.view(salt % 100, count));
      case 8: return out.view(start, 40).fill(queue, salt | 0x100U);
      case 9: return out.view(start, 40).fill(queue, (salt % 256) * 0x01010101U);
      case 10: return mix_.function()(queue, config, {in, out, cells, salt});
      default: return mix_(queue, config, in, out, cells, salt);
    }
  }

  Module module_;
  Kernel<Mix> mix_ = module_.kernel<Mix>("mix");
  Kernel<Mix> mix_late_ = module_.kernel<Mix>("mix_late");
  using MixSalts = void(short, Salts, const unsigned*, unsigned*, unsigned);
  Kernel<MixSalts> mix_salts_ = module_.kernel<MixSalts>("mix_salts");
  Constant<unsigned[4]> table_ = module_.constant<unsigned[4]>("table");
  std::mt19937 random_;
  std::vector<Buffer<unsigned>> buffers_;
  Buffer<unsigned> digest_{module_.context(), cells};
  std::vector<std::vector<unsigned>> lists_;
};

}  // namespace

TEST_CASE("A batch has exactly the effect of the same calls on its stream") {
  const Context context = support::start_driver();
  const bool is_dry = driver_info().dry_run;
  if (is_dry) stand_in_for_mixing();
  const Stream stream{context};
  std::vector<unsigned> previous;
  for (unsigned seed = 1; seed <= (is_dry ? 4U : 60U); ++seed) {
    INFO("seed " << seed);
    const std::vector<unsigned> expected = Program{context, seed}.run(stream, stream, [] {});
    Batch batch{stream};
    REQUIRE(Program{context, seed}.run(stream, batch, [&] { batch.submit(); }) == expected);
    REQUIRE(std::exchange(previous, expected) != expected);
  }
  if (is_dry) CHECK(dry_run::calls("cuGraphLaunch") > 600);
}
