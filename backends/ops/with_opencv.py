"""The way to the optional OpenCV kernels, which imports nothing of OpenCV until it is asked."""

from topscv_sim.backends.op import Kernel, Problem
from topscv_sim.common import extras


def require_opencv() -> None:
    extras.require("opencv", "cv2")


def opencv_kernel(op: str, problem: Problem) -> Kernel | None:
    """None where OpenCV has no kernel with the same bytes, or none that is faster."""
    from topscv_sim.backends.ops._opencv import kernel_for

    return kernel_for(op, problem)
