"""Whatever is wrong with where compiled code is kept, or with Numba, the answer is right.

Compiling takes too long to repeat, so its process is replaced by one that prints the real code.
"""

import ast
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import topscv_sim as ts
from support.one_stage import scenario
from topscv_sim.planning.simulation import choosing
from topscv_sim.planning.simulation.compiled import building

PLAN = scenario({"arrival": "poisson"}, goal="25ms", duration="500ms")
COMPILING = "Compiling the simulator"


@pytest.fixture(scope="module")
def code():
    return building._stored() or building._compiled(print)


@pytest.fixture(scope="module")
def right():
    return ts.run(PLAN, simulator="simpy").to_dict()


@pytest.fixture
def command(code, right, tmp_path, monkeypatch, capsys):
    """Runs the study as a new process would, checks its answer, and gives what it said."""
    printed = f"a start-up hook's greeting\n<code>{code.hex()}</code>\n".encode()
    monkeypatch.setattr(
        subprocess, "run", lambda *_, **__: subprocess.CompletedProcess([], 0, printed)
    )
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))

    def command(simulator="compiled", times=1):
        monkeypatch.setattr(choosing, "BUILD", building.Build())
        monkeypatch.setattr(choosing, "_items_left_to_simpy", 0)
        for _ in range(times):
            assert ts.run(PLAN, simulator=simulator).to_dict() == right
        return capsys.readouterr().err

    return command


def test_it_compiles_once_and_says_so(command):
    assert COMPILING in command()
    assert command() == ""


def test_small_jobs_go_to_simpy_until_they_add_up(command, monkeypatch):
    monkeypatch.setattr(choosing, "WORTH_COMPILING_ITEMS", 1_000)
    assert command(None) == ""
    assert command(None, times=8).count(COMPILING) == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-99],
        lambda data: data[:999] + b"\xcc" * 9 + data[1008:],
    ],
    ids=["empty", "cut", "overwritten"],
)
def test_damaged_code_is_compiled_again(command, damage, tmp_path):
    command()
    (stored,) = tmp_path.rglob("*.o")
    stored.write_bytes(damage(stored.read_bytes()))
    assert COMPILING in command()
    assert command() == ""


def test_code_from_other_source_is_not_used_even_under_this_ones_name(
    command, tmp_path, monkeypatch
):
    command()
    (old,) = tmp_path.rglob("*.o")
    monkeypatch.setattr(building, "SOURCE_DIGEST", "edited")
    building._places()[0].write_bytes(old.read_bytes())
    assert COMPILING in command()


def test_the_digest_covers_every_module_that_compiled_code_reads():
    covered = {*building.SOURCES, *building._ALSO_READ}
    for name in building.SOURCES:
        for node in ast.parse(Path(building.find_spec(name).origin).read_text()).body:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("topscv_sim"):
                inner = {f"{node.module}.{each.name}" for each in node.names}
                assert node.module in covered or inner <= covered, name


def test_with_nowhere_to_store_it_each_command_compiles(command, tmp_path):
    (tmp_path / "topscv-sim").write_text("a file in the folder's place")
    assert all("Set NUMBA_CACHE_DIR" in command() for _ in range(2))


def test_two_first_runs_at_once_leave_one_whole_file(command, code, tmp_path):
    both_missed = threading.Barrier(2, timeout=30)
    builds = [building.Build(), building.Build()]
    runs = [threading.Thread(target=b.get, args=(lambda _: both_missed.wait(),)) for b in builds]
    for step in ("start", "join"):
        for run in runs:
            getattr(run, step)()
    assert all(build.get(pytest.fail) for build in builds)
    assert len(list((tmp_path / "topscv-sim").iterdir())) == 1
    assert command() == ""


def test_without_numba_simpy_serves(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    assert command(times=2).count("Using SimPy") == 1
    with pytest.raises(ts.ArgumentError, match="limit on SimPy.*Numba is not installed"):
        ts.run(PLAN, {"run.duration": "100h"})


def test_a_numba_that_does_not_import_leaves_it_to_simpy(tmp_path):
    (tmp_path / "numba.py").write_text("raise ImportError('Numba needs another NumPy')")
    program = f"import topscv_sim as ts; print(ts.run({PLAN}, simulator='compiled')['verdict'])"
    settings = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", program], env=settings, capture_output=True, text=True
    )
    assert done.stdout.strip() == ts.run(PLAN)["verdict"]
    assert "Numba needs another NumPy" in done.stderr


def test_an_unknown_simulator_is_refused():
    with pytest.raises(ts.ArgumentError, match="simulator.*compiled"):
        ts.run(PLAN, simulator="numba")
