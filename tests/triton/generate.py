"""Writes what Triton makes of these kernels beside this file. It needs Triton, and no GPU.

The stored files are those of Triton 3.6.0.
"""

import os
import re
import tempfile
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def scale_add(x, y, out, factor, count, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    inside = at < count
    scaled = tl.load(x + at, mask=inside).to(tl.float32) * factor
    tl.store(out + at, scaled + tl.load(y + at, mask=inside), mask=inside)


@triton.jit
def row_sums(x, out, width, block: tl.constexpr):
    at = tl.arange(0, block)
    row = tl.load(x + tl.program_id(0) * width + at, mask=at < width, other=0)
    tl.store(out + tl.program_id(0), tl.sum(row))


@triton.jit
def copy_tile(x, side, tile: tl.constexpr):
    matrix = tl.make_tensor_descriptor(x, [side, side], [side, 1], [tile, tile])
    column = tl.program_id(0) * tile
    matrix.store([0, column], matrix.load([tile, column]))


def write(kernel, types, constant, multiples_of_16, arch):
    signature = dict(zip(kernel.arg_names, [*types, "constexpr"]))
    attributes = {(i,): [["tt.divisibility", 16]] for i in multiples_of_16}
    source = ASTSource(kernel, signature, {kernel.arg_names[-1]: constant}, attributes)
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(TRITON_CACHE_DIR=cache, TRITON_DISABLE_LINE_INFO="1")
        triton.compile(source, target=GPUTarget("cuda", arch, 32), options={"num_warps": 8})
        for suffix in ("json", "ptx", "ttir"):
            (path,) = Path(cache).glob(f"*/{kernel.__name__}.{suffix}")
            without_folders = re.sub(r'"/[^"]*/', '"', path.read_text())
            Path(__file__).with_name(path.name).write_text(without_folders)


write(scale_add, ["*fp16", "*fp32", "*fp32", "fp32", "i32"], 1024, [0, 1, 2, 4], 80)
write(row_sums, ["*i32", "*i32", "i32"], 256, [0], 80)
write(copy_tile, ["*fp32", "i32"], 32, [0, 1], 90)
