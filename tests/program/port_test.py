"""What gantry port leaves alone, what it must keep the meaning of, and how it treats files."""

import json
import os
import shutil
import sys
import unittest
from pathlib import Path

from harness import HEADER, HERE, Case

SHAPE = "cuFuncSetBlockShape(f, 1, 1, 1);"
WHOLE = f"{SHAPE} cuParamSeti(f, 0, n); cuParamSetSize(f, 4);"


def function(body, before=""):
    return f"#include <cuda.h>\n{before}\nvoid run(CUfunction f, CUdeviceptr p, int n) {{\n{body}\n}}\n"


def helper(body, head="static void go(CUfunction g, int n)", first=""):
    return function(body, f"{head} {{ {first} {BY_HELPER} }}")


BY_HELPER = "cuParamSeti(g, 0, n); cuParamSetSize(g, 4); cuLaunch(g);"
UNSHAPED = {
    "another file may call it": helper(f"{SHAPE} go(f, n);", "void go(CUfunction g, int n)"),
    "a shape on one path": helper(f"if (n) {SHAPE} go(f, n);"),
    "a shared size on one path": helper(f"{SHAPE} if (n) cuFuncSetSharedSize(f, 8); go(f, n);"),
    "a caller that sets none": helper(f"{SHAPE} go(f, n);") + "void more(CUfunction h) { go(h, 1); }",
    "its address is taken": helper(f"{SHAPE} go(f, n); void (*later)(CUfunction, int) = go;"),
    "a call in another branch": helper(f"{SHAPE} go(f, n);\n#ifdef MORE\ngo(f, 2);\n#endif"),
    "a call in a macro": helper(f"\n#define GO go(f, 2)\n{SHAPE} go(f, n); GO;"),
    "a shape in a branch": helper(f"\n#ifndef LESS\n{SHAPE}\n#endif\ngo(f, n);"),
    "two names for one function": helper(f"CUfunction h = f; {SHAPE} cuFuncSetBlockShape(h, 2, 1, 1); go(f, n); go(h, n);"),
    "the caller changes the function": helper(f"{SHAPE} f = (CUfunction)p; go(f, n);"),
    "the helper changes the function": helper(f"{SHAPE} go(f, n);", first="if (n) g = 0;"),
    "the helper lets it be changed": helper(f"{SHAPE} go(f, n);", first="CUfunction* q = &g;"),
    "the helper may set a shape": helper(f"{SHAPE} go(f, n);", first="if (n) cuFuncSetBlockShape(g, 2, 1, 1);"),
    "it calls itself": helper(f"{SHAPE} go(f, n);", first="if (n) go(0, n - 1);"),
    "its list cannot grow": helper(f"{SHAPE} go(f, n, 1);", "static void go(CUfunction g, int n, ...)"),
}  # fmt: skip

LEFT = {
    "cuts a pointer to 32 bits": function(f"{SHAPE} cuParamSeti(f, 0, p); cuParamSetSize(f, 4); cuLaunch(f);"),
    "copies 4 bytes of a CUdeviceptr": function(f"{SHAPE} cuParamSetv(f, 0, &p, 4); cuParamSetSize(f, 4); cuLaunch(f);"),
    "no multiple of 8": function(f"{WHOLE} cuParamSetv(f, 4, &p, 8); cuParamSetSize(f, 12); cuLaunch(f);"),
    "its size is 2": function(f"{WHOLE} cuParamSetSize(f, 2); cuLaunch(f);"),
    "bytes 4 to 7 are not set on every path": function(f"{WHOLE} if (n) cuParamSeti(f, 4, 1); cuParamSetSize(f, 8); cuLaunch(f);"),
    "bytes 0 to 3": function(f"{SHAPE} cuParamSetSize(f, 4); if (n) goto go; cuParamSeti(f, 0, n); go: cuLaunch(f);"),
    "block shape is not set": function(f"CUfunction g = 0; {WHOLE} f = g; cuLaunch(f);"),
    "not one known number": function(f"int i, at = 0; {SHAPE} for (i = 0; i < n; i++) {{ cuParamSeti(f, at, i); at += 4; }} cuParamSetSize(f, at); cuLaunch(f);"),
    "an offset or a size": function(f"int at = 0; advance(&at); {SHAPE} cuParamSeti(f, at, n); cuParamSetSize(f, 4); cuLaunch(f);", "void advance(int*);"),
    "has an offset": function(f"int at = 0; UNKNOWN_MACRO(at); {SHAPE} cuParamSeti(f, at, n); cuParamSetSize(f, 4); cuLaunch(f);"),
    "cuParamSeti on line 8 has": function(f"int at = 0; {SHAPE}\n#ifdef WIDE\nat = 4;\n#endif\ncuParamSeti(f, at, n); cuParamSetSize(f, 4); cuLaunch(f);"),
    "no one known size": function(f"{WHOLE} if (n) cuParamSetSize(f, 8); cuLaunch(f);"),
    "side effect": function(f"int at = 0; {SHAPE} cuParamSeti(f, at++, n); cuParamSetSize(f, 4); cuLaunch(f);"),
    "these flags do not take": function(f"{WHOLE}\n#ifdef MORE\ncuParamSeti(f, 4, n);\n#endif\ncuLaunch(f);"),
    "different #if branches": function(f"{WHOLE}\n#ifndef LESS\ncuParamSeti(f, 0, 2);\n#endif\ncuLaunch(f);"),
    "definition of a macro": function(f"{WHOLE} AGAIN; cuLaunch(f);", "#define AGAIN cuParamSeti(f, 0, 2)"),
    "cuFuncSetSharedSize on line 2": function(f"{WHOLE} cuLaunch(f);", "void more(CUfunction g) { cuFuncSetSharedSize(g, 64); }"),
    "in this function": function(f"{WHOLE} change(f); cuLaunch(f);", "void change(CUfunction g) { cuParamSeti(g, 0, 2); }"),
    "may be for the same function": function(f"CUfunction g = f; {WHOLE} cuParamSeti(g, 0, 2); cuLaunch(f);"),
    "is computed": function(f"{WHOLE} cuLaunch(next());", "CUfunction next(void);"),
    "may set bytes at offset 4": function(f"{WHOLE} if (n) cuParamSeti(f, 4, 1); cuParamSetv(f, 8, &p, 8); cuParamSetSize(f, 16); cuLaunch(f);"),
    "may set bytes at offset 12": function(f"{SHAPE} cuParamSetv(f, 0, &p, 8); cuParamSeti(f, 8, n); if (n) cuParamSeti(f, 12, 1); cuParamSetSize(f, 16); cuLaunch(f);"),
    "is passed to configure": function(f"configure(f); {WHOLE} cuLaunch(f);", "void configure(CUfunction);"),
    "is passed to PUSH": function(f"{WHOLE} PUSH(f, 0, 1); cuLaunch(f);"),
    "block shape is not set on every": function("CUfunction k[2]; int i = 0;" + WHOLE.replace("(f", "(k[i]") + "step(&i); cuLaunch(k[i]);", "void step(int*);"),
    "shape is not set on every path": function(f"CUfunction* q = &f; {WHOLE} *q = other; cuLaunch(f);", "CUfunction other;"),
    "cannot see": function(f"{WHOLE}\n#ifdef OTHER\nf = other;\n#endif\ncuLaunch(f);"),
    "the compiler cannot see": function(f"{WHOLE} f = ((Unknown*)p)->next; cuLaunch(f);"),
    "again may set legacy state": function(f"{WHOLE}\n#ifdef OTHER\nagain();\n#endif\ncuLaunch(f);", 'CUfunction g; void again(void) { cuLaunchKernel(g, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0); }'),
    "cuParamSetv on line 4 copies": function(f"Real* x = 0; {SHAPE} cuParamSetv(f, 0, x, 4); cuParamSetSize(f, 4); cuLaunch(f);", '#include "unseen.h"'),
    "cuParamSeti on line 4 has": function(f"int i = 0; {SHAPE} cuParamSetSize(f, 4); for (i = 0; i < n; i += 4) {{ cuParamSeti(f, i, n); cuLaunch(f); }}"),
    "cuParamSeti on line 5 has": function(f"int i = 0; for (i = 0; i < n; i++) {{}}\n{SHAPE} cuParamSeti(f, i, n); cuParamSetSize(f, 4); cuLaunch(f);"),
    "cuParamSeti on line 6 has": function(f"int i, *q; for (i = 0; i < 1; i++) q = &i;\ni = 0; *q = 4;\n{SHAPE} cuParamSeti(f, i, n); cuParamSetSize(f, 4); cuLaunch(f);"),
    "cannot be given to a variable": function(f"struct P s = {{1}}; {SHAPE} cuParamSetv(f, 0, &s, 4); cuParamSetSize(f, 4); cuLaunch(f);", "struct P { const int a; };"),
    "type cannot be given": function(f"real x = 1; {SHAPE} cuParamSetv(f, 0, &x, sizeof x); cuParamSetSize(f, sizeof x); cuLaunch(f);", "typedef unknown_t real;"),
    "such as an array's": function(f"char a[4] = {{1}}; {SHAPE} cuParamSetv(f, 0, a, 4); cuParamSetSize(f, 4); cuLaunch(f);"),
    "bytes 0 to 3 are not": function(f"if (n || cuParamSeti(f, 0, n)) n = 0; {SHAPE} cuParamSetSize(f, 4); cuLaunch(f);"),
    "#pragma pack": function(f"struct P s = {{1}}; {WHOLE} cuParamSetv(f, 8, &s, 8); cuParamSetSize(f, 16); cuLaunch(f);", "struct P { double a; };\n#pragma pack(1)"),
    "on line 2 cannot be rewritten": function(f"{WHOLE} cuLaunch(f);", "void more(CUfunction g) { for (cuFuncSetSharedSize(g, 64);;) break; }"),
    "is declared after": function("cuLaunch(g);", 'CUfunction g; void find(void) { cuModuleGetFunction(&g, 0, "k"); cuFuncSetBlockShape(g, 1, 1, 1); }\ntypedef float real; void set(real x) { cuParamSetv(g, 0, &x, 4); cuParamSetSize(g, 4); }'),
}  # fmt: skip


def kept(body, before="", sizes="4", header="", languages=("c", "cpp"), flags=()):
    """`header` is there for the compiler, and for gantry too if it is included as seen.h."""
    source = function(body, f"#include <stdio.h>\n{before}")
    return source.replace("void run", "LINKED void run"), sizes, header, languages, flags


GO = f"{SHAPE} cuParamSetSize(f, 4); cuLaunch(f);"
HALVES = f"cuParamSeti(f, 8, n); {SHAPE} cuParamSetSize(f, 12); cuLaunch(f);"
UNSEEN = '#include "unseen.h"'
APART = 'void set(int n) { cuModuleGetFunction(&g, 0, "k"); cuFuncSetBlockShape(g, 1, 1, 1); cuParamSeti(g, 0, n); cuParamSetSize(g, 4); }'
HELPER = f"static void go(CUfunction g, int n) {{ {BY_HELPER} }}"
KEPT = {
    "a shape that a helper uses": kept("int i; cuFuncSetBlockShape(f, 2, n, 1); for (i = 0; i < 2; i++) go(f, i); cuFuncSetBlockShape(f, 4, 1, 2); go(f, n);", HELPER),
    "a shared size that a helper uses": kept(f"cuFuncSetSharedSize(f, 64); {SHAPE} go(f,\n n); more(f);", f"static void go(CUfunction, int);\n{HELPER}\nvoid more(CUfunction h) {{ cuFuncSetBlockShape(h, 5, 1, 1); cuFuncSetSharedSize(h, 8); go(h, 1); }}"),
    "a caller that launches too": kept("cuFuncSetBlockShape(f, 3, 2, 1); go(f, 1); cuParamSeti(f, 0, n); cuParamSetSize(f, 4); cuLaunch(f); go(f, 2);", HELPER),
    "a helper of unseen types": kept("Job* job = 0; int i; cuFuncSetBlockShape(f, n, 1, 1); for (i = 0; i < 2; i++) go(job, f);", f"{UNSEEN}\nstatic void go(Job* job, CUfunction g) {{ int at = 0; OUR_ALIGN_PARAM(at, 4); cuParamSeti(g, at, 7); cuParamSetSize(g, 4); cuLaunch(g); }}", header="typedef struct { int n; } Job;\n#define OUR_ALIGN_PARAM(x, a) x = (x + a - 1) / a * a"),
    "halves by index": kept(f"cuParamSeti(f, 0, ((unsigned*)&p)[0]); cuParamSeti(f, 4, ((unsigned*)&p)[1]); {HALVES}", sizes="84"),
    "halves by division": kept(f"unsigned a = p % 0x100000000, b; b = p / 0x100000000; cuParamSeti(f, 0, a); cuParamSeti(f, 4, b); {HALVES}", sizes="84"),
    "halves by unseen macros": kept(f"cuParamSeti(f, 0, BOTTOM(p)); cuParamSeti(f, 4, TOP(p)); {HALVES}", UNSEEN, "84", "#define BOTTOM(x) (unsigned)(x)\n#define TOP(x) (unsigned)((x) >> 32)"),
    "a bare macro under a cast": kept(f"cuParamSetf(f, 0, HALF); {GO}", "#define HALF n / 2"),
    "an unseen macro under a cast": kept(f"cuParamSetf(f, 0, HALF); {GO}", UNSEEN, header="#define HALF n / 2"),
    "a setter that never runs": kept(f"cuParamSeti(f, 0, 1); DEBUG(cuParamSeti(f, 0, 2)); {GO}", "#define DEBUG(x) do { if (0) x; } while (0)"),
    "a setter in the handling of another": kept(f"if (cuParamSeti(f, 0, 1)) {{ cuParamSeti(f, 0, 2); }} {GO}"),
    "a result that a macro reads": kept("CUresult r = CUDA_ERROR_UNKNOWN; r = cuParamSeti(f, 0, n); REPORT(); r = cuParamSetSize(f, 4);" + GO, UNSEEN, header='#define REPORT() printf("%d", r)'),
    "a result that a check keeps": kept(f'int r = 7; CHECK_INTO(r, cuParamSeti(f, 0, n)); printf("%d", r); {GO}', UNSEEN, header="#define CHECK_INTO(r, x) r = x"),
    "a check in a header that does more": kept(f"check(cuParamSeti(f, 0, n)); {GO}", '#include "seen.h"', header='static void check(CUresult r) { puts(r ? "bad" : "good"); }'),
    "a result of another type": kept(f'Code c; c = (Code)cuParamSeti(f, 0, n); printf("%d", c); {GO}', "typedef enum { fine } Code;"),
    "a result in a namespace": kept(f"ns::r = cuParamSeti(f, 0, n); {GO}", "namespace ns { CUresult r; }", languages=("cpp",)),
    "the value of a block": kept(f'printf("%d", ({{ cuParamSeti(f, 0, n); }})); {GO}'),
    "unseen checks with no semicolon": kept(f"int at = 0;\nTRY(cuParamSeti(f, at, n))\nat += 4;\nSAFE(cuParamSetSize(f, at))\nSAFE({SHAPE[:-1]})\nTRY(cuLaunch(f))", UNSEEN, header='#define SAFE(x) { if (x) return; }\n#define TRY(x) { x; puts("tried"); }'),
    "unseen types of a stated width": kept(f"uint32 w = 5; int at = 0; cuParamSeti(f, at, w); at += sizeof w; {SHAPE} cuParamSetSize(f, at); cuLaunch(f);", UNSEEN, header="typedef unsigned uint32;"),
    "unseen numbers": kept("int w = WIDE / 2; cuParamSeti(f, 0, WIDE); cuParamSetf(f, 4, WIDE); cuParamSeti(f, 8, w); cuParamSetSize(f, 12); cuFuncSetBlockShape(f, WIDE, rows, 1); cuLaunchGrid(f, n / WIDE, rows / 2);", UNSEEN, "444", "#define WIDE 7 / 2\nint rows = 4;"),
    "an unseen dim3": kept("dim3 b(2, 3); cuParamSeti(f, 0, n); cuParamSetSize(f, 4); cuFuncSetBlockShape(f, b.x, b.y, 1); cuLaunch(f);", UNSEEN, header="#include <vector_types.h>", languages=("cpp",)),
    "a pointer to an unseen type": kept(f"Job* job = (Job*)p; cuParamSetv(f, 0, &job, sizeof job); {SHAPE} cuParamSetSize(f, 8); cuLaunch(f);", UNSEEN, "8", "typedef float Job;", ("c",)),
    "an offset that counts loops too": kept(f'int i, last; for (i = 0; i < 2; i++) printf("%d", i); i = 0; cuParamSeti(f, i, n); i += 4; last = i; i += 4; cuParamSetSize(f, i); {SHAPE} for (i = 5; i < 7; i++) {{ cuParamSeti(f, last, i); cuLaunch(f); }}', sizes="44"),
    "an offset that a loop goes on from": kept(f'int i = 0; cuParamSeti(f, i, n); i += 4; cuParamSetSize(f, i); {SHAPE} cuLaunch(f); for (i = 0; i < 2; i++) n++; i += 3; printf("%d", i);'),
    "unseen checks around what does not compile": kept("Job* job = (Job*)&n;\nTRY(cuFuncSetBlockShape(f, job->n, 1, 1))\nTRY(cuParamSeti(f, 0, job->n))\nTRY(cuParamSetSize(f, 4))\nTRY(cuLaunch(f))", UNSEEN, header='typedef struct { int n; } Job;\n#define TRY(x) { if (x) return; }', languages=("c",)),
    "a function that aligns": kept(f"int at = 4; cuParamSeti(f, 0, n); at = up(at, 8); cuParamSetv(f, at, &p, 8); {SHAPE} cuParamSetSize(f, at + 8); cuLaunch(f);", '#include "seen.h"', "48", "static int up(int x, int to) { return (x + to - 1) & ~(to - 1); }"),
    "a member named as its type": kept(f"real real = 2; cuParamSetv(f, 0, &real, 4); {GO}", "typedef float real;"),
    "a member named as a macro": kept(f"\n#undef w\nint w = 2; cuParamSeti(f, 0, w); {GO}", "#define w 1"),
    "a name that a header has": kept(f"cuParamSeti(f, 0, n); {GO}", '#include "seen.h"', header="#define f_args 1"),
    "a type by a using directive": kept(f"using namespace ns; real x = 2; cuParamSetv(f, 0, &x, 4); {GO}", "namespace ns { typedef float real; }", languages=("cpp",)),
    "a bool and a char": kept(f"bool b = n; char c = 5; {SHAPE} cuParamSetSize(f, 1); cuParamSetv(f, 0, &b, 1); cuLaunch(f); cuParamSetv(f, 0, &c, 1); cuLaunch(f);", sizes="1", languages=("cpp",)),
    "a long comment before the file's variables": kept("set(n); cuLaunch(g);", f"CUfunction g; /* one\ntwo */\n{APART}"),
    "an empty macro before the file's variables": kept("set(n); cuLaunch(g);", f"#define API\nCUfunction g;\nAPI {APART}"),
    "halves as arguments": kept("go(f, p, p >> 32, n);", f"void go(CUfunction f, unsigned a, unsigned b, int n) {{ cuParamSeti(f, 0, a); cuParamSeti(f, 4, b); {HALVES} }}", "84"),
    "halves of an unseen type": kept(f"address d = p; cuParamSeti(f, 0, BOTTOM(d)); cuParamSeti(f, 4, TOP(d)); {HALVES}", UNSEEN, "84", "typedef CUdeviceptr address;\n#define BOTTOM(x) x\n#define TOP(x) x >> 32", ("cpp",)),
    "halves that are two parameters": kept(f"unsigned long long seed = p; cuParamSeti(f, 0, seed); cuParamSeti(f, 4, seed >> 32); {HALVES}", sizes="444"),
    "a macro of two statements under an if": kept(f"int r; cuParamSeti(f, 0, 1); if (!n) TRY(cuParamSeti(f, 0, 2)); {GO}", '#define TRY(x) r = x; puts("tried")'),
    "an offset that a macro declares": kept(f"BOTH(at); cuParamSeti(f, at, k); {GO}", "#define BOTH(a) int a = 0; int k = 2"),
    "an offset that an unseen macro reads": kept(f"int at = 0; cuParamSeti(f, at, n); SHOW; {GO}", UNSEEN, header='#define SHOW printf("%d", at)'),
    "an offset that an unseen call reads": kept(f"int at = 0; cuParamSeti(f, at, n); SHOW(); {GO}", UNSEEN, header='#define SHOW() printf("%d", at)'),
    "an unseen if": kept(f"{WHOLE} WHEN(0) cuParamSetSize(f, 4); cuLaunch(f);", UNSEEN, header="#define WHEN(x) if (x)"),
    "a size of an inner type": kept(f"{WHOLE} {{ typedef char Three[3]; cuFuncSetSharedSize(f, sizeof(Three)); }} cuLaunch(f);"),
    "a type by a macro": kept(f"REAL w, x = 2; cuParamSetv(f, 0, &x, sizeof x); {SHAPE} cuParamSetSize(f, sizeof x); cuLaunch(f);", f"{UNSEEN}\n#ifndef REAL\n#define REAL float\n#endif", "8", "#define REAL double"),
    "a type of a class": kept(f"std::vector<float> v(2, 3); cuParamSetv(f, 0, &v[1], 4); {GO}", "#include <vector>", languages=("cpp",)),
    "checks joined by or": kept(f"int r; if ((r = cuParamSeti(f, 0, n)) != CUDA_SUCCESS || cuParamSetSize(f, 4) || {SHAPE[:-1]}) return; cuLaunch(f);"),
    "checks joined by and": kept(f"if (cuParamSeti(f, 0, n) == CUDA_SUCCESS && !cuParamSetSize(f, 4) && !{SHAPE[:-1]}) cuLaunch(f);"),
    "a switch with a default": kept(f"switch (n) {{ case 1: cuParamSeti(f, 0, 1); break; default: cuParamSeti(f, 0, 2); }} {GO}"),
    "a long comment in C89": kept(f"int i = n; /* one\ntwo */\ncuParamSeti(f, 0, i); {GO}", languages=("c",), flags=("-std=gnu89",)),
}  # fmt: skip


class Port(Case):
    def sites(self, *arguments, status=0):
        return json.loads(self.gantry("port", "--json", *arguments, status=status).out)["sites"]

    def test_what_cannot_be_proved_is_left_with_the_reason(self):
        for reason, source in LEFT.items():
            for name in ("old.c", "old.cpp"):
                with self.subTest(reason=reason, name=name):
                    (site,) = self.sites(self.write(name, source), "--write", status=1)
                    self.assertFalse(site["ported"])
                    self.assertIn(reason, site["reason"])
                    self.assertEqual(Path(name).read_text(), source)
        self.assertRegex(
            self.gantry("port", self.write("old.c", LEFT["is computed"]), status=1).err,
            r"^old\.c:4:\d+: warning: .*\n.*<gantry/legacy\.h>",
        )

    def test_a_helper_is_left_unless_every_caller_gives_it_a_shape(self):
        self.sites(self.write("old.c", helper(f"{SHAPE} go(f, n);")))
        swapped = "#include <utility>\n" + helper(
            f"{SHAPE} go(f, n);", first="CUfunction h = 0; std::swap(g, h);"
        )
        for case, source in {**UNSHAPED, "swapped": swapped}.items():
            for name in ("old.cpp",) if source == swapped else ("old.c", "old.cpp"):
                with self.subTest(case=case, name=name):
                    (site,) = self.sites(self.write(name, source), "--write", status=1)
                    self.assertRegex(site["reason"], "block shape is not set|may or may not hold")
                    self.assertEqual(Path(name).read_text(), source)

    def test_a_ported_program_does_the_same(self):
        compiler, _, *common = os.environ["COMPILE"].split("|")
        self.execute(compiler, "-xc", "-c", HERE / "legacy/recorder.c")

        def behaviour(name, sizes, flags):
            language = ("-xc", "-DLINKED=") if name == "old.c" else ('-DLINKED=extern "C"',)
            self.execute(
                compiler,
                *common,
                "-w",
                "-Iheaders",
                *flags,
                *language,
                name,
                "-xnone",
                "recorder.o",
            )
            return self.execute("./a.out", SIZES=sizes).out

        for case, (source, sizes, header, languages, flags) in KEPT.items():
            for name in (f"old.{language}" for language in languages):
                with self.subTest(case=case, name=name):
                    self.write("headers/unseen.h", header)
                    self.write("seen.h", header)
                    before = behaviour(self.write(name, source), sizes, flags)
                    self.gantry("port", name, "--write", "--", "-DLINKED=", *flags)
                    self.assertEqual(behaviour(name, sizes, flags), before, Path(name).read_text())

    def test_types_that_cannot_be_named_are_left(self):
        for declaration, before in (
            ("auto x = A::get();", "class A { struct P { int a; }; public: static P get(); };"),
            ("struct Own { int a; }; Box<Own> x;", "template <class T> struct Box { T t; };"),
        ):
            source = function(f"{declaration} cuParamSetv(f, 0, &x, 4); {GO}", before)
            (site,) = self.sites(self.write("old.cpp", source), status=1)
            self.assertIn("cannot be given to a variable", site["reason"])

    def test_typed_takes_what_the_legacy_calls_converted(self):
        body = """enum Mode mode = two; bool flag = true; char letter = 1;
            cuParamSetv(f, 0, &mode, 4); cuParamSetv(f, 4, &flag, 1); cuParamSetv(f, 5, &letter, 1);
            cuParamSetSize(f, 6); cuFuncSetBlockShape(f, 16.0, 1, 1); cuFuncSetSharedSize(f, 64.0);
            cuLaunchGridAsync(f, 2.0, two, 0);"""
        source = function(body, "enum Mode { two = 2 };").replace("h>", "h> /* one\ntwo */")
        self.gantry("port", self.write("old.cpp", source), "--typed", "--write")
        self.execute(*os.environ["COMPILE"].split("|"), "-fsyntax-only", "old.cpp")

    def test_launches_of_one_function_go_together(self):
        source = function(f"{WHOLE} cuLaunch(f);\nif (n) cuParamSetSize(f, 8);\ncuLaunch(f);")
        self.assertEqual(
            [(s["line"], s["ported"]) for s in self.sites(self.write("old.c", source), status=1)],
            [(4, False), (6, False)],
        )

    def test_kernels_are_checked(self):
        self.write("old.c", function(f"{WHOLE} cuLaunch(f);"))
        self.assertEqual(self.sites("old.c"), [{"line": 4, "ported": True, "reason": None}])
        self.write("k.ptx", HEADER + ".entry k(.param .u64 p) {}")
        self.assertIn(
            "does not match the kernel k: parameter 0 is partly set",
            self.sites("old.c", "--kernels", "k.ptx", status=1)[0]["reason"],
        )

    def test_missing_headers(self):
        body = """int offset = 0;
            uint32 unknown = 1;
            safeCall(cuParamSeti(f, offset, n)); offset += sizeof n;
            ALIGN_OFFSET(offset, __alignof(p));
            safeCall(cuParamSetv(f, offset, &p, sizeof p)); offset += sizeof p;
            safeCall(cuParamSetSize(f, offset));
            safeCall(cuFuncSetBlockShape(f, 1, 1, 1));
            safeCall(cuLaunchGrid(f, n, 1));"""
        for name in ("old.c", "old.cpp"):
            self.write(name, function(body).replace("<cuda.h>", "<helpers.h>"))
            self.gantry("port", name, "--write")
            ported = Path(name).read_text()
            self.assertIn("{&f_args.n, &f_args.p}", ported)
            self.assertIn(
                "safeCall(cuLaunchKernel(f, n, 1, 1, 1, 1, 1, 0, NULL, f_params, NULL));", ported
            )
            self.assertNotIn("offset", ported)

    def test_dead_arithmetic_goes_with_its_paragraph(self):
        body = f"""int i, last;

            i = 0;
            last = i;
            i += 4;

            cuParamSetSize(f, i);

            {SHAPE}

            for (i = 0; i < n; i++) {{ cuParamSeti(f, last, i); cuLaunch(f); }}"""
        for newline in ("\n", "\r\n"):
            self.write("old.c", function(body).replace("\n", newline))
            self.gantry("port", "old.c", "--write")
            self.assertRegex(Path("old.c").read_text(), r"\nint i;\n\n +for \(i = 0;")

    def test_flags_come_from_the_command_line_or_the_database(self):
        self.write("src/old.c", function(f"#ifdef OLD\n{WHOLE} cuLaunch(f);\n#endif"))
        self.sites("src/old.c", status=1)
        self.sites("src/old.c", "--", "-DOLD")
        entry = {
            "directory": str(self.folder),
            "file": "src/old.c",
            "command": "cc -D OLD -MD -c src/old.c",
        }
        self.write("build/compile_commands.json", json.dumps([entry]))
        self.sites("src/old.c")

    def test_the_diff_is_what_write_does_and_the_file_keeps_its_ways(self):
        shutil.copy(HERE / "legacy/rig.h", ".")
        text = (HERE / "legacy/idioms.c").read_text()
        for saved in (text, text.replace("\n", "\r\n"), "\ufeff/* caf\u00e9 */\n" + text.rstrip()):
            self.write("a.c", saved)
            self.write("b.c", saved)
            os.chmod("b.c", 0o640)
            self.execute("patch", "--binary", "a.c", stdin=self.gantry("port", "a.c").stdout)
            self.gantry("port", "b.c", "--write")
            ported = Path("b.c").read_bytes()
            self.assertEqual(Path("a.c").read_bytes(), ported)
            self.assertEqual(ported.count(b"\r\n"), ported.count(b"\n") if "\r" in saved else 0)
            self.assertEqual(os.stat("b.c").st_mode & 0o777, 0o640)
            for kept in (
                b"/* a pointer in two halves */",
                b"/* the count */",
                b"\tfunction_args.d_out = d_out;",
                b'puts("no launch");',
            ):
                self.assertIn(kept, ported)

    def test_unusable_input(self):
        self.assertIn("No such file", self.refusal("port", "absent.c"))
        self.assertIn(
            "UTF-16", self.refusal("port", self.write("old.c", function("").encode("utf-16")))
        )
        self.assertIn("this is C", self.refusal("port", self.write("old.c", ""), "--typed"))


if __name__ == "__main__":
    if not Path(os.environ["DRY_RUN"]).with_name("libgantry_port.so").exists():
        print("skipped 'there is no libclang'")
        sys.exit(77)
    unittest.main(verbosity=2)
