"""Which files a path's suffix stands for."""

from functools import partial
from pathlib import Path
from typing import BinaryIO

from topscv_sim.common.errors import ArgumentError
from topscv_sim.formats.spreadsheet import write_csv
from topscv_sim.formats.writing import Files
from topscv_sim.profiling.chrome_trace import write_trace
from topscv_sim.profiling.explaining.explanation import Explanation
from topscv_sim.profiling.reporting.blocks import profile_blocks


def files_for(path: Path, explanation: Explanation) -> Files:
    run = explanation.run
    match path.suffix.lower():
        case ".png" | ".svg" | ".pdf" as suffix:
            from topscv_sim.profiling import timeline  # matplotlib is slow to import

            return {path: partial(timeline.plot(run).write, format=suffix[1:])}
        case ".json":
            return {path: partial(write_trace, run)}
        case ".csv":
            return {
                path: partial(write_csv, run.tasks),
                path.with_suffix(f".packets{path.suffix}"): partial(write_csv, run.packets),
                path.with_suffix(f".host{path.suffix}"): partial(write_csv, run.host),
            }
        case ".html":
            return {path: partial(_write_report, explanation)}
    raise ArgumentError(
        f"save: cannot tell what to write to {str(path)!r}; "
        "the name must end in one of .png, .svg, .pdf, .json, .csv, .html"
    )


def _write_report(explanation: Explanation, file: BinaryIO) -> None:
    from topscv_sim.report.page import write_page  # Jinja is slow to import

    write_page(profile_blocks(explanation, for_page=True), file)
