"""Holds verify to types of one size that are easily taken for each other.

Each type is a parameter in many forms, of kernels that nvcc and NVRTC compile. The right signature
must be clean. One with another type of the same family must be refused by each image whose mangled
names or source notes tell the two apart, and by no other.
"""

from __future__ import annotations

import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from generated import SKIPPED, Tools, run

FP8_FORMATS = "e4m3", "e5m2", "e8m0"
FIXED_SPANS = ["cuda::std::span<float, 4>", "cuda::std::span<float, 8>"]
MATRIX = "cuda::std::dextents<int, 2>"

# The compiler confirms that the types of a family differ, and that their sizes do not.
FAMILIES = [
    [
        *(f"__nv_fp8_{format_}" for format_ in FP8_FORMATS),
        *("__nv_fp6_e2m3", "__nv_fp6_e3m2", "__nv_fp4_e2m1", "__nv_fp4x2_e2m1"),
    ],
    ["__half", "__nv_bfloat16", "__nv_fp8x2_e4m3", "__nv_fp6x2_e3m2", "__nv_fp4x4_e2m1"],
    ["__half2", "__nv_bfloat162", "__nv_fp8x4_e5m2", "__nv_fp6x4_e2m3", "float"],
    [f"cuda::std::span<{of}>" for of in ("float", "double", "__half", "__nv_bfloat16")],
    FIXED_SPANS,
    ["cuda::std::complex<float>", "cuda::std::complex<int>"],
    [
        f"cuda::std::mdspan<float, {MATRIX}>",
        f"cuda::std::mdspan<double, {MATRIX}>",
        f"cuda::std::mdspan<float, {MATRIX}, cuda::std::layout_left>",
        "cuda::std::mdspan<float, cuda::std::dextents<unsigned, 2>>",
    ],
    ["notgantry::Tile<4, false>", "notgantry::Tile<8, false>", "notgantry::Tile<4, true>"],
    ["my::gantry::Box<int>", "my::gantry::Box<unsigned>", "my::gantry::Box<float>"],
    ["__int128", "unsigned __int128"],
    ["char", "bool"],
    ["Call<float>", "Call<int>"],
]
TYPES = [name for family in FAMILIES for name in family]

# Code that lacks a narrow float keeps its bits in an integer, which is only suspect.
BITS = {"__nv_fp8_e4m3": "unsigned char", "__half": "unsigned short", "__half2": "unsigned"}

HEADER = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>
#include <cuda/std/complex>
#include <cuda/std/mdspan>
#include <cuda/std/span>
namespace notgantry { template <int N, bool Flag> struct Tile { int rows; }; }
namespace my::gantry { template <class T> class Box { T value; }; }
template <class T> using Call = T (*)(T);
template <class T> struct Traits { using type = T; };
template <class... T> struct Plan {};
"""
STAGES = [f"stage_{i}_with_a_name_that_takes_up_room" for i in range(30)]


@dataclass(frozen=True)
class Form:
    """A kernel `{k}` with the type `{T}` somewhere in its parameter. `{n}` is the type's number."""

    parameter: str
    kernel: str = "__global__ void {k}({P}) {{}}"
    in_name: bool = True  # whether a mangled name shows the type


FORMS = [
    Form("{T}"),
    Form("{T}*"),
    Form("{T} const* const*"),
    Form("Plan<{T}>*"),
    Form("t{n}::Field", in_name=False),
    Form("t{n}::Elements", in_name=False),
    Form("{T}", 'extern "C" __global__ void {k}({P}) {{}}', in_name=False),
    Form("{T}*", 'extern "C" __global__ void {k}({P}) {{}}', in_name=False),
    Form("{T}*", '__global__ __attribute__((abi_tag("v2"))) void {k}({P}) {{}}'),
    Form(
        "{T}*",
        "template <class> __global__ void {k}({P}) {{}}\n"
        f"template __global__ void {{k}}<Plan<{', '.join(STAGES)}>>({{P}});",
    ),
    Form(
        "{T}",
        "template <class Of> __global__ void {k}(typename Of::type) {{}}\n"
        "template __global__ void {k}<const volatile Traits<{T}>>({P});",
        in_name=False,
    ),
    Form(
        "{T}*",
        'extern "C" __global__ void {k}({P}) {{}}\n__global__ void {k}({P}, int) {{}}',
        in_name=False,
    ),
]

# The last few forms try the kernel's name, for which a few types are enough.
FORMS_OF_EVERY_TYPE = 8
FEW_TYPES = ["__half", "cuda::std::span<float>", "my::gantry::Box<int>", "char"]


@dataclass(frozen=True)
class Case:
    kernel: str
    form: Form
    device: str
    host: str

    @property
    def signature(self) -> str:
        return parameter(self.form, self.host)


def all_types() -> list[str]:
    return TYPES + list(BITS.values())


def parameter(form: Form, type_: str) -> str:
    return form.parameter.format(T=type_, n=all_types().index(type_))


def make_cases() -> list[Case]:
    cases = []
    for number, form in enumerate(FORMS):
        for family in FAMILIES:
            for device in family:
                # The host cannot count the fields of a struct with one that has no default value.
                is_hidden = "{n}" in form.parameter and family is FIXED_SPANS
                if (number < FORMS_OF_EVERY_TYPE or device in FEW_TYPES) and not is_hidden:
                    kernel = f"k{number}_{TYPES.index(device)}"
                    hosts = [*family, BITS[device]] if device in BITS else family
                    cases += [Case(kernel, form, device, host) for host in hosts]
    return cases


def header() -> str:
    lines = [HEADER, *(f"struct {stage};" for stage in STAGES)]
    for number, type_ in enumerate(all_types()):
        lines.append(
            f"namespace t{number} {{ struct Field {{ int count; {type_} value; }}; "
            f"struct Elements {{ {type_} values[2]; }}; }}"
        )
    for first, *others in FAMILIES:
        lines += [
            f"static_assert(sizeof({first}) == sizeof({other}) && "
            f"!cuda::std::is_same_v<{first}, {other}>);"
            for other in others
        ]
    return "\n".join(lines) + "\n"


def device_source(cases: list[Case]) -> str:
    return header() + "\n".join(
        case.form.kernel.format(k=case.kernel, T=case.device, P=case.signature)
        for case in cases
        if case.host == case.device
    )


def host_source(cases: list[Case]) -> str:
    """A program that prints a verdict a case, for an image or for source that it compiles."""
    checks = ",\n".join(f'{{check<void({case.signature})>, "{case.kernel}"}}' for case in cases)
    return f"""#include <cstdio>
#include <gantry/check/verify.hpp>
#include <gantry/jit/compile.hpp>
{header()}
// Some of these hold a __half2, whose copy constructor is written out.
{"".join(bytewise(type_) for type_ in ("__half2", "__nv_bfloat162"))}
template <class Sig> gantry::Report check(const gantry::Image& image, const char* name) {{
  return gantry::verify<Sig>(image, name);
}}
const struct {{ decltype(&check<void()>) run; const char* kernel; }} cases[] = {{{checks}}};
int main(int, char** argv) {{
  const gantry::Image image = std::string_view{{argv[1]}}.ends_with(".cu")
      ? gantry::compile(gantry::Source::from_file(argv[1]), {{.arch = {{90}},
            .format = gantry::Format::ptx, .flags = {{"--device-int128"}}, .cache = false}})
      : gantry::Image::from_file(argv[1]);
  for (const auto& one : cases) {{
    const gantry::Report report = one.run(image, one.kernel);
    std::printf("%s %s\\n", report.clean() ? "clean" : report.ok() ? "warned" : "refused",
                report.clean() ? "" : report.findings()[0].message.c_str());
  }}
}}"""


def bytewise(type_: str) -> str:
    return "".join(
        f"template <> inline constexpr bool gantry::copy_bytewise<t{TYPES.index(type_)}::{name}> "
        "= true;\n"
        for name in ("Field", "Elements")
    )


def expected(case: Case, has_notes: bool) -> tuple[str, set[str]]:
    """What sort of case it is, and the verdicts that are right for it."""
    if case.host == case.device:
        return "right and clean", {"clean"}
    if not has_notes and not case.form.in_name:
        return "not provable and let pass", {"clean", "warned"}
    if case.host in BITS.values():
        return "bits and warned", {"warned"}
    return "contradicted and refused", {"refused"}


def main() -> int:
    tools = Tools()
    include = next(Path(word[8:]) for word in tools.compile if word.startswith("-isystem"))
    if not (include / "cccl/cuda/std/mdspan").exists() or not (include / "cuda_fp4.h").exists():
        print("skipped 'these are not the whole headers of CUDA 13 or later'")
        return SKIPPED
    cases = make_cases()
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        source, host = Path(name, "kernels.cu"), Path(name, "host.cpp")
        source.write_text(device_source(cases))
        host.write_text(host_source(cases))
        ptx, cubin = source.with_suffix(".ptx"), source.with_suffix(".cubin")
        run(tools.nvcc, "-std=c++20", "-w", "-arch=compute_90", "-ptx", source, "-o", ptx)
        run(tools.nvcc, "-arch=sm_90", "-cubin", ptx, "-o", cubin)
        # The device's char is signed, and this host's is not.
        flags = ("-w", "-funsigned-char", f"-isystem{include}/cccl")
        run(*tools.compile, *flags, host, *tools.link, "-o", host.with_suffix(""))
        for image in (ptx, cubin, source):
            lines = run(host.with_suffix(""), image).splitlines()
            assert len(lines) == len(cases)
            for case, line in zip(cases, lines):
                group, verdicts = expected(case, has_notes=image == source)
                good = line.split()[0] in verdicts
                tally[group if good else "WRONG"] += 1
                if not good and tally["WRONG"] <= 20:
                    print(f"{image.name}: {case.kernel}({parameter(case.form, case.device)})")
                    print(f"  {group} ({case.signature}): {line}")
    print(dict(tally))
    return 1 if tally["WRONG"] else 0


if __name__ == "__main__":
    sys.exit(main())
