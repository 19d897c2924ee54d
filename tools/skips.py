"""Fails if a test, or a part of one, was skipped for a reason that is not allowed.

usage: skips.py ci|gpu RESULTS.xml

The results are those of `ctest --output-junit`. A test gives its reason in a line that ends with
skipped 'the reason'.
"""

import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

# The start of each reason that is allowed, and why it is.
ALLOWED = {
    "ci": {
        "no CUDA driver": "CI has no GPU; tools/dev gpu runs these",
    },
    "gpu": {
        "it takes two GPUs": "most machines have one; the dry-run driver has two",
        "there is no PyTorch": "only one example needs it",
        "no OpenGL": "a compute server often has no EGL",
        "there is no libclang": "the rewriter is optional, and CI tests it",
    },
}


def reasons_of(test: ElementTree.Element) -> list[str]:
    reasons = re.findall(r"""skipped ['"](.*)['"]$""", test.findtext("system-out", ""), re.M)
    if not reasons and test.get("status") in ("notrun", "disabled"):
        return ["it gave no reason"]
    return reasons


def main() -> None:
    allowed = ALLOWED[sys.argv[1]]
    counts: Counter[str] = Counter()
    refused = []
    for test in ElementTree.parse(Path(sys.argv[2])).iter("testcase"):
        for reason in reasons_of(test):
            listed = [start for start in allowed if reason.startswith(start)]
            counts.update(listed)
            if not listed:
                refused.append(f"{test.get('name')}: {reason}")
    for start, count in counts.items():
        print(f"{count} skipped, {start}: {allowed[start]}")
    if refused:
        sys.exit("these skips are not allowed:\n  " + "\n  ".join(refused))


if __name__ == "__main__":
    main()
