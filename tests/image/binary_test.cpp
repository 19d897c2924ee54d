#include <algorithm>
#include <cstdio>
#include <map>
#include <random>
#include <sstream>

#include <gantry/check/verify.hpp>

#include "support/support.hpp"

using namespace gantry;

namespace {

/// For each kernel, the offset and size of each parameter. 0xffff is cuobjdump's "no offset".
using Layouts = std::map<std::string, std::map<std::size_t, std::pair<std::size_t, std::size_t>>>;

Layouts layouts(const ImageEntry& entry) {
  Layouts all;
  for (const KernelInfo& kernel : entry.kernels) {
    auto& parameters = all[std::string(kernel.name)];
    for (const ParameterInfo& parameter : kernel.parameters) {
      parameters.emplace(parameters.size(),
                         std::pair{parameter.offset.value_or(0xffff), parameter.size});
    }
  }
  return all;
}

Layouts according_to_cuobjdump(const std::string& cubin) {
  std::istringstream lines{support::run(CUOBJDUMP " -elf " + cubin)};
  Layouts all;
  std::string kernel;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(".nv.info.")) all[kernel = line.substr(9)];
    const auto number = [&](const char* label) {
      return std::stoul(line.substr(line.find("0x", line.find(label))), nullptr, 16);
    };
    if (line.find("Ordinal :") != std::string::npos)
      all[kernel][number("Ordinal")] = {number("Offset"), number("Size")};
  }
  std::istringstream symbols{support::run(CUOBJDUMP " -symbols " + cubin)};
  Layouts entries;
  for (std::string line; std::getline(symbols, line);) {
    const std::string name = line.substr(line.rfind(' ') + 1);
    if (line.find("STO_ENTRY") != std::string::npos && all.contains(name))
      entries[name] = all[name];
  }
  return entries;
}

std::string form_file(const std::string& name) { return FORMS_FOLDER "/" + name + ".ptx"; }

Image assemble(const support::Scratch& scratch, const std::string& command) {
  support::run(command + " -o " + scratch.path("k.cubin"));
  return Image::from_file(scratch.path("k.cubin"));
}

void skip_without(std::string_view tool) {
  if (tool.ends_with("NOTFOUND")) SKIP(tool);
}

template <class Info>
const Info& named(const std::vector<Info>& all, std::string_view name) {
  const auto found = std::ranges::find(all, name, &Info::name);
  REQUIRE(found != all.end());
  return *found;
}

}  // namespace

TEST_CASE("A cubin's parameters are those that cuobjdump lists") {
  skip_without(CUOBJDUMP);
  const support::Scratch scratch;
  for (const std::string flags : {"-arch=sm_75", "-arch=sm_90 -c", "-arch=sm_90a -g"}) {
    for (const std::string name :
         {"01_scalar_types", "03_aggregates", "04_over_aligned", "05_no_parameters",
          "06_functions_and_calls", "19_identifiers", "20_large_parameters"}) {
      INFO(name << ' ' << flags);
      const Image cubin = assemble(scratch, PTXAS " " + flags + " " + form_file(name));
      CHECK(layouts(cubin.entry()) == according_to_cuobjdump(scratch.path("k.cubin")));
      CHECK(cubin.entry().arch == Arch::parse(flags.substr(6, flags.find(' ') - 6)));
      CHECK(cubin.entry().address_size == 64);
    }
  }
}

TEST_CASE("A cubin of the older ELF version is read too, in 32 and 64 bits") {
  skip_without(CUOBJDUMP);
  skip_without(OLD_PTXAS);
  const support::Scratch scratch;
  const Image narrow =
      assemble(scratch, OLD_PTXAS " -m32 -arch=sm_52 " + form_file("15_address_size_32"));
  CHECK(layouts(narrow.entry()) ==
        layouts(Image::from_file(form_file("15_address_size_32")).entry()));
  CHECK(narrow.entry().address_size == 32);
  CHECK(narrow.entry().arch == Arch{52});
  CHECK(named(narrow.entry().variables, "address").size == 4);

  const Image wide = assemble(scratch, OLD_PTXAS " -arch=sm_90a " + form_file("04_over_aligned"));
  CHECK(layouts(wide.entry()) == according_to_cuobjdump(scratch.path("k.cubin")));
  CHECK(wide.entry().arch == Arch{90, 'a'});
}

TEST_CASE("Mistake 9: PTX is laid out as ptxas lays it out for each architecture") {
  const support::Scratch scratch;
  std::istringstream architectures{support::run(NVCC " --list-gpu-code")};
  const std::string kernels = R"(
.entry tensor_map(.param .u32 a, .param .align 128 .b8 b[128], .param .align 32 .b8 c[32]) { ret; }
.entry at_the_edge(.param .u8 a, .param .align 128 .b8 b[4224]) { ret; }
.entry past_the_edge(.param .u8 a, .param .align 128 .b8 b[4224], .param .u8 c) { ret; })";
  const std::string source = scratch.write("k.ptx", support::ptx(kernels, "8.1", "sm_70").bytes());
  for (std::string arch; architectures >> arch;) {
    INFO(arch);
    const Image cubin = assemble(scratch, PTXAS " " + source + " -arch=" + arch);
    CHECK(layouts(support::ptx(kernels, "8.1", arch).entry()) == layouts(cubin.entry()));
  }
}

TEST_CASE("A cubin has the bounds, variables and references of its PTX") {
  const support::Scratch scratch;
  for (const std::string flags : {"", "-c"}) {
    for (const std::string name : {"14_launch_bounds", "13_initialisers", "10_opaque_parameters"}) {
      INFO(name << ' ' << flags);
      const Image source = Image::from_file(form_file(name));
      const Image cubin = assemble(scratch, PTXAS " -arch=sm_90 " + flags + " " + form_file(name));
      CHECK(layouts(cubin.entry()) == layouts(source.entry()));
      for (const KernelInfo& kernel : source.entry().kernels) {
        const KernelInfo& twin = named(cubin.entry().kernels, kernel.name);
        CHECK(std::tie(twin.max_block, twin.required_block, twin.cluster) ==
              std::tie(kernel.max_block, kernel.required_block, kernel.cluster));
      }
      for (const VariableInfo& variable : source.entry().variables) {
        const VariableInfo& twin = named(cubin.entry().variables, variable.name);
        CHECK(std::tie(twin.size, twin.space) == std::tie(variable.size, variable.space));
      }
    }
  }
}

TEST_CASE("A fatbin's entries are what went into it, however they are compressed") {
  const support::Scratch scratch;
  const std::string source = form_file("04_over_aligned");
  const Image cubin = assemble(scratch, PTXAS " -arch=sm_90a " + source);
  std::vector<std::size_t> sizes;
  for (const std::string mode : {"--compress=false", "--compress-all --compress-mode=speed",
                                 "--compress-all --compress-mode=size"}) {
    INFO(mode);
    support::run(FATBINARY " -64 " + mode + " --create=" + scratch.path("k.fatbin") +
                 " --image3=kind=elf,sm=90a,file=" + scratch.path("k.cubin") +
                 " --image3=kind=ptx,sm=75,file=" + source);
    const Image fatbin = Image::from_file(scratch.path("k.fatbin"));
    REQUIRE(fatbin.entry_count() == 2);
    const std::size_t elf = fatbin.entry(0).format == Format::cubin ? 0 : 1;
    CHECK(fatbin.entry(elf).arch == Arch{90, 'a'});
    CHECK(layouts(fatbin.entry(elf)) == layouts(cubin.entry()));
    CHECK(fatbin.entry(1 - elf).format == Format::ptx);
    CHECK(layouts(fatbin.entry(1 - elf)) == layouts(Image::from_file(source).entry()));
    sizes.push_back(fatbin.bytes().size());
  }
  CHECK((sizes[0] > sizes[1] && sizes[1] > sizes[2]));
}

TEST_CASE("A binary that is cut short is refused") {
  for (const char* name : {"names.cubin", "names.fatbin"}) {
    const std::string whole{support::built(name).bytes()};
    for (const std::size_t size :
         {std::size_t{5}, std::size_t{40}, whole.size() / 2, whole.size() - 1}) {
      CHECK(support::contains(MESSAGE(ImageError, Image::from_memory(whole.substr(0, size))),
                              "it is cut short or corrupt"));
    }
  }
}

TEST_CASE("Damage to an image gives a report or an ImageError, and nothing else") {
  std::mt19937 random{7};
  for (const char* name : {"names.cubin", "names.fatbin", "names.ptx"}) {
    const std::string whole{support::built(name).bytes()};
    int refused = 0;
    for (int round = 0; round < 300; ++round) {
      std::string damaged = whole;
      for (int i = 0; i < 20; ++i)
        damaged[random() % damaged.size()] = static_cast<char>(random() % 128);
      try {
        static_cast<void>(verify<void(float*, float)>(Image::from_memory(damaged), "scale"));
      } catch (const ImageError&) {
        ++refused;
      }
    }
    CHECK(refused > 0);
  }
}
