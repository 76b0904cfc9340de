"""What must hold of every explanation, on seeded random programs and scenarios."""

import random
from dataclasses import replace

import pytest

import topscv_sim as ts
from support.programs import cv_program, toy_program
from support.random_scenarios import random_scenario
from support.runs import profile_of

CAUSES = "host queue batch stream event engine_wait memory overhead padding copy work".split()  # noqa: SIM905
PARTS = [f"{cause}_ns" for cause in CAUSES]


def assert_covers(segments, start_ns, end_ns):
    """Once each, with no gap."""
    assert [*segments["start_ns"], end_ns] == [start_ns, *segments["end_ns"]]
    assert (segments["duration_ns"] > 0).all()


def assert_same_split(segments, row):
    spent = dict.fromkeys(PARTS, 0)
    for cause, duration_ns in zip(segments["cause"], segments["duration_ns"], strict=True):
        spent[f"{cause}_ns"] += duration_ns
    assert spent == row[PARTS].to_dict()


def assert_parts_add_up(profile, rng):
    tasks, latency, idle = profile.tasks, profile.latency, profile.idle
    submitted = tasks[tasks["submit_ns"] >= profile.start_ns]
    assert list(latency[PARTS].sum(axis=1)) == list(submitted["end_ns"] - submitted["submit_ns"])
    assert (latency[PARTS] >= 0).all(axis=None)
    for task in rng.sample(list(latency.index), min(len(latency), 4)):
        story = profile.why(task)
        assert_covers(story, tasks.loc[task, "submit_ns"], tasks.loc[task, "end_ns"])
        assert_same_split(story, latency.loc[task])
    assert_covers(profile.critical_path(), profile.start_ns, profile.now_ns)
    assert (idle >= 0).all(axis=None)
    assert list(idle.drop(columns="idle_ns").sum(axis=1)) == list(idle["idle_ns"])
    # Little's law, exactly: the area under an engine's queue is the time that packets waited.
    for engine, steps in profile.queues.query("kind == 'engine'").groupby("queue"):
        lasts_ns = steps["time_ns"].shift(-1, fill_value=profile.now_ns) - steps["time_ns"]
        if engine != "host":
            assert (steps["depth"] * lasts_ns).sum() == profile.engines.loc[engine, "wait_ns"]


@pytest.mark.parametrize("seed", range(24))
def test_the_parts_of_every_task_add_up(seed):
    program, rng = (toy_program if seed % 4 else cv_program)(seed), random.Random(seed)
    whole = profile_of(program)
    assert_parts_add_up(whole, rng)
    assert not whole.critical_path().eval("cause == 'idle' and name != 'sleep'").any()
    if seed % 3 == 0:
        assert_parts_add_up(profile_of(program, whole.now_ns // 2), rng)


@pytest.mark.parametrize("seed", range(24))
def test_the_parts_of_every_frame_add_up(seed):
    result = ts.run(
        random_scenario(4000 + seed, 15, 200, "1ms", shed=seed % 2), jobs=1, fixes=False
    )
    profile, rng = result.profile(seed % 3 * 30_000_000, 200_000_000), random.Random(seed)
    frames = profile.frames
    assert list(frames[PARTS].sum(axis=1)) == list(frames["end_ns"] - frames["captured_ns"])
    for frame in rng.sample(list(frames.index), min(len(frames), 6)):
        ends = frames.loc[frame, ["captured_ns", "end_ns"]]
        assert_covers(profile.why(frame=frame), *ends)
        assert_same_split(profile.why(frame=frame), frames.loc[frame])
        assert_covers(profile.critical_path(frame=frame), *ends)
    assert_parts_add_up(profile, rng)


def tie_free(seed):
    """With times so large and so unlike that 1 ns changes the order of nothing."""
    program, rng = toy_program(seed), random.Random(seed)
    program.overheads = {name: rng.randrange(10**6, 10**7) for name in program.overheads}
    program.threads = [
        [replace(step, duration_ns=rng.randrange(10**7, 10**8)) for step in steps]
        for steps in program.threads
    ]
    return program


@pytest.mark.parametrize("seed", range(12))
def test_a_nanosecond_more_lengthens_the_run_on_the_critical_path_and_nowhere_else(seed):
    program = tie_free(seed)
    profile = profile_of(program)
    path = profile.critical_path()
    critical = set(path.loc[path["cause"] == "work", "duration_ns"])
    works = [(t, n) for t in program.threads for n, step in enumerate(t) if step.do == "work"]
    assert critical <= {thread[n].duration_ns for thread, n in works}
    on_path = [(t, n) for t, n in works if t[n].duration_ns in critical]
    for thread, n in on_path[:5] + works[:5]:
        step = thread[n]
        thread[n] = replace(step, duration_ns=step.duration_ns + 1)
        assert profile_of(program).now_ns - profile.now_ns == (step.duration_ns in critical)
        thread[n] = step
