"""What an engine takes of an op."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from topscv_sim.backends.files.schema import Written, either
from topscv_sim.backends.hardware.cost import DtypeName
from topscv_sim.backends.hardware.figure import Marked


def _without_colons(value: Any) -> Any:
    return str(value).replace(":", "") if type(value) in (int, str) else value


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


Subsampling = Annotated[
    Literal["420", "422", "444", "440", "411", "gray", "cmyk", "rgb", "other"],
    BeforeValidator(_without_colons),
    Written(lambda names: either(names, {"type": "integer"}, {"pattern": "^4:[0-4]:[0-4]$"})),
]
_SOME = Field(min_length=1)

OPS_OF_KEY = {
    "codecs": ("decode", "decode_video"),
    "codings": ("decode",),
    "subsamplings": ("decode",),
    "max_reduction": ("resize", "upsample_trilinear"),
}
"""The keys that only some ops have."""


class Accepts(Marked):
    """A key that is left out sets no limit. `codings` and `subsamplings` are a JPEG's.

    `max_reduction` is how many times shorter an axis may become.
    """

    dtypes: Annotated[list[DtypeName], _SOME] | None = None
    codecs: Annotated[list[Literal["jpeg", "png", "h264", "hevc"]], _SOME] | None = None
    codings: Annotated[list[Literal["baseline", "progressive", "arithmetic"]], _SOME] | None = None
    subsamplings: Annotated[list[Subsampling], _SOME] | None = None
    max_reduction: Annotated[int, Field(strict=True, ge=1)] | None = None

    def summary(self) -> str:
        """The limits in a few words, or nothing if there are none."""
        ratios = [":".join(name) if name.isdigit() else name for name in self.subsamplings or ()]
        jpeg = " ".join(filter(None, [_listed(self.codings or []), _listed(ratios), "JPEG"]))
        files = [jpeg if codec == "jpeg" else codec.upper() for codec in self.codecs or ()]
        if not files and jpeg != "JPEG":
            files = [jpeg, "PNG"]
        reduction = f"shrinks at most {self.max_reduction} times" if self.max_reduction else ""
        return "; ".join(filter(None, [*files, ", ".join(self.dtypes or ()), reduction]))
