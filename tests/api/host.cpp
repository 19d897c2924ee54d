#include <algorithm>
#include <filesystem>

#include <gantry/abi/untyped.hpp>
#include <gantry/gantry.hpp>
#include <gantry/image/contents.hpp>

#include "expect.hpp"

namespace {

struct Tensor {
  float* data;
};

struct Counted {
  Counted() = default;
  Counted(const Counted& other) : value(other.value + 0) {}
  int value = 3;
};

}  // namespace

template <>
struct gantry::ToDevice<Tensor> {
  static DevicePtr<float> convert(const Tensor& tensor) { return device_ptr(tensor.data); }
};

template <>
inline constexpr bool gantry::copy_bytewise<Counted> = true;

using namespace gantry;

namespace {

void use_packing() {
  constexpr DevicePtr<float> pointer{0x1000};
  static_assert((pointer + 2 - 1).address() == 0x1004 && pointer &&
                DevicePtr<const void>{} == nullptr);
  static_assert(device_ptr<float>(CUdeviceptr{0x1000}) == pointer);
  expect(device_ptr<float>(static_cast<void*>(pointer.native())) == pointer);

  const PackedArguments narrow =
      pack<void(float*, DeviceSize, DeviceLong)>(Abi::ilp32, Tensor{pointer.native()}, 1, -1);
  expect(narrow.abi() == Abi::ilp32 && narrow.count() == 3 && narrow.size() == 12);
  expect(narrow.offset(2) == 8 && narrow.data()[1] == std::byte{0x10});
  for (const Abi abi : {Abi::lp64, Abi::llp64, Abi::ilp32_sysv, host_abi})
    expect(pack<void(int, AnyInteger<2>)>(abi, 1, -1).size() == 6);
  expect(pack<void(Counted)>(host_abi, Counted{}).data()[0] == std::byte{3});
  const auto error = caught<ArgumentError>([] { return pack<void(short)>(host_abi, 1 << 20); });
  expect(error.where().line() != 0 && std::is_base_of_v<std::runtime_error, ArgumentError>);
  expect(pack<void(AnyInteger<1>)>(host_abi, AnyInteger<1>{.bytes = {7}}).data()[0] ==
         std::byte{7});
}

Image use_compiler() {
  const std::string padded = instantiation<float>("pad", 4);
  expect(padded == "pad<float, 4>" && type_name<const int*>() == "const int*");
  const Source source{kernel_source, "k.cu"};
  expect(source.name == "k.cu" && source.text == kernel_source);
  const CompileOptions options{.arch = Arch::parse("sm_80"),
                               .format = Format::ptx,
                               .include_paths = {"."},
                               .defines = {"FAST=1"},
                               .headers = {{"", "empty.h"}},
                               .instantiations = {padded},
                               .flags = {"--use_fast_math"},
                               .cache = false,
                               .precompile_headers = false};
  expect(!caught<CompileError>([&] { return compile("wrong", options); }).log().empty());
  caught<CompileError>([] { return Source::from_file("absent.cu"); });
  return compile(source, options);
}

void use_contents(const Image& image) {
  const ImageEntry& entry = image.entry(0);
  expect(image.entry_count() == 1 && entry.format != Format::cubin &&
         entry.format != Format::other);
  expect(entry.arch == Arch{.number = 80, .suffix = '\0'} && entry.arch.name() == "sm_80");
  expect(entry.address_size == 64 && entry.ptx_version >= 80);
  // NVRTC 12.0 adds variables of its own.
  expect(std::ranges::count_if(entry.variables, [](const VariableInfo& variable) {
           return variable.name.find("_INTERNAL_") == std::string_view::npos;
         }) == 3);

  const KernelInfo& kernel = *std::ranges::find(entry.kernels, "scale", &KernelInfo::name);
  expect(kernel.name == "scale" && kernel.line > 0 && !kernel.body.empty());
  expect(kernel.max_block == KernelInfo::Dimensions{{128, 1, 1}});
  expect(!kernel.required_block && !kernel.cluster && !kernel.grid_counts_clusters);
  const ParameterInfo& factor = kernel.parameters.at(1);
  expect(!factor.name.empty() && factor.type == ".f32" && factor.elements == 0);
  expect(factor.size == 4 && factor.align == 4 && factor.offset == 8);
  for (const DeclaredKind kind :
       {DeclaredKind::unknown, DeclaredKind::integer, DeclaredKind::floating, DeclaredKind::pointer,
        DeclaredKind::reference})
    expect((factor.kind == kind) == (kind == DeclaredKind::floating));

  const VariableInfo& counter = *std::ranges::find(entry.variables, "counter", &VariableInfo::name);
  expect(counter.name == "counter" && counter.size == 4 && counter.type == ".u32" &&
         counter.line > 0);
  expect(counter.kind == DeclaredKind::integer && !counter.initialiser.empty());
  for (const Space space : {Space::constant, Space::global, Space::shared, Space::reference})
    expect((counter.space == space) == (space == Space::global));
}

void use_images(const Image& image) {
  const std::string_view bytes = image.bytes();
  expect(image.warnings().empty() && Image::from_memory(bytes, "k.ptx").name() == "k.ptx");
  expect(Image::from_memory(std::as_bytes(std::span{bytes})).bytes() == bytes);
  expect(Image::from_memory(std::vector<char>{bytes.begin(), bytes.end()}).bytes() == bytes);
  expect(Image::from_memory(std::vector<unsigned char>{bytes.begin(), bytes.end()}).bytes() ==
         bytes);
  expect(Image::from_file(std::filesystem::path{PTX_FILE}).bytes() ==
         Image::from_file(PTX_FILE).bytes());
  const auto error =
      caught<ImageError>([] { return Image::from_memory(".version 8.0\n.entry k("); });
  expect(error.line() == 2 && error.column() > 0);
}

void use_checks(const Image& image) {
  const Target target{.abi = Abi::lp64, .arch = {90}};
  expect(verify<void(float*, float)>(image, "scale", target).clean());
  expect(verify<void(AnyInteger<8>, Untyped<4>)>(image, "scale").ok());
  expect(pack<void(float*, float)>(image, "scale", target, nullptr, 2).size() == 12);
  const Report report = caught<SignatureError>([&] {
                          return pack<void(float*, int)>(image, "scale", {}, nullptr, 2);
                        }).report();
  const Finding& finding = report.findings().front();
  expect(!report.ok() && report.text().find(finding.message) != std::string::npos);
  expect(finding.parameter == 1 && finding.severity == Severity::error &&
         finding.severity != Severity::warning);
}

}  // namespace

void use_host_side() {
  use_packing();
  const Image image = use_compiler();
  use_contents(image);
  use_images(image);
  use_checks(image);
}
