"""Seeded random legacy programs, in C that is C++ too. Each is a right program for the driver.

Functions share kernels, so that some launches use what another function set, and values change
between their setters and their launches. In half of the programs nothing is set again after a
launch, so that most of their launches get a local form.
"""

import random

SIZES = {"int": 4, "unsigned": 4, "float": 4, "double": 8, "u64": 8, "Pair": 8, "float2": 8}
ALIGNMENTS = SIZES | {"Pair": 4}

PREAMBLE = """#include "rig.h"
typedef unsigned long long u64;
typedef struct { int count; float gain; } Pair;
typedef struct { int i; float x; u64 wide; } Job;
#define ALIGN_UP(offset, to) (offset) = ((offset) + (to) - 1) & ~((to) - 1)
#define COUNTED(call) do { ++counter; CHECK(call) } while (0)
#define STIR() (n += 3, x += 1, wide += 5)
static int counter, level = 1;
static int next(void) { return ++counter; }
static void bump(Job* job) { job->i += 2; job->x += 2; job->wide += 2; level += 1; }
static void check(CUresult result) { if (result != CUDA_SUCCESS) exit(3); }
"""

LOCALS = """CUresult res = CUDA_ERROR_UNKNOWN;
CUfunction f;
int i = 0, offset = 0, threads = 2;
float x = n * 0.5f;
double real = n * 0.25;
u64 wide = 0x1100000022ull * n, spare = 0;
Pair pair = {4, 8};"""

VALUES = {
    "int": ["n", "n + 1", "job->i", "level", "next()", "7", "i", "wide", "x"],
    "float": ["x", "job->x", "n", "real", "1.5f"],
    "object int": ["n", "job->i", "level"],
    "object float": ["x", "job->x"],
    "object double": ["real"],
    "object u64": ["wide", "job->wide"],
    "object Pair": ["pair"],
}

DISTURBANCES = [
    "n += 1;",
    "x *= 2; real += 1;",
    "wide += 0x100000001ull;",
    "bump(job);",
    "job->i ^= 5;",
    "STIR();",
    "pair.count += n;",
    "threads += 1;",
    "{ int* alias = &n; *alias += 4; }",
    "\n#ifdef OTHER\nn += 9; threads += 2;\n#endif\n",
    'printf("%d %d\\n", (int)res, counter);',
]


def kernels(count=24):
    """The parameter types of each kernel. Every eighth has a last one that it does not read."""
    rng = random.Random(0)
    return [
        rng.choices(list(SIZES), [4, 2, 4, 2, 5, 2, 1], k=rng.randint(1, 5)) for _ in range(count)
    ]


def device_source():
    """Each kernel folds its parameters and its launch's shape into the four words of `seen`."""
    text = """typedef unsigned long long u64;
struct Pair { int count; float gain; };
__device__ unsigned seen[4];
template <class... T> __device__ void note(T... values) {
  unsigned shared_bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared_bytes));
  if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y != 0) return;
  auto fold = [](auto value) {
    unsigned words[2] = {};
    memcpy(words, &value, sizeof value);
    seen[0] = (seen[0] * 31 + words[0]) * 31 + words[1];
  };
  (fold(values), ...);
  seen[1] = seen[1] * 31 + shared_bytes;
  seen[2] = seen[2] * 31 + gridDim.x + gridDim.y * 100;
  seen[3] = seen[3] * 31 + blockDim.x + blockDim.y * 100 + blockDim.z * 10000;
}
"""
    for k, types in enumerate(kernels()):
        names = [f"p{i}" for i in range(len(types))]
        declared = [f"{type_} {name}" for type_, name in zip(types, names)] + ["int"] * (k % 8 == 3)
        text += f'extern "C" __global__ void k{k}({", ".join(declared)}) {{ note({", ".join(names)}); }}\n'
    return text


class Function:
    def __init__(self, rng, types, may_inherit, is_straight):
        self.rng, self.types, self.may_inherit = rng, types, may_inherit
        self.is_straight = is_straight
        plain = ["{};", "CHECK({})", "check({});", "if ({} != CUDA_SUCCESS) return -1;"]
        stored = [
            "res = {};\nif (res != CUDA_SUCCESS) return -1;",
            "if ((res = {})) return -1;",
            "res = {};",
        ]
        self.style = rng.choice((plain + stored) * 6 + ["COUNTED({});"])
        self.has_running_offset = rng.random() < 0.5
        self.offsets, self.size = [], 0
        for type_ in types:
            self.offsets.append(-(-self.size // ALIGNMENTS[type_]) * ALIGNMENTS[type_])
            self.size = self.offsets[-1] + SIZES[type_]

    def chance(self, odds):
        return self.rng.random() < odds

    def call(self, name, *arguments):
        return self.style.format(f"{name}({', '.join(map(str, ('f', *arguments)))})")

    def setter(self, type_, at):
        kind = "int" if type_ == "unsigned" else type_
        if kind == "float2":
            parts = ((at, "x"), (f"{at} + 4", "job->x"))
            return "\n".join(self.call("cuParamSetf", *part) for part in parts)
        if kind in ("int", "float") and self.chance(0.7):
            return self.call(f"cuParamSet{kind[0]}", at, self.rng.choice(VALUES[kind]))
        value = self.rng.choice(VALUES[f"object {kind}"])
        if kind == "u64" and self.chance(0.3):
            parts = ((at, value), (f"{at} + 4", f"{value} >> 32"))
            return "\n".join(self.call("cuParamSeti", *part) for part in parts)
        if kind == "u64" and self.chance(0.5):
            source = self.rng.choice([f"(u64){value}", f"{value} + n", "n", "real"])
            return f"spare = {source};\n" + self.call("cuParamSetv", at, "&spare", "sizeof spare")
        return self.call("cuParamSetv", at, f"&{value}", f"sizeof({value})")

    def parameters(self):
        lines = ["offset = 0;"] * self.has_running_offset
        for type_, at in zip(self.types, self.offsets):
            is_inherited = self.may_inherit and self.chance(0.08)
            setter = (
                ""
                if is_inherited
                else self.setter(type_, "offset" if self.has_running_offset else at)
            )
            if self.may_inherit and self.chance(0.05):
                setter = f"if (n & 1) {{\n{setter}\n}}"
            elif self.chance(0.04):
                setter = f"{{\nint n = 40;\n{setter}\n}}"
            if self.has_running_offset:
                setter = (
                    f"ALIGN_UP(offset, {ALIGNMENTS[type_]});\n{setter}\noffset += {SIZES[type_]};"
                )
            lines += [setter, self.disturbance(0.15)]
        return [
            *lines,
            self.call("cuParamSetSize", "offset" if self.has_running_offset else self.size),
        ]

    def shape(self):
        return self.call(
            "cuFuncSetBlockShape",
            self.rng.choice(["threads", "8", "n % 7 + 1"]),
            self.rng.randint(1, 2),
            1,
        )

    def disturbance(self, odds):
        return self.rng.choice(DISTURBANCES) if self.chance(odds) else ""

    def change(self):
        """Sets one thing again."""
        i = self.rng.randrange(len(self.types))
        shared = self.call("cuFuncSetSharedSize", "n % 3 * 16")
        return self.rng.choice(
            [self.setter(self.types[i], self.offsets[i])] * 4 + [self.shape(), shared]
        )

    def launch(self):
        forms = [
            ("cuLaunch",),
            ("cuLaunchGrid", "n % 3 + 1", 2),
            ("cuLaunchGridAsync", 2, 1, "stream"),
        ]
        return self.call(*self.rng.choice(forms))

    def body(self):
        parts = [self.parameters(), [self.shape()]]
        if self.chance(0.25):
            parts.append(
                [self.call("cuFuncSetSharedSize", self.rng.choice(["0", "64", "threads * 4"]))]
            )
        self.rng.shuffle(parts)
        set_up = [line for part in parts for line in (*part, self.disturbance(0.3))]
        launches = ["{launch}"] * 10 + [
            "for (i = 0; i < 3; ++i) {{\n{launch}\n{disturbance}\n}}",
            "for (i = 0; i < 3; ++i) {{\n{change}\n{launch}\n{disturbance}\n}}",
            "for (i = 0; i < 3; ++i) {{\n{launch}\n{change}\n}}",
            "if (n & 2) {{\n{change}\n}}\n{launch}",
            "{launch}\n{disturbance}\n{change}\n{launch}",
            "#ifdef OTHER\n{change}\n#endif\n{launch}",
            "if (n & 1) {{\n{launch}\n}} else {{\n{disturbance}\n{launch}\n}}",
            "{launch}\n{change}",
        ]
        if self.is_straight:
            launches = [form for form in launches[8:] if "{change}" not in form]
        pieces = {
            "launch": self.launch(),
            "change": self.change(),
            "disturbance": self.disturbance(0.7),
        }
        return "\n".join([*set_up, self.rng.choice(launches).format(**pieces)])


def host_source(seed):
    rng = random.Random(seed)
    all_kernels = kernels()
    text, calls, used = PREAMBLE, [], set()
    for number in range(4):
        sites = []
        for _ in range(rng.choice([1, 1, 2])):
            k = (
                rng.choice(sorted(used))
                if used and rng.random() < 0.2
                else rng.randrange(len(all_kernels))
            )
            site = f'CHECK(cuModuleGetFunction(&f, module, "k{k}"))\n'
            sites.append(site + Function(rng, all_kernels[k], k in used, seed % 4 < 2).body())
            used.add(k)
        body = "\n".join(sites)
        if rng.random() < 0.15:
            body = f"if (n < 0) goto done;\n{body}\ndone:;"
        text += f"static int run{number}(int n, Job* job, CUstream stream) {{\n{LOCALS}\n{body}\nreturn {rng.choice(['res', 'n', '0'])};\n}}\n"
        calls.append(number)
    runs = "".join(
        f'  show("run", run{number}({n}, &job, stream));\n' for n in (3, 6) for number in calls
    )
    return f"""{text}int main(int argc, char** argv) {{
  Job job = {{1, 2, 0x3300000044ull}};
  CUstream stream;
  start(argv[argc - 1]);
  CHECK(cuStreamCreate(&stream, 0))
  CHECK(cuModuleGetGlobal(&d_out, 0, module, "seen"))
{runs}  return 0;
}}
"""
