// Filters the rows of an image on the GPU, with one kernel loaded in three ways.

#include <cstdio>
#include <filesystem>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <gantry/dry_run/dry_run.hpp>
#include <gantry/gantry.hpp>
#include <gantry/image/contents.hpp>

#include "pgm.hpp"

namespace {

/// As in ptx/row_filter.cu.
struct Volume {
  int width, height, depth, row_pitch, slice_pitch;
};
using RowFilter = void(const float*, float*, Volume, int);

constexpr const char* usage =
    "usage: row_filter [IMAGE.pgm] [--output FILE.pgm] [--radius 1..7] [--need-gpu]";

struct Options {
  std::string input;
  std::string output = "filtered.pgm";
  int radius = max_radius;
  bool need_gpu = false;
  bool help = false;
};

Options parse_options(std::span<char*> words) {
  Options options;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string word = words[i];
    const auto value = [&]() -> std::string {
      if (++i == words.size()) throw std::runtime_error(word + " needs a value\n" + usage);
      return words[i];
    };
    if (word == "--output" || word == "-o") {
      options.output = value();
    } else if (word == "--radius") {
      const std::string digit = value();
      options.radius = digit.size() == 1 ? digit[0] - '0' : 0;
      if (options.radius < 1 || options.radius > max_radius) {
        throw std::runtime_error("the radius is 1 to 7, not " + digit);
      }
    } else if (word == "--need-gpu") {
      options.need_gpu = true;
    } else if (word == "--help" || word == "-h") {
      options.help = true;
    } else if (word.starts_with('-') || !options.input.empty()) {
      throw std::runtime_error("unexpected '" + word + "'\n" + usage);
    } else {
      options.input = word;
    }
  }
  if (std::error_code absent; std::filesystem::equivalent(options.input, options.output, absent)) {
    throw std::runtime_error(options.output + " is the input; name another with --output");
  }
  return options;
}

Volume volume_of(const Stack& stack, std::size_t pitch) {
  const int row_pitch = static_cast<int>(pitch);
  return {stack.width, stack.height, stack.depth, row_pitch, row_pitch * stack.height};
}

std::vector<float> filter_on_gpu(const gantry::Module& module, const gantry::Stream& stream,
                                 const Stack& stack, const Taps& weights, int radius,
                                 bool show_launch) {
  // Both are checked against the module here, once.
  const auto taps = module.constant<float[15]>("taps");
  const auto filter = module.kernel<RowFilter>("row_filter");

  const auto width = static_cast<std::size_t>(stack.width);
  const auto height = static_cast<std::size_t>(stack.height);
  const auto depth = static_cast<std::size_t>(stack.depth);
  gantry::PitchedBuffer<float> in{module.context(), width, height, depth};
  gantry::PitchedBuffer<float> out{module.context(), width, height, depth};
  in.upload(stream, stack.samples);
  // So that a sample which the kernel skips cannot pass for one from an earlier run.
  out.upload(stream, std::vector(stack.samples.size(), std::numeric_limits<float>::quiet_NaN()));
  taps.upload(stream, weights);

  filter(stream, {.grid = {depth, (height + 7) / 8}, .block = {32, 8}}, in, out,
         volume_of(stack, in.pitch()), radius);

  if (show_launch) {
    std::printf("\n%s\n\nThe launch, as the dry-run driver received it:\n%s\n\n",
                filter.report().text().c_str(), gantry::dry_run::launches().back().text().c_str());
  }
  return out.to_vector(stream);
}

void show_wrong_signature(const gantry::Module& module) {
  try {
    static_cast<void>(module.kernel<void(const float*, float*, Volume, double)>("row_filter"));
  } catch (const gantry::SignatureError& error) {
    std::printf("\nDeclaring the radius as a double gets:\n%s\n", error.what());
    return;
  }
  throw std::logic_error("a wrong signature was accepted");
}

void show_packing(const char* file, const Volume& volume, int radius) {
  const auto image = gantry::Image::from_file(std::string(KERNEL_FOLDER "/") + file);
  const auto packed =
      gantry::pack<RowFilter>(image, "row_filter", {}, gantry::DevicePtr<float>{0x1000},
                              gantry::DevicePtr<float>{0x2000}, volume, radius);
  std::printf("\nPacked for the %d-bit %s, with buffers at 0x1000 and 0x2000 (%zu bytes):\n",
              image.entry().address_size.value_or(0), file, packed.size());
  for (std::size_t i = 0; i < packed.count(); ++i) {
    const std::size_t end = i + 1 < packed.count() ? packed.offset(i + 1) : packed.size();
    std::printf("  offset %2zu ", packed.offset(i));
    for (std::size_t at = packed.offset(i); at < end; ++at) {
      std::printf("%s%02x", at % 4 == 0 ? " " : "", static_cast<unsigned>(packed.data()[at]));
    }
    std::printf("\n");
  }
}

bool have_gpu() {
  try {
    if (!gantry::driver_info().dry_run) return true;
    std::printf("No GPU is in use: GANTRY_DRIVER selects the dry-run driver.\n");
  } catch (const gantry::DriverError& error) {
    const std::string_view reason = error.what();
    std::printf("No GPU here (%s).\n", std::string(reason.substr(0, reason.find('\n'))).c_str());
  }
  return false;
}

int run(const Options& options) {
  const Stack stack = options.input.empty() ? generate_stack() : read_pgm(options.input);
  const bool on_gpu = have_gpu();
  if (!on_gpu && options.need_gpu) throw std::runtime_error("--need-gpu: there is none");
  if (!on_gpu) gantry::select_driver("dry-run");

  const auto context = gantry::Context::primary(0);
  const gantry::Stream stream{context};
  const gantry::Arch arch = context.device().arch();
  std::printf("Filtering %d x %d x %d samples with radius %d on %s (%s).\n", stack.width,
              stack.height, stack.depth, options.radius,
              on_gpu ? context.device().name().c_str() : "the dry-run driver", arch.name().c_str());

  const std::pair<std::string_view, gantry::Image> ways[] = {
      {"PTX", gantry::Image::from_file(KERNEL_FOLDER "/row_filter.ptx")},
      {"cubin", gantry::Image::from_file(CUBIN_FOLDER "/row_filter.sm_" +
                                         std::to_string(arch.number / 10) + "x.cubin")},
      {"NVRTC", gantry::compile(gantry::Source::from_file(KERNEL_FOLDER "/row_filter.cu"))}};
  const Taps weights = leaning_blur(options.radius);
  const Stack expected = filter_on_cpu(stack, weights, options.radius);
  Stack result = stack;
  bool right = true;
  for (const auto& [way, image] : ways) {
    result.samples = filter_on_gpu({context, image}, stream, stack, weights, options.radius,
                                   !on_gpu && way == "PTX");
    std::printf("  %-6s ", std::string(way).c_str());
    if (!on_gpu) {
      std::printf("loaded and checked; its launch was recorded, not run\n");
      continue;
    }
    const float difference = largest_difference(result.samples, expected.samples);
    const bool agrees = difference < 1e-5F;
    std::printf("%s the CPU reference: the largest difference is %.1e\n",
                agrees ? "agrees with" : "DIFFERS FROM", difference);
    right = right && agrees;
  }
  show_wrong_signature({context, ways[0].second});

  if (!on_gpu) {
    const gantry::PitchedBuffer<float> row{context, static_cast<std::size_t>(stack.width), 1};
    for (const char* file : {"row_filter.ptx", "row_filter.32.ptx"}) {
      show_packing(file, volume_of(stack, row.pitch()), options.radius);
    }
    std::printf("\nNo kernel ran, so nothing was compared and no image was written.\n");
  } else if (right) {
    write_pgm(options.output, result);
    std::printf("\nWrote %s.\n", options.output.c_str());
  }
  return right ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const Options options = parse_options({argv + 1, argv + argc});
    if (!options.help) return run(options);
    std::puts(usage);
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "row_filter: %s\n", error.what()));
    return 2;
  }
}
