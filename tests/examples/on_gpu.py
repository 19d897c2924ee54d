"""Runs an example that checks its own result, or skips it where there is no GPU."""

import os
import subprocess
import sys

SKIPPED = 77

environment = {**os.environ, "GANTRY_DRIVER": "", "GANTRY_CACHE_SIZE": "0"}
is_faulty = "--no-edge-test" in sys.argv
if is_faulty:
    environment["GANTRY_CHECK"] = "1"
result = subprocess.run(sys.argv[1:], env=environment, capture_output=True, text=True)
print(result.stdout + result.stderr)
has_no_gpu = "no CUDA driver" in result.stdout or "CUDA_ERROR_NO_DEVICE" in result.stdout
if has_no_gpu and "GANTRY_TEST_NEEDS_GPU" not in os.environ:
    print("skipped 'no CUDA driver, or no device'")
    sys.exit(SKIPPED)
if "no OpenGL" in result.stdout:
    print("skipped 'no OpenGL'")
    sys.exit(SKIPPED)
is_caught = "splat<false> wrote outside argument 2" in result.stdout
sys.exit(0 if (is_caught if is_faulty else result.returncode == 0) else 1)
