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

/// A Windows object file with a fatbin in a section of this name.
std::string windows_object(const support::Scratch& scratch, const std::string& format,
                           const std::string& section) {
  if (!support::contains(support::run("objcopy --info"), "pe-bigobj-x86-64"))
    SKIP("these binutils do not write Windows files");
  const std::string object = scratch.path("an_object_with_a_long_name.obj");
  support::run("objcopy -I binary -B i386:x86-64 --long-section-names=enable -O " + format +
               " --rename-section .data=" + section + " " BUILT_FOLDER "/names.fatbin " + object);
  return object;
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

// CUDA 13.0 has no --concat, so these two are stored. fatbinary 13.5 made them of cubins and PTX of
// form 04: one with --compress-mode=speed, and one with --compress-mode=size, --ident and
// --cmdline.
TEST_CASE("Entries that were compressed together are read apart") {
  const support::Scratch scratch;
  const std::string source = form_file("04_over_aligned");
  std::map<std::string, Layouts> expected;
  for (const std::string arch : {"sm_80", "sm_90a", "sm_100", "sm_120"})
    expected[arch + " cubin"] =
        layouts(assemble(scratch, PTXAS " " + source + " -arch=" + arch).entry());
  expected["sm_75 PTX"] = expected["sm_80 PTX"] = expected["sm_80 cubin"];

  for (const std::string packing : {"lz4", "zstd"}) {
    INFO(packing);
    const Image fatbin = Image::from_file(FORMS_FOLDER "/../concatenated_" + packing + ".fatbin");
    std::map<std::string, Layouts> found;
    for (std::size_t i = 0; i < fatbin.entry_count(); ++i) {
      const ImageEntry& entry = fatbin.entry(i);
      found[entry.arch.name() + (entry.format == Format::ptx ? " PTX" : " cubin")] = layouts(entry);
    }
    CHECK(fatbin.entry_count() == expected.size());
    CHECK(found == expected);
  }
}

TEST_CASE("A corrupt table of concatenated entries is refused") {
  const auto with_byte = [](std::size_t at, char value) {
    std::string bytes = support::read_file(FORMS_FOLDER "/../concatenated_lz4.fatbin");
    bytes[at] = value;
    return MESSAGE(ImageError, Image::from_memory(bytes, "k").entry(0));
  };
  constexpr std::size_t count = 16 + 64;
  constexpr std::size_t first_header = count + 8;
  CHECK(with_byte(count, 1) ==
        "k: it is corrupt: other data follows a table of concatenated entries");
  CHECK(with_byte(count, 65) == "k: 65 entries are concatenated, and the limit is 64");
  CHECK(support::contains(with_byte(count, 3), "lies outside a table of entries"));
  CHECK(support::contains(with_byte(first_header + 6, 1), "lies outside the concatenated entries"));
}

TEST_CASE("Windows objects, DLLs and archives have the fatbins that went into them") {
  const support::Scratch scratch;
  const Image fatbin = support::built("names.fatbin");
  const std::string dll = scratch.path("k.dll");
  const std::string archive = scratch.path("k.lib");
  for (const std::string format : {"pe-x86-64", "pe-bigobj-x86-64"}) {
    for (const std::string section : {".nv_fatbin", "__nv_relfatbin", ".rdata"}) {
      const std::string object = windows_object(scratch, format, section);
      support::run("ld -m i386pep --shared -s " + object + " -o " + dll);
      support::run("ar rc " + archive + " " + object);
      for (const std::string& file : {object, dll, archive}) {
        INFO(format << ' ' << section << ' ' << file);
        const Image image = Image::from_file(file);
        REQUIRE(image.entry_count() == fatbin.entry_count());
        for (std::size_t i = 0; i < image.entry_count(); ++i)
          CHECK(layouts(image.entry(i)) == layouts(fatbin.entry(i)));
      }
    }
  }
}

TEST_CASE("A damaged Windows file is refused") {
  const support::Scratch scratch;
  const auto refusal = [](const std::string& bytes) {
    return MESSAGE(ImageError, Image::from_memory(bytes, "k"));
  };
  const std::string object = windows_object(scratch, "pe-x86-64", ".nv_fatbin");
  support::run("ld -m i386pep --shared -s " + object + " -o " + scratch.path("k.dll"));
  // The linker has cut the section's name to eight characters. It still promises fatbins.
  for (const std::string& file : {object, scratch.path("k.dll")}) {
    std::string bytes = support::read_file(file);
    CHECK(support::contains(refusal(bytes.substr(0, bytes.size() / 2)),
                            "it is cut short or corrupt"));
    bytes[bytes.find("\x50\xED\x55\xBA")] = 'x';
    CHECK(refusal(bytes) == "k: it is corrupt: other data follows a fatbin");
  }
  CHECK(refusal("MZ" + std::string(100, '\0')) ==
        "k: it starts as a Windows program does, but has no PE header");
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
