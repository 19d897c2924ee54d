"""Compares gantry inspect with cuobjdump -elf on whole files.

usage: cuobjdump.py GANTRY CUOBJDUMP FILE...
"""

import collections
import json
import re
import subprocess
import sys

RECORD = re.compile(rb"Ordinal\s*: (0x\w+)\s+Offset\s*: (0x\w+)\s+Size\s*: (0x\w+)")


def layouts_by_cuobjdump(cuobjdump, path):
    """How often each kernel with parameters has each layout."""
    sections = []
    with subprocess.Popen([cuobjdump, "-all", "-elf", path], stdout=subprocess.PIPE) as dump:
        parameters = None
        for line in dump.stdout:
            if line.startswith(b".nv.info."):
                parameters = {}
                sections.append((line[9:].strip().decode(), parameters))
            elif line.startswith(b"."):
                parameters = None
            elif parameters is not None and b"Ordinal" in line:
                ordinal, offset, size = (int(field, 16) for field in RECORD.search(line).groups())
                parameters[ordinal] = (offset, size)
    return collections.Counter(
        (name, tuple(found[i] for i in sorted(found))) for name, found in sections if found
    )


def layouts_by_gantry(gantry, path):
    listing = subprocess.run([gantry, "inspect", "--json", path], capture_output=True, check=True)
    return collections.Counter(
        (kernel["name"], tuple((p["offset"], p["size"]) for p in kernel["params"]))
        for image in json.loads(listing.stdout)["images"]
        if image["format"] == "cubin"
        for kernel in image["kernels"]
        if kernel["params"]
    )


if __name__ == "__main__":
    differing = 0
    for path in sys.argv[3:]:
        theirs, ours = layouts_by_cuobjdump(sys.argv[2], path), layouts_by_gantry(sys.argv[1], path)
        same, missed, more = (
            sum(c.values()) for c in (ours & theirs, theirs - ours, ours - theirs)
        )
        print(f"{path}: {same} kernels agree, {missed} differ, {more} are seen only by gantry")
        differing += missed
    sys.exit(1 if differing else 0)
