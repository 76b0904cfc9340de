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
from topscv_sim.formats.writing import Files, Writer, write_atomically, write_together
from topscv_sim.planning.analysis.summary import Json
from topscv_sim.planning.calibration.blocks import calibration_blocks, unplaced
from topscv_sim.planning.studies.result import Result
from topscv_sim.report.blocks import Block

if TYPE_CHECKING:
    from topscv_sim.report.figure import TimelineFigure

_LONGEST_LINE = 4096


class Calibration(Result):
    """Fitted costs and their errors. Its tables are fits, skipped, left_out and check.

    `calibration["profile"]` is a profile that `Device` takes.
    """

    def plot(self) -> TimelineFigure:
        """Predicted against measured times, and the errors, of the rows left out and checked."""
        from topscv_sim.planning.calibration.picture import plot_calibration

        return plot_calibration(self._data)

    def write_profile(self, path: str | os.PathLike[str]) -> Path:
        """Write the profile as YAML. Costs that have no place in it follow as comments."""
        if not isinstance(path, str | os.PathLike):
            raise ArgumentTypeError(f"write_profile: takes the path of a file, not {brief(path)}")
        write_atomically(path, self._profile_writer(path))
        return Path(path)

    def _profile_writer(self, path: str | os.PathLike[str]) -> Writer:
        target, profile = Path(os.path.realpath(path)), self.to_dict()["profile"]
        if target in (*map(Path.resolve, self._inputs), *_ancestors(profile["extends"])):
            raise ArgumentError(f"the profile is made from {str(path)!r}; write it to another file")
        if profile["extends"] not in shipped_names():
            profile["extends"] = _relative(Path(profile["extends"]), Path(path).absolute().parent)
        text = _yaml(profile)
        if Path(path).suffix.lower() == ".json":
            text = json.dumps(profile, indent=1) + "\n"
        else:
            text += "".join(f"# {printable(line)}\n" for line in unplaced(self._data))
        content = text.encode(errors="backslashreplace")
        if len(content) > document.MAX_BYTES:
            raise DeviceProfileError(
                f"the profile would have {len(content):,} bytes, over the limit of "
                f"{document.MAX_BYTES:,}; keep some of the rows, with --where"
            )
        return lambda file: file.write(content)

    def _blocks(self) -> list[Block]:
        return calibration_blocks(self._data)

    def _rows(self) -> dict[str, list[Json]]:
        return {name: self[name] for name in ("fits", "skipped", "left_out", "check")}

    def _files(self, folder: Path) -> Files:
        profile, picture = folder / "profile.yaml", folder / "calibration.png"
        return {profile: self._profile_writer(profile), picture: self.plot().write}


def save_profile_and_plot(result: Calibration, profile: Path | None, picture: Path | None) -> None:
    """Those that are named, all or none. The picture's suffix gives its format."""
    files = {profile: result._profile_writer(profile)} if profile else {}
    if picture:
        files[picture] = partial(result.plot().write, format=picture.suffix[1:].lower())
    write_together(files, result._inputs)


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
