"""Launches a kernel on PyTorch's tensors. Put the folder of gantry_axpy.so in PYTHONPATH."""

import gantry_axpy
import torch


def axpy(a: float, x: torch.Tensor, y: torch.Tensor) -> None:
    stream = torch.cuda.current_stream().cuda_stream
    gantry_axpy.axpy(a, torch.to_dlpack(x), torch.to_dlpack(y), stream)


def refusal(x: torch.Tensor, y: torch.Tensor) -> str:
    try:
        axpy(1, x, y)
    except RuntimeError as error:
        print(error)
        return str(error)
    return ""


def main() -> None:
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.rand(300, 300, device="cuda")
        y = torch.rand(300, 300, device="cuda")
        expected = y + 0.5 * x
        axpy(0.5, x, y)
        torch.testing.assert_close(y, expected)

        assert "float16" in refusal(x.half(), y)
        assert "not contiguous" in refusal(x.t(), y)
        assert "on the CPU" in refusal(x.cpu(), y)
    print("The result is PyTorch's own.")


if __name__ == "__main__":
    main()
