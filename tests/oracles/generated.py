"""Random parameter types, and the means to compile them, for the tests in this folder."""

from __future__ import annotations

import argparse
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Union

SKIPPED = 77


@dataclass(frozen=True)
class Scalar:
    """`Size` and `Long` are the device's size_t and long; their size here is that of lp64."""

    name: str
    kind: str  # bool, signed, unsigned, float or enum
    size: int


@dataclass(frozen=True)
class Pointer:
    pointee: Scalar | Struct
    const: bool = False
    wrapped: bool = False  # a DevicePtr on the host

    @property
    def name(self) -> str:
        pointee = ("const " if self.const else "") + self.pointee.name
        return f"Ptr<{pointee}>" if self.wrapped else f"{pointee}*"


@dataclass(frozen=True)
class Field:
    type: Type
    extents: tuple[int, ...] = ()
    align: int = 0


@dataclass(frozen=True)
class Struct:
    name: str
    fields: tuple[Field, ...]
    align: int = 0
    packing: int = 0

    def definition(self) -> str:
        def aligned(align: int) -> str:
            return f"alignas({align}) " if align else ""

        fields = " ".join(
            f"{aligned(f.align)}{f.type.name} f{i}{''.join(f'[{n}]' for n in f.extents)};"
            for i, f in enumerate(self.fields)
        )
        text = f"struct {aligned(self.align)}{self.name} {{ {fields} }};"
        if self.packing:
            return f"#pragma pack(push, {self.packing})\n{text}\n#pragma pack(pop)"
        return text


Type = Union[Scalar, Pointer, Struct]

SCALARS = {
    name: Scalar(name, kind, size)
    for name, kind, size in [
        ("bool", "bool", 1),
        ("signed char", "signed", 1),
        ("unsigned char", "unsigned", 1),
        ("short", "signed", 2),
        ("unsigned short", "unsigned", 2),
        ("int", "signed", 4),
        ("unsigned", "unsigned", 4),
        ("long long", "signed", 8),
        ("unsigned long long", "unsigned", 8),
        ("Long", "signed", 8),
        ("Size", "unsigned", 8),
        ("float", "float", 4),
        ("double", "float", 8),
        ("Tiny", "enum", 1),
        ("Plain", "enum", 4),
        ("Wide", "enum", 8),
    ]
}

# Shaped like CUDA's vector types, whose own headers do not build for every target.
VECTORS = [
    Struct(name, (Field(SCALARS[element]),) * count, align)
    for name, element, count, align in [
        ("Char3", "signed char", 3, 0),
        ("Uchar4", "unsigned char", 4, 4),
        ("Short2", "short", 2, 4),
        ("Int2", "int", 2, 8),
        ("Float3", "float", 3, 0),
        ("Float4", "float", 4, 16),
        ("Double2", "double", 2, 16),
        ("Double3", "double", 3, 0),
    ]
]

PRELUDE = """
#ifdef ON_DEVICE
template <class T> using Ptr = T*;
using Size = decltype(sizeof 0);
using Long = long;
#else
template <class T> using Ptr = gantry::DevicePtr<T>;
using Size = gantry::DeviceSize;
using Long = gantry::DeviceLong;
#endif
enum class Tiny : unsigned char {};
enum Plain { plain_limit = 1000000 };
enum class Wide : long long {};
"""


class Types:
    """A family of structs that nest, and signatures over them."""

    def __init__(self, seed: int, structs: int) -> None:
        self.random = random.Random(seed)
        self.structs = list(VECTORS)
        for number in range(structs):
            self.structs.append(self.new_struct(f"S{number}"))

    def leaf(self) -> Scalar | Pointer:
        choose = self.random
        scalar = choose.choice(list(SCALARS.values()))
        if choose.random() < 0.7:
            return scalar
        pointee = scalar if choose.random() < 0.8 else choose.choice(self.structs)
        return Pointer(pointee, const=choose.random() < 0.4, wrapped=choose.random() < 0.5)

    def any_type(self, most_leaves: int) -> Type:
        if self.random.random() < 0.65:
            return self.leaf()
        return self.random.choice([s for s in self.structs if len(leaves(s, "")) <= most_leaves])

    def new_struct(self, name: str) -> Struct:
        choose = self.random
        style = choose.random()
        count = choose.randint(1, 6)
        if style < 0.1:
            # The double is out of line. If no field were, compilers would disagree on alignment.
            loose = [Field(SCALARS["bool"]), Field(SCALARS["double"])]
            loose += [Field(self.leaf()) for _ in range(count)]
            return Struct(name, tuple(loose), packing=choose.choice([1, 2]))
        if style < 0.2:
            # After one byte, the offset tells the alignment exactly.
            first = [Field(SCALARS["bool"]), Field(self.leaf(), align=16)]
            return Struct(name, tuple(first + [Field(self.leaf()) for _ in range(count)]))
        extents = [(), (), (), (), (3,), (2,), (2, 2)]
        return Struct(
            name, tuple(Field(self.any_type(8), choose.choice(extents)) for _ in range(count))
        )

    def signature(self) -> list[Type]:
        return [self.any_type(40) for _ in range(self.random.randint(1, 7))]

    def header(self) -> str:
        return PRELUDE + "\n".join(struct.definition() for struct in self.structs) + "\n"


def leaves(type_: Type, path: str) -> list[tuple[str, Scalar | Pointer]]:
    """Each scalar and pointer in a value, with the expression that names it."""
    if not isinstance(type_, Struct):
        return [(path, type_)]
    found = []
    for index, field in enumerate(type_.fields):
        paths = [f"{path}.f{index}"]
        for extent in field.extents:
            paths = [f"{p}[{i}]" for p in paths for i in range(extent)]
        found += [leaf for p in paths for leaf in leaves(field.type, p)]
    return found


def spelled(signature: list[Type]) -> str:
    return ", ".join(type_.name for type_ in signature)


def run(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))}\n{result.stdout[-2000:]}{result.stderr[:6000]}")
    return result.stdout


class Tools:
    """The compilers that CMake found."""

    def __init__(self) -> None:
        parser = argparse.ArgumentParser()
        for name in ("root", "clang", "nvcc", "compile", "link", "fmt"):
            parser.add_argument(f"--{name}", required=True)
        parser.add_argument("--m32", action="store_true")
        options = parser.parse_args()
        self.root = Path(options.root)
        self.clang: str = options.clang
        self.nvcc: str = options.nvcc
        self.fmt: str = options.fmt
        self.m32: bool = options.m32
        self.compile: list[str] = [word for word in options.compile.split("|") if word]
        self.link: list[str] = options.link.split("|")
        if self.clang.endswith("NOTFOUND"):
            print("skipped 'there is no clang 19 or later'")
            sys.exit(SKIPPED)

    def clang_ptx(self, source: Path, target: str, level: str = "-O2") -> str:
        return run(
            *(self.clang, "-x", "cuda", f"--target={target}", "--cuda-device-only", "-nocudainc"),
            *("-nocudalib", "--cuda-gpu-arch=sm_50", "--cuda-path=/nonexistent", "-std=c++20"),
            *("-include", self.root / "ptx/clang_cuda.h", "-DON_DEVICE", level, "-w"),
            *("-S", source, "-o", "-"),
        )
