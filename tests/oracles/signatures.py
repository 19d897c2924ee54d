"""Holds verify to generated kernels, as nvcc and clang compile them.

Every right signature must be clean. Every mutation must be refused by each image that has a
declaration against it, and by no other.
"""

from __future__ import annotations

import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from generated import SCALARS, Pointer, Scalar, Struct, Tools, Type, Types, leaves, run, spelled

KERNELS = 100
FLOATS = {4: SCALARS["float"], 8: SCALARS["double"]}
SIGNED = {1: "signed char", 2: "short", 4: "int", 8: "long long"}
UNSIGNED = {1: "unsigned char", 2: "unsigned short", 4: "unsigned", 8: "unsigned long long"}


@dataclass(frozen=True)
class Case:
    kernel: int
    signature: list[Type]
    # right; or what contradicts it: size (any image), kind (PTX or a name), ptr (.ptr or a name),
    # name (a mangled name alone)
    mutation: str
    parameter: int = 0


def is_mangled(kernel: int) -> bool:
    return kernel % 2 == 1


def kernel_source(number: int, signature: list[Type]) -> str:
    """A kernel that uses each value as what it is."""
    body = []
    for index, type_ in enumerate(signature):
        for path, leaf in leaves(type_, f"p{index}")[:12]:
            if isinstance(leaf, Pointer):
                body.append(f"sum += ((const unsigned char*){path})[threadIdx.x * 4];")
            elif leaf.kind == "float":
                body.append(f"real += {path} * 3;")
            else:
                body.append(f"sum = sum * 5 + (long long){path};")
        if isinstance(type_, Struct):
            body.append(f"copy(p{index});")
    parameters = ", ".join(f"{type_.name} p{i}" for i, type_ in enumerate(signature))
    linkage = "" if is_mangled(number) else 'extern "C" '
    return (
        f"{linkage}__global__ void k{number}({parameters}) {{ long long sum = 0; double real = 0; "
        f"{' '.join(body)} copy(sum + real); }}"
    )


def replacements(type_: Type) -> list[tuple[Type, str]]:
    """Wrong types for a parameter. Each is wrong in the same way under every ABI."""
    if isinstance(type_, Struct):
        return [(Struct(f"Longer<{type_.name}>", ()), "size")]
    if isinstance(type_, Pointer):
        wrong: list[tuple[Type, str]] = [(SCALARS["short"], "size"), (SCALARS["Size"], "ptr")]
        if not type_.const:
            wrong.append((replace(type_, const=True), "name"))
        pointee = type_.pointee
        if isinstance(pointee, Scalar) and pointee.kind != "enum":
            others = [other for other, _ in replacements(pointee)]
            wrong += [(replace(type_, pointee=o), "name") for o in others if isinstance(o, Scalar)]
        return wrong
    wrong = [(SCALARS["short" if type_.size != 2 else "int"], "size")]
    if type_.name in ("Size", "Long"):
        wrong.append((SCALARS["Long" if type_.name == "Size" else "Size"], "name"))
    elif type_.kind == "float":
        wrong.append((SCALARS[SIGNED[type_.size]], "kind"))
    else:
        if type_.size in FLOATS:
            wrong.append((FLOATS[type_.size], "kind"))
        if type_.kind != "enum":
            flipped = SIGNED if type_.kind == "unsigned" else UNSIGNED
            wrong.append((SCALARS[flipped[type_.size]], "name"))
    return wrong


def cases_for(kernel: int, signature: list[Type]) -> list[Case]:
    cases = [
        Case(kernel, signature, "right"),
        Case(kernel, signature[:-1], "size"),
        Case(kernel, [*signature, SCALARS["int"]], "size"),
    ]
    for i, type_ in enumerate(signature):
        for other, mutation in replacements(type_):
            cases.append(Case(kernel, [*signature[:i], other, *signature[i + 1 :]], mutation, i))
    return cases


def host_source(types: Types, cases: list[Case]) -> str:
    checks = "\n".join(f'check<void({spelled(c.signature)})>("k{c.kernel}");' for c in cases)
    return f"""#include <cstdio>
#include <optional>
#include <gantry/check/verify.hpp>
{types.header()}
template <class T> struct Longer {{ T value; char more; }};
std::optional<gantry::Image> image;
void print(const gantry::Report& report) {{
  std::printf("%s %s\\n", report.clean() ? "clean" : report.ok() ? "warned" : "refused",
              report.clean() ? "" : report.findings()[0].message.c_str());
}}
template <class Sig> void check(const char* name) {{ print(gantry::verify<Sig>(*image, name)); }}
int main(int, char** argv) {{
image = gantry::Image::from_file(argv[1]);
{checks}
}}"""


def build_images(tools: Tools, source: Path) -> list[Path]:
    images = []
    for level in ("-O3", "-G"):
        for arch in ("75", "90", "100"):
            ptx = source.with_name(f"nvcc{level}-{arch}.ptx")
            flags = ("-std=c++20", "-w", "-DON_DEVICE", level, f"-arch=compute_{arch}")
            run(tools.nvcc, *flags, "-ptx", source, "-o", ptx)
            cubin = ptx.with_suffix(".cubin")
            debug = ["-G"] if level == "-G" else []
            run(tools.nvcc, *debug, f"-arch=sm_{arch}", "-cubin", ptx, "-o", cubin)
            images += [ptx, cubin]
    for level in ("-O0", "-O2"):
        for target in ("x86_64-linux-gnu", "i386-linux-gnu"):
            images.append(source.with_name(f"clang{level}-{target}.ptx"))
            images[-1].write_text(tools.clang_ptx(source, target, level))
    return images


def marked_pointers(image: Path) -> set[tuple[int, int]]:
    """The kernel and index of each parameter that has .ptr."""
    text = image.read_text() if image.suffix == ".ptx" else ""
    found = re.findall(r"\.ptr [^\n]* (?:_Z(\d))?k(\d+)\w*_param_(\d+)", text)
    return {(int(k[: int(length) - 1] if length else k), int(i)) for length, k, i in found}


def is_contradicted(case: Case, image: Path, pointers: set[tuple[int, int]]) -> bool:
    if case.mutation == "size" or is_mangled(case.kernel):
        return True
    if case.mutation == "ptr":
        return (case.kernel, case.parameter) in pointers
    return case.mutation == "kind" and image.suffix == ".ptx"


def main() -> int:
    tools = Tools()
    types = Types(seed=3, structs=40)
    signatures = [types.signature() for _ in range(KERNELS)]
    cases = [case for k, signature in enumerate(signatures) for case in cases_for(k, signature)]
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        source, host = Path(name, "kernels.cu"), Path(name, "host.cpp")
        source.write_text(
            f"{types.header()}\n__device__ void* sink;\n"
            "template <class T> __device__ void copy(const T& value) { *(T*)sink = value; }\n"
            + "\n".join(kernel_source(*pair) for pair in enumerate(signatures))
        )
        host.write_text(host_source(types, cases))
        run(*tools.compile, host, *tools.link, "-o", host.with_suffix(""))
        for image in build_images(tools, source):
            pointers = marked_pointers(image)
            lines = run(host.with_suffix(""), image).splitlines()
            assert len(lines) == len(cases)
            for case, line in zip(cases, lines):
                verdict = line.split()[0]
                if case.mutation == "right":
                    group, good = "right and clean", verdict == "clean"
                elif is_contradicted(case, image, pointers):
                    group, good = "contradicted and refused", verdict == "refused"
                else:
                    group, good = "not provable and let pass", verdict != "refused"
                tally[group if good else "WRONG"] += 1
                if not good and tally["WRONG"] <= 20:
                    print(f"{image.name}: k{case.kernel}({spelled(signatures[case.kernel])})")
                    print(f"  {case.mutation} ({spelled(case.signature)}): {line}")
    if tally["WRONG"]:
        print(types.header())
    print(dict(tally))
    return 1 if tally["WRONG"] else 0


if __name__ == "__main__":
    sys.exit(main())
