"""Gets the simulator's machine code: from where it was stored, or else by compiling it, once.

Numba runs in a process of its own, which Ctrl-C can end at any moment. Loading takes llvmlite
alone. Numba's own cache would cost each command most of a second, would not notice a change in a
function that the cached one calls, and would run a damaged file.
"""

import ctypes
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from topscv_sim.common.errors import FileError
from topscv_sim.formats.writing import write_atomically

_HERE = __name__.rpartition(".")[0]
_JOBS = "clock containers disciplines engine flow host loop memory queues recording scripts sources"

SOURCES = (
    "topscv_sim.backends.draws",
    "topscv_sim.backends.normal",
    "topscv_sim.planning.scenario.unloaded",
    "topscv_sim.planning.simulation.rules",
    *(f"{_HERE}.{name}" for name in f"{_JOBS} stream tally workers".split()),
)
"""The modules whose functions are compiled."""

_ALSO_READ = (
    "topscv_sim.planning.scenario.tables",
    "topscv_sim.planning.simulation.measuring",
    *(f"{_HERE}.{n}" for n in ("building", "compiling", "memory_layout", "numba_types", "state")),
)

ENTRY = "topscv_advance"

_FROM_THE_C_LIBRARY = ("exp", "fmod", "log", "log1p", "memcpy", "memset", "rint", "sqrt")
_SEAL_BYTES = sha256().digest_size

Advance = Callable[[int], bool]
"""`loop.advance`, given the address of a `Sim`'s headers. Other threads run meanwhile."""


class UnavailableError(Exception):
    """Why there is no compiled simulator here."""


def _source_digest() -> str:
    digest = sha256()
    for name in (*SOURCES, *_ALSO_READ):
        spec: Any = find_spec(name)
        digest.update(Path(spec.origin).read_bytes())
    return digest.hexdigest()


SOURCE_DIGEST = _source_digest()
"""Taken on import, because a process goes on with the layout of tables that it loaded."""


class Build:
    """Any number of threads may ask for it. It is loaded, or found to be unavailable, once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._advance: Advance | None = None
        self._problem: str | None = None

    def get(self, say: Callable[[str], None], *, may_compile: bool = True) -> Advance | None:
        """None only if it has yet to be compiled, and may not be."""
        with self._lock:
            if self._advance is None and self._problem is None:
                try:
                    code = _stored() or (_compiled(say) if may_compile else None)
                    self._advance = None if code is None else _loaded(code)
                except (ImportError, OSError, UnavailableError) as error:
                    self._problem = str(error)
                    say(f"Using SimPy, which gives the same answers but is far slower: {error}.")
            if self._problem is not None:
                raise UnavailableError(self._problem)
            return self._advance


BUILD = Build()


def this_machine() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, cpu, features = _target()
    relocation = "static" if triple.startswith("x86") else "default"
    return llvm.Target.from_triple(triple).create_target_machine(
        cpu, features, reloc=relocation, codemodel="jitdefault", jit=True
    )


def _target() -> tuple[str, str, str]:
    import llvmlite.binding as llvm

    features = ""
    with suppress(RuntimeError):  # Where LLVM cannot tell them.
        features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def _places() -> list[Path]:
    """Where the code may be, the best first. The name covers all that it was made from and for."""
    import llvmlite
    from platformdirs import user_cache_dir

    if find_spec("numba") is None:
        raise UnavailableError("Numba is not installed")
    key = sha256(repr((SOURCE_DIGEST, llvmlite.__version__, _target())).encode())
    folders = [Path(user_cache_dir("topscv-sim", appauthor=False), "compiled")]
    folders.append(Path(__file__).with_name("__pycache__"))
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        folders = [Path(chosen, "topscv-sim")]
    return [folder / f"{key.hexdigest()[:32]}.o" for folder in folders]


def _stored() -> bytes | None:
    for path in _places():
        with suppress(OSError):
            data = path.read_bytes()
            if data[:_SEAL_BYTES] == _seal(path, data[_SEAL_BYTES:]):
                return data[_SEAL_BYTES:]
    return None


def _seal(path: Path, code: bytes) -> bytes:
    """Covers the name too, so that another build cannot pass for this one."""
    return sha256(path.name.encode() + code).digest()


def _compiled(say: Callable[[str], None]) -> bytes:
    say("Compiling the simulator for this computer. That happens once, and takes 10 to 40 s.")
    program = f"import sys; sys.path[:] = sys.argv[2:]; from {_HERE}.compiling import main"
    command = [sys.executable, "-c", f"{program}; main(sys.argv[1])", SOURCE_DIGEST, *sys.path]
    # Numba's settings are for the user's own code: some would change ours, or print into it.
    settings = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=settings)
    printed = re.search(rb"<code>([0-9a-f]+)</code>", done.stdout)
    if printed is None:
        last_words = done.stderr.decode(errors="replace").strip().splitlines()[-1:]
        raise UnavailableError(f"compiling failed: {''.join(last_words) or done.returncode}")
    code = bytes.fromhex(printed[1].decode())
    for path in _places():
        with suppress(FileError):
            data = _seal(path, code) + code
            write_atomically(path, lambda file: file.write(data))  # noqa: B023 - called at once
            return code
    say(
        f"It cannot be stored in {_places()[0].parent}, so each command will compile it again. "
        "Set NUMBA_CACHE_DIR to a folder that you can write."
    )
    return code


def _loaded(code: bytes) -> Advance:
    import llvmlite.binding as llvm

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), this_machine())
    if missing := [name for name in _FROM_THE_C_LIBRARY if not llvm.address_of_symbol(name)]:
        raise UnavailableError(f"LLVM does not find the C library's {missing[0]}")
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address = engine.get_function_address(ENTRY)
    engine.detach()  # Threads may run its code for as long as the process lives.
    # Numba's convention: a status is returned, after places for the result and for an exception.
    word = ctypes.POINTER(ctypes.c_int64)
    function = ctypes.CFUNCTYPE(ctypes.c_int32, word, word, ctypes.c_void_p)(address)

    def advance(headers: int) -> bool:
        result = ctypes.c_int64()
        if function(result, ctypes.c_int64(), headers):
            raise IndexError("the compiled simulator went out of bounds, which is a bug in it")
        return bool(result.value)

    return advance
