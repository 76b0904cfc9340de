"""The bytes in a device buffer, and the task payload that reads and writes them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topscv_sim._views import View
from topscv_sim.backends.op import Kernel, Problem
from topscv_sim.backends.specs import ContoursSpec, ImageSpec, Spec, TensorSpec, numpy_dtype
from topscv_sim.common.checks import blaming
from topscv_sim.common.errors import StateError
from topscv_sim.formats.color_spaces import UNTAGGED, color_space_of, tagged
from topscv_sim.scheduler.commands import Fault


class Storage:
    """Holds only what has been written; the rest reads as zeros.

    A write replaces the array and never changes it, so a result may be a view of an input.
    """

    def __init__(self) -> None:
        self.fault: Fault | None = None
        self._bytes: NDArray[np.uint8] = np.zeros(0, np.uint8)
        self._contours: list[NDArray[np.int32]] = []
        self._color_spaces: dict[range, str] = {}
        """Of the bytes that came from a tagged video, the latest written last."""

    def check_written(self) -> None:
        if self.fault is not None:
            raise StateError(
                f"its input was never written, as {self.fault.where} failed: {self.fault.cause}"
            )

    def read(self, spec: Spec, view: View | None = None) -> Any:
        self.check_written()
        if isinstance(spec, ContoursSpec):
            return self._contours
        assert isinstance(spec, ImageSpec | TensorSpec)
        if view is not None:
            array = view.over(self._elements(spec.dtype, view.end))
        else:
            array = self._elements(spec.dtype, math.prod(spec.shape)).reshape(spec.shape)
        if self._color_spaces and _may_be_video(spec):
            start = view.offset if view else 0
            for span, color_space in reversed(self._color_spaces.items()):
                if start in span:
                    return tagged(array, color_space)
        return array

    def write(self, spec: Spec, value: Any, view: View | None = None) -> None:
        self.fault = None
        if self._color_spaces or color_space_of(value) != UNTAGGED:
            self._retag(spec, view, color_space_of(value))
        if isinstance(spec, ContoursSpec):
            self._contours = value
        elif view is not None:
            assert isinstance(spec, ImageSpec | TensorSpec)
            elements = self._elements(spec.dtype, view.end).copy()
            view.over(elements)[...] = value
            self._replace_start(elements)
        else:
            self._replace_start(np.ascontiguousarray(value).reshape(-1))

    def _retag(self, spec: Spec, view: View | None, color_space: str) -> None:
        """An image replaces a frame that it begins on. A tensor may be a patch, which does not."""
        new = range(view.offset, view.end) if view else range(spec.nbytes)
        self._color_spaces = {
            old: name
            for old, name in self._color_spaces.items()
            if old.start not in new or (isinstance(spec, TensorSpec) and old.stop > new.stop)
        }
        if color_space != UNTAGGED:
            self._color_spaces[new] = color_space

    def _elements(self, dtype: str, count: int) -> NDArray[Any]:
        """The first `count`."""
        nbytes = count * numpy_dtype(dtype).itemsize
        data = self._bytes[:nbytes]
        if len(data) < nbytes:
            data = np.pad(data, (0, nbytes - len(data)))
        return data.view(numpy_dtype(dtype))

    def _replace_start(self, elements: NDArray[Any]) -> None:
        data = elements.view(np.uint8)
        tail = self._bytes[len(data) :]
        self._bytes = np.concatenate([data, tail]) if len(tail) else data


def _may_be_video(spec: Spec) -> bool:
    """A frame's planes as they were decoded, or a tensor that may be viewed as such."""
    if isinstance(spec, ImageSpec):
        return spec.format.space == "yuv420"
    return isinstance(spec, TensorSpec) and spec.dtype == "uint8"


Read = Callable[[], Any]
Destination = tuple[Storage, View | None]


class DryRun:
    """With no pixels, a task only passes on whether its data would exist."""

    def __init__(self, reads: Sequence[Read], outputs: Sequence[Destination]) -> None:
        self._reads = reads
        self._outputs = outputs

    def start(self) -> None:
        for read in self._reads:
            read()

    def finish(self) -> None:
        for storage, _ in self._outputs:
            storage.fault = None

    def abandon(self, fault: Fault) -> None:
        for storage, _ in self._outputs:
            storage.fault = fault


class KernelRun(DryRun):
    """Reads and computes when the packet starts, and writes when it ends.

    What is still a video's planes keeps the colour space of the first input.
    """

    def __init__(
        self,
        reads: Sequence[Read],
        outputs: Sequence[Destination],
        kernel: Kernel | None,
        problem: Problem,
        path: str | None,
    ) -> None:
        super().__init__(reads, outputs)
        self._kernel = kernel
        self._problem = problem
        self._path = path
        self._results: Sequence[Any] = ()

    def start(self) -> None:
        kernel, problem = self._kernel, self._problem
        assert kernel is not None
        with blaming(self._path and repr(self._path)):
            inputs = [read() for read in self._reads]
            result = kernel(problem, *inputs)
        self._results = result if problem.more_outputs else (result,)
        if inputs and (color_space := color_space_of(inputs[0])) != UNTAGGED:
            self._results = [
                tagged(np.asarray(value), color_space) if _may_be_video(spec) else value
                for spec, value in zip(problem.outputs, self._results, strict=True)
            ]

    def finish(self) -> None:
        specs = self._problem.outputs
        for (storage, view), spec, value in zip(self._outputs, specs, self._results, strict=True):
            storage.write(spec, value, view)
