"""Normalize an image into a float32 tensor."""

from topscv_sim.backends.hardware.cost import Workload
from topscv_sim.backends.kernels.normalize import normalize
from topscv_sim.backends.op import Candidate, Op, Problem, Rank
from topscv_sim.backends.ops.arguments import FormatName, PerChannel
from topscv_sim.backends.ops.images import ON_HOST, Array, image_input, interleaved, same_space
from topscv_sim.backends.specs import FORMATS, Spec, TensorSpec
from topscv_sim.common import checks
from topscv_sim.common.errors import ArgumentError


def define(
    image: Spec,
    mean: PerChannel = 0,
    std: PerChannel = 1,
    scale: float | None = None,
    *,
    format: FormatName | None = None,
) -> Problem:
    source, target = same_space(image, format)
    if format is None:
        target = FORMATS[source.format.name.replace("packed", "planar")]
    if scale is None:
        scale = 1 / 255 if source.dtype == "uint8" else 1
    channels = target.channels
    deviations = checks.per_channel(std, "std", channels)
    if 0 in deviations:
        raise ArgumentError(f"std must not be 0, but is {deviations}")
    attributes = {
        "target": target,
        "scale": checks.number(scale, "scale"),
        "mean": checks.per_channel(mean, "mean", channels),
        "std": deviations,
    }
    plane = (source.height, source.width)
    shape = (*plane, 3) if channels == 3 and not target.planar else (channels, *plane)
    output = TensorSpec(shape, "float32")
    sizes = Workload(source.pixels, source.pixels, source.nbytes + output.nbytes)
    return Problem(source, output, attributes, sizes=sizes)


def kernel(problem: Problem, array: Array) -> Array:
    source, attributes = image_input(problem.input).format, problem.attributes
    target = attributes["target"]
    pixels = interleaved(array, source)[..., :: 1 if source.reversed == target.reversed else -1]
    result = normalize(pixels, attributes["scale"], attributes["mean"], attributes["std"])
    return result.transpose(2, 0, 1) if target.planar or target.channels == 1 else result


NORMALIZE = Op("normalize", define, kernel, (Candidate("sip", Rank.DEFAULT), ON_HOST))
