"""The figures of seeded scenarios, through the public API alone, so that any release can give them.

Run this file with a release's Python to print its figures, a line for each of the first N seeds.
"""

import inspect
import json
import sys

import topscv_sim as ts
from support.hard_scenarios import first_accepted

OPTIONS = {"jobs": 1, "cache": False}
if "fixes" in inspect.signature(ts.run).parameters:  # Release 95a4ce0 has no experiments to skip.
    OPTIONS["fixes"] = False


def figures(seed):
    """No packet here takes no time: in a tie, release 95a4ce0 could start such a one too soon."""
    result = first_accepted(seed, lambda plan: ts.run(plan, **OPTIONS), released=True)
    stages = result["stages"].values()
    return [
        *result["frames"].values(),
        *(result["latency_ms"] or {}).values(),
        result["memory"]["peak_bytes"],
        sum(engine["utilization"] for engine in result["engines"].values()),
        *(stage[key] for stage in stages for key in ("most_waiting", "pool_empty")),
    ]


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        print(json.dumps(figures(seed)))
