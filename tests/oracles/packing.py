"""Holds pack's bytes to clang's, for generated signatures under all four ABIs.

Clang compiles each signature as a kernel, whose PTX gives each parameter's size and alignment, and
each argument as an initialised device variable, whose PTX gives its bytes. Nothing of Gantry's
reads that PTX.
"""

from __future__ import annotations

import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from generated import SKIPPED, Pointer, Scalar, Tools, Type, Types, run, spelled

SIGNATURES = 300
TARGETS = {
    "lp64": "x86_64-linux-gnu",
    "llp64": "x86_64-pc-windows-msvc",
    "ilp32": "i386-pc-windows-msvc",
    "ilp32_sysv": "i386-linux-gnu",
}


def value(type_: Type, extents: tuple[int, ...], choose: random.Random) -> str:
    """An initialiser that means the same on the host and on the device."""
    if extents:
        return "{" + ", ".join(value(type_, extents[1:], choose) for _ in range(extents[0])) + "}"
    if isinstance(type_, Pointer):
        return f"ADDRESS({type_.name}, {choose.randrange(1, 2**32)}U)"
    if not isinstance(type_, Scalar):
        fields = ", ".join(value(f.type, f.extents, choose) for f in type_.fields)
        return f"{type_.name}{{{fields}}}"
    bits = {"Long": 32, "Size": 32, "Plain": 19}.get(type_.name, 8 * type_.size)
    number = choose.randrange(1, 2 ** (bits - 1))
    if type_.kind == "signed" and choose.random() < 0.5:
        number = -number
    return f"static_cast<{type_.name}>({number}LL)"


def argument(type_: Type, initialiser: str) -> str:
    bare_pointer = isinstance(type_, Pointer) and not type_.wrapped
    return f"gantry::device_ptr({initialiser})" if bare_pointer else initialiser


def device_source(types: Types, calls: list[list[tuple[Type, str]]]) -> str:
    kernels = [
        f'extern "C" __global__ void k{k}({spelled([type_ for type_, _ in call])}) {{}}'
        for k, call in enumerate(calls)
    ]
    variables = [
        f'extern "C" {{ __device__ Box<{type_.name}> v{k}_{i} = {{{initialiser}}}; }}'
        for k, call in enumerate(calls)
        for i, (type_, initialiser) in enumerate(call)
    ]
    # Clang drops the padding after a 32-bit pointer when it prints an initialiser, so the variables
    # have integers of the same width in place of pointers.
    structs = [struct.definition() for struct in types.structs]
    pointers = r"Ptr<[^>]*>|(const )?(unsigned |signed )?(long )?\w+\*"
    as_integers = re.sub(pointers, "Size", "\n".join(structs + variables))
    return "\n".join(
        [types.header(), *kernels, "#define ADDRESS(P, n) (P)(n)", "namespace integers {"]
        + ["template <class T> struct Box { T value; };", as_integers, "}"]
    )


def host_source(types: Types, calls: list[list[tuple[Type, str]]]) -> str:
    lines = [
        "#include <cstdio>",
        "#include <gantry/abi/pack.hpp>",
        "#include <gantry/error.hpp>",
        types.header(),
        "#define ADDRESS(P, n) (P)(std::uintptr_t{n})",
        "void print(const gantry::PackedArguments& packed) {",
        '  for (std::size_t i = 0; i < packed.count(); ++i) std::printf("%zu ", packed.offset(i));',
        "  for (std::size_t i = 0; i < packed.size(); ++i)",
        '    std::printf("%02x", static_cast<unsigned>(packed.data()[i]));',
        '  std::puts("");',
        "}",
        "int main() {",
        f"for (auto abi : {{{', '.join(f'gantry::Abi::{abi}' for abi in TARGETS)}}}) {{",
    ]
    for call in calls:
        arguments = ", ".join(argument(*pair) for pair in call)
        signature = spelled([type_ for type_, _ in call])
        lines.append(f"print(gantry::pack<void({signature})>(abi, {arguments}));")
    return "\n".join([*lines, "}}"])


def variable_bytes(ptx: str) -> dict[str, bytes]:
    variables = {}
    pattern = r"\.global \.align \d+ \.[bu](\d+) (v\w+)\[(\d+)\] = \{([^}]*)\}"
    for bits, name, count, items in re.findall(pattern, ptx):
        width = int(bits) // 8
        data = b"".join(int(item).to_bytes(width, "little") for item in items.split(","))
        variables[name] = data.ljust(int(count) * width, b"\0")
    return variables


def expected_lines(ptx: str) -> list[str]:
    variables = variable_bytes(ptx)
    lines = []
    for k, parameters in re.findall(r"\.entry k(\d+)\(([^)]*)\)", ptx):
        buffer, offsets = b"", ""
        pattern = r"\.param (?:\.align (\d+) )?\.[a-z](\d+) \w+(?:\[(\d+)\])?"
        for i, (align, bits, count) in enumerate(re.findall(pattern, parameters)):
            data = variables[f"v{k}_{i}"]
            assert len(data) == int(bits) // 8 * int(count or 1)
            buffer += bytes(-len(buffer) % int(align or len(data)))
            offsets += f"{len(buffer)} "
            buffer += data
        lines.append(offsets + buffer.hex())
    return lines


def link_flags(tools: Tools, folder: Path) -> list[str | Path]:
    """The library as it was built; for a 32-bit host, the sources of its first layer."""
    if not tools.m32:
        return list(tools.link)
    probe = [*tools.compile, "-m32", "-x", "c++", "-", "-o", str(folder / "probe")]
    if subprocess.run(probe, input=b"#include <string>\nint main() {}").returncode != 0:
        print("skipped 'the compiler cannot build 32-bit programs'")
        sys.exit(SKIPPED)
    lib = tools.root / "lib"
    sources = [lib / "error.cpp", *lib.glob("detail/*.cpp"), *lib.glob("abi/*.cpp")]
    return ["-m32", f"-I{lib}", f"-I{tools.fmt}", *sources]


def main() -> int:
    tools = Tools()
    types = Types(seed=2 if tools.m32 else 1, structs=60)
    calls = [
        [(type_, value(type_, (), types.random)) for type_ in types.signature()]
        for _ in range(SIGNATURES)
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "device.cu").write_text(device_source(types, calls))
        (folder / "host.cpp").write_text(host_source(types, calls))
        run(*tools.compile, folder / "host.cpp", *link_flags(tools, folder), "-o", folder / "host")
        packed = run(folder / "host").splitlines()
        expected = [
            line
            for target in TARGETS.values()
            for line in expected_lines(tools.clang_ptx(folder / "device.cu", target))
        ]

    assert len(packed) == len(expected) == SIGNATURES * len(TARGETS)
    wrong = [i for i, line in enumerate(packed) if line != expected[i]]
    for i in wrong[:5]:
        signature = spelled([type_ for type_, _ in calls[i % SIGNATURES]])
        print(f"{list(TARGETS)[i // SIGNATURES]} ({signature})")
        print(f"  pack:  {packed[i]}\n  clang: {expected[i]}")
    if wrong:
        print(types.header())
    print(f"{len(packed) - len(wrong)} of {len(packed)} packings are clang's")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
