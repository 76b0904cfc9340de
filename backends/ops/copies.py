"""Copies to the card, from it, and inside it."""

from topscv_sim.backends.hardware.cost import Workload
from topscv_sim.backends.op import Candidate, Op, Problem, Rank, Remedy, Step
from topscv_sim.backends.specs import Spec

HOST_MEMORY = ("pinned", "pageable")


def define_transfer(data: Spec, *, pinned: bool = True) -> Problem:
    return Problem(data, data, variant="pinned" if pinned else "pageable", sizes=_moved(data))


def define_copy(data: Spec) -> Problem:
    return Problem(data, data, sizes=_moved(data))


def _moved(data: Spec) -> Workload:
    return Workload(data.pixels, data.pixels, data.nbytes)


def _unchanged(_problem: Problem, data: object) -> object:
    return data


def _pinned(problem: Problem, _accepted: object) -> Remedy | None:
    if problem.variant == "pinned":
        return None
    pinned = define_transfer(problem.input)
    return Remedy("pageable", "pageable host memory", "pinned=True avoids it", pinned)


_DMA = (Candidate("dma", Rank.DEFAULT),)

UPLOAD = Op("upload", define_transfer, _unchanged, _DMA, HOST_MEMORY, "copy", _pinned)
DOWNLOAD = Op("download", define_transfer, _unchanged, _DMA, HOST_MEMORY, "copy", _pinned)
COPY = Op("copy", define_copy, _unchanged, _DMA, packet_kind="copy")


def upload_first(problem: Problem) -> list[Step]:
    """For an op whose input is on the host: the upload of that into the workspace."""
    return [Step(UPLOAD.name, "copy", define_transfer(problem.input), problem.input.nbytes)]
