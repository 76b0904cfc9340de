"""Measures the simulator against real hardware, and writes docs/validation.md.

Sections that are not named keep their text. `live` needs a quiet machine, so it runs only by name.
"""

import argparse
import os
import sys
import time
from importlib import import_module
from pathlib import Path

from page import MODULES, updated

from topscv_sim.formats.writing import write_atomically

ROOT = Path(__file__).resolve().parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python benchmarks/validation", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"{', '.join(MODULES)}, or all")
    parser.add_argument("--out", type=Path, default=ROOT / "docs/validation.md", help="the page")
    arguments = parser.parse_args()
    names = arguments.sections or [name for name in MODULES if name != "live"]
    if unknown := set(names) - {*MODULES, "all"}:
        parser.error(f"there is no section {min(unknown)!r}; choose from {', '.join(MODULES)}, all")
    shared = Path(os.environ.get("TOPSCV_SIM_SHARED", ROOT.parent / "shared"))
    if not (shared / "data").is_dir():
        parser.error(f"{shared / 'data'} is missing; set TOPSCV_SIM_SHARED to the shared folder")
    sys.path.append(str(ROOT / "benchmarks"))
    for name in MODULES if "all" in names else names:
        start = time.monotonic()
        _write(arguments.out, name, import_module(MODULES[name]).section(shared))
        print(f"{name}: written to {arguments.out} after {time.monotonic() - start:.0f} s")


def _write(page: Path, name: str, section: str) -> None:
    text = updated(page.read_text(encoding="utf-8") if page.exists() else "", {name: section})
    write_atomically(page, lambda file: file.write(text.encode()))


if __name__ == "__main__":
    main()
