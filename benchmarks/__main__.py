"""Runs the benchmarks, and puts what each prints between its markers in docs/performance.md.

Name some to run only those. The exit status is 1 if any missed a target.
"""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from commands import HERE

PAGE = HERE.parent / "docs" / "performance.md"
BLOCK = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

# The kernels' limits are ratios to OpenCV 4, which `make` installs apart from 5.
OPENCV4 = {"kernels": {"PYTHONPATH": str(Path(sys.prefix, "opencv4"))}}


def machine():
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = named[1] if named else platform.processor()
    versions = f"Python {platform.python_version()} and NumPy {np.__version__}"
    return f"Measured on {os.cpu_count()} cores ({processor}), with {versions}.\n"


def put(name, text):
    def replaced(block):
        return block[1] + text + block[3] if block[2] == name else block[0]

    PAGE.write_text(BLOCK.sub(replaced, PAGE.read_text(encoding="utf-8")), encoding="utf-8")


def main(asked):
    known = [name for _, name, _ in BLOCK.findall(PAGE.read_text(encoding="utf-8"))]
    if unknown := [name for name in asked if name not in known]:
        raise SystemExit(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(known)}")
    missed = False
    for name in asked or known:
        command, env = [sys.executable, HERE / f"{name}.py"], os.environ | OPENCV4.get(name, {})
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        print(f"## {name}\n\n{done.stdout}", flush=True)
        if done.returncode not in (0, 1) or not done.stdout or "Traceback" in done.stderr:
            raise SystemExit(f"{name} failed:\n{done.stderr}")
        put(name, f"{done.stdout}\n{machine()}")
        missed |= bool(done.returncode)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
