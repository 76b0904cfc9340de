"""The cause and the fixes do not depend on how their experiments are run."""

import pytest

import topscv_sim as ts
from support.one_stage import scenario, work
from topscv_sim.planning.execution import pools

# One worker takes 12 ms a frame on one of two units, and a frame comes every 10 ms.
PLAN = scenario(stage={"ops": [work("12ms", "vpp")]}, goal="40ms", duration="500ms")


@pytest.mark.parametrize("study", [ts.run, ts.capacity], ids=["run", "capacity"])
def test_the_answer_is_the_same_with_either_simulator_any_jobs_and_the_cache(
    study, tmp_path, monkeypatch
):
    answer = study(PLAN, jobs=1, simulator="compiled").to_dict()
    assert answer["cause"]["kind"] == "workers"
    assert answer["fixes"][0]["settings"]
    assert study(PLAN, jobs=1, simulator="simpy").to_dict() == answer
    assert study(PLAN, jobs=3, cache=tmp_path).to_dict() == answer
    monkeypatch.setattr(pools, "replicate", lambda *_: pytest.fail("it is not in the cache"))
    assert study(PLAN, jobs=1, cache=tmp_path).to_dict() == answer
