"""What `calibrate` and `measure` return."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topscv_sim.backends.profiles.loader import MAX_EXTENDS_DEPTH, shipped_names
from topscv_sim.common.checks import brief, printable
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError, DeviceProfileError
from topscv_sim.formats import document
from topscv_sim.formats.writing import write_atomically
from topscv_sim.planning.analysis.summary import Json
from topscv_sim.planning.calibration import blocks as wording
from topscv_sim.planning.studies.result import Result

if TYPE_CHECKING:
    from topscv_sim.report.figure import TimelineFigure

_LONGEST_LINE = 4096


class Calibration(Result):
    """Fitted costs and their errors. Its tables are fits, skipped, left_out and check.

    `calibration["profile"]` is a profile that `Device` takes.
    """

    def __repr__(self) -> str:
        return wording.calibration_text(self._data)

    def plot(self) -> TimelineFigure:
        """Predicted against measured times, and the errors, of the rows left out and checked."""
        from topscv_sim.planning.calibration.picture import plot_calibration

        return plot_calibration(self._data)

    def write_profile(self, path: str | os.PathLike[str]) -> Path:
        """Write the profile as YAML. Costs that have no place in it follow as comments."""
        if not isinstance(path, str | os.PathLike):
            raise ArgumentTypeError(f"write_profile: takes the path of a file, not {brief(path)}")
        target, profile = Path(os.path.realpath(path)), self.to_dict()["profile"]
        if target in (*map(Path.resolve, self._inputs), *_ancestors(profile["extends"])):
            raise ArgumentError(f"the profile is made from {str(path)!r}; write it to another file")
        if profile["extends"] not in shipped_names():
            profile["extends"] = _relative(Path(profile["extends"]), Path(path).absolute().parent)
        text = _yaml(profile)
        if Path(path).suffix.lower() == ".json":
            text = json.dumps(profile, indent=1) + "\n"
        else:
            text += "".join(f"# {printable(line)}\n" for line in wording.unplaced(self._data))
        content = text.encode(errors="backslashreplace")
        if len(content) > document.MAX_BYTES:
            raise DeviceProfileError(
                f"the profile would have {len(content):,} bytes, over the limit of "
                f"{document.MAX_BYTES:,}; keep some of the rows, with --where"
            )
        write_atomically(path, lambda file: file.write(content))
        return Path(path)

    def _rows(self) -> dict[str, list[Json]]:
        return {name: self[name] for name in ("fits", "skipped", "left_out", "check")}

    def _save_pictures(self, folder: Path) -> list[Path]:
        picture = folder / "calibration.png"
        write_atomically(picture, partial(self.plot().write, format="png"))
        return [self.write_profile(folder / "profile.yaml"), picture]


def _ancestors(extends: str) -> Iterator[Path]:
    """The files that a profile rests on. They have been loaded once, so they are valid."""
    folder = Path()
    for _ in range(MAX_EXTENDS_DEPTH):
        if not extends or extends.lower() in shipped_names():
            return
        path = folder / Path(extends).expanduser()
        yield path.resolve()
        data = document.read_document(path, DeviceProfileError).data
        folder, extends = path.parent, str(data.get("extends") or "")


def _relative(path: Path, folder: Path) -> str:
    try:
        relative = Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # They are on different drives.
        return str(path)
    return f"./{relative}" if relative.lower() in shipped_names() else relative


def _yaml(profile: Json) -> str:
    from ruamel.yaml import YAML
    from ruamel.yaml.comments import CommentedMap, CommentedSeq

    def styled(value: Any, key: str = "", inline: bool = False) -> Any:
        inline = inline or key in ("range", "points")
        if isinstance(value, dict):
            value = CommentedMap({k: styled(item, k, inline) for k, item in value.items()})
        elif isinstance(value, list):
            value = CommentedSeq(styled(item, "", inline) for item in value)
        else:
            return value
        if inline:
            value.fa.set_flow_style()
        return value

    writer, text = YAML(), io.StringIO()
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.width = _LONGEST_LINE
    writer.dump(styled(profile), text)
    return text.getvalue()
