"""Runs examples/pytorch, or skips it where there is no GPU or no PyTorch."""

import importlib.util
import os
import runpy
import subprocess
import sys

SKIPPED = 77

program, folder, example = sys.argv[1:]
os.environ.update(GANTRY_DRIVER="", GANTRY_CACHE_SIZE="0")
diagnosis = subprocess.run([program, "doctor"], capture_output=True, text=True).stdout
has_no_gpu = "no CUDA driver" in diagnosis or "CUDA_ERROR_NO_DEVICE" in diagnosis
if has_no_gpu and "GANTRY_TEST_NEEDS_GPU" not in os.environ:
    print("skipped 'no CUDA driver, or no device'")
    sys.exit(SKIPPED)
if importlib.util.find_spec("torch") is None:
    print("skipped 'there is no PyTorch'")
    sys.exit(SKIPPED)
sys.path.insert(0, folder)
runpy.run_path(example, run_name="__main__")
