"""Whether the fixes and the bottlenecks that `run` gives hold on draws that it has not seen.

Its arguments are the number of scenarios and the first seed. With any, it also lists each miss.
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import count, islice

from commands import print_targets
from failing_scenarios import scenario

import topscv_sim as ts
from topscv_sim.planning.analysis.summary import judged, summarize
from topscv_sim.planning.analysis.timing import timed
from topscv_sim.planning.execution.runner import Runner
from topscv_sim.planning.scenario.compiler import compile_scenario
from topscv_sim.planning.scenario.loading import Scenario

SCENARIOS = 200
FIRST_SEED = 1_000
UNSEEN = {"run.seed": 987_654_321}
TARGET = 0.95
VERDICTS = ("pass", "inconclusive", "fail", "unstable")


def simulated(plan, settings, factors=None):
    opened = Scenario.open(plan, UNSEEN | settings)
    with Runner(1, False, simulator="compiled") as runner:
        return summarize(runner.settled([timed(compile_scenario(opened, factors), opened)], "")[0])


def relieved(plan, bottleneck, speed=True):
    """Twice the resource, at twice the speed. A stage gets all that lets it hand on more."""
    model, settings, factors = compile_scenario(Scenario.open(plan, None)), {}, {}
    if bottleneck.startswith("stage:"):
        (stage,) = (each for each in model.stages if f"stage:{each.name}" == bottleneck)
        keys = {"workers": 2 * stage.workers}
        if speed:
            timeout, pool = stage.settings.batch.timeout, stage.settings.pool
            keys |= {"pinned": None, "pool": pool and 2 * pool}
            keys |= {"batch.timeout": f"{timeout // 2}ns"} if timeout else {}
        settings = {f"stages.{stage.name}.{key}": value for key, value in keys.items()}
    if bottleneck == "memory":
        settings["device.memory"] = f"{2 * model.machine.memory_bytes} B"
    for engine, (kind, units) in model.machine.engines.items():
        if model.resources[engine] == bottleneck:
            settings[f"device.engines.{engine}.units"] = 2 * units
            own = {"sip": ".infer", "host": ".host"}.get(kind, "\0")
            costs = (c for c in model.costs if c.startswith(f"costs.{engine}.") or c.endswith(own))
            factors |= dict.fromkeys(costs, 0.5) if speed else {}
    return simulated(plan, settings, factors)


def helps(before, after):
    """A better verdict; or 3% more throughput if unstable, else 5% less latency or fewer misses."""
    if before["verdict"] != after["verdict"]:
        return VERDICTS.index(after["verdict"]) < VERDICTS.index(before["verdict"])
    if before["verdict"] == "unstable":
        return after["throughput_per_s"] > 1.03 * before["throughput_per_s"]
    old, new = judged(before), judged(after)
    return any(
        None not in (new[k], old[k]) and new[k] < 0.95 * old[k] for k in ("value_ms", "missed")
    )


def misses_its_goal(seed):
    try:
        return ts.run(scenario(seed), fixes=False, jobs=1)["verdict"] in ("fail", "unstable")
    except ts.ScenarioError:
        return False


def examined(seed):
    plan = scenario(seed)
    answer = ts.run(plan, jobs=1, simulator="compiled")
    fix, before = next(iter(answer["fixes"]), None), simulated(plan, {})
    return {
        "seed": seed,
        "kind": answer["cause"]["kind"],
        "bottleneck": answer["bottleneck"],
        "fix": fix and (fix["needs"] if fix["verdict"] == "pass" else "help"),
        "holds": fix and simulated(plan, fix["settings"])["verdict"] == "pass",
        "relief": helps(before, relieved(plan, answer["bottleneck"])),
        "doubling": helps(before, relieved(plan, answer["bottleneck"], speed=False)),
        "by load": helps(before, relieved(plan, answer["limits"][0]["resource"])),
    }


def share(rows, key):
    passed = sum(bool(row[key]) for row in rows)
    return f"{passed} of {len(rows)}, {passed / len(rows):.1%}", passed >= TARGET * len(rows)


def main(wanted=SCENARIOS, first=FIRST_SEED):
    seeds = list(islice(filter(misses_its_goal, count(first)), wanted))
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(examined, seeds))
    promised = [row for row in rows if row["fix"] not in (None, "help")]
    (holds, held), (relief, relieves) = share(promised, "holds"), share(rows, "relief")
    status = print_targets(
        [
            ("A first fix that is said to pass does so", holds, "95%", held),
            ("Relieving the named bottleneck helps", relief, "95%", relieves),
        ]
    )
    fixes, kinds = Counter(row["fix"] for row in rows), Counter(row["kind"] for row in rows)
    print(f"\nRelieving the resource with the highest load helps in {share(rows, 'by load')[0]}.")
    print(f"More units or workers of the bottleneck alone help in {share(rows, 'doubling')[0]}.")
    print(
        f"The first fix needs only settings in {fixes['settings']}, a faster op in "
        f"{fixes['faster-op']} and hardware in {fixes['hardware']}. It helps but does not pass in "
        f"{fixes['help']}, and {fixes[None]} got no fix."
    )
    print(f"The causes: {', '.join(f'{kind} {n}' for kind, n in kinds.most_common())}.")
    for row in rows if sys.argv[1:] else ():
        if not (row["holds"] and row["relief"]):
            print(row)
    return status


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
