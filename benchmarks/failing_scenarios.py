"""Seeded random pipelines on the shipped cards, loaded so that many miss their goals."""

import random

from topscv_sim.planning.analysis.demand import lasting_load, unloaded_ns
from topscv_sim.planning.scenario.loading import Scenario
from topscv_sim.planning.studies.variants import Variants

SIPS = {"gcu3": [6, 12, 24], "t4": [10, 20, 40], "atlas300i-duo": [4, 8, 16]}
VIDEO = {"codec": "h264", "size": "1080p"}
JPEG, PNG = {"codec": "jpeg", "size": "720p"}, {"codec": "png", "size": "720p"}


def some(rng, share, **keys):
    return {key: value for key, value in keys.items() if rng.random() < share}


def ms(rng, low, high):
    return f"{low * (high / low) ** rng.random():.3g}ms"


def source(rng, device):
    burst = {"size": rng.choice([4, 16])}
    arrivals = rng.choice(
        [
            {},
            {},
            {"phase": "in-step"},
            {"arrival": "poisson"},
            {"arrival": "bursts", "burst": burst},
        ]
    )
    inputs = [VIDEO, VIDEO, JPEG, *[[JPEG | {"weight": 20}, PNG]] * (device != "t4")]
    keys = {"count": rng.randint(2, 12), "rate": "10/s", "input": rng.choice(inputs)}
    return keys | arrivals | {"to": "decode"}


def network(rng, device):
    infer = {"sips": rng.choice(SIPS[device]), "time": ms(rng, 0.5, 10)}
    infer |= some(rng, 0.7, per_item=ms(rng, 0.2, 4))
    infer |= {"distribution": "lognormal", "spread": "30%"} if rng.random() < 0.2 else {}
    stage = {
        "ops": [{"infer": infer}, *[{"host": {"time": ms(rng, 0.5, 15)}}] * (rng.random() < 0.4)]
    }
    stage |= {"workers": rng.randint(1, 4)} | some(rng, 0.15, pinned="source", in_flight=2)
    batch = {"max": rng.choice([2, 4, 8, 16]), "timeout": ms(rng, 1, 150)}
    queue = {"limit": rng.choice([4, 32]), "full": rng.choice(["block", "drop-oldest"])}
    return stage | some(rng, 0.6, batch=batch) | some(rng, 0.15, queue=queue)


def scenario(seed):
    """The rates give a highest load of 20% to 130%. The goal is 0.8 to 8 times a lone frame's."""
    rng = random.Random(seed)
    device = rng.choice(list(SIPS))
    decode = {"ops": ["decode", {"resize": {"size": "640x640"}}], "to": "detect"}
    decode |= {"workers": rng.choice([1, 2, 4, "per-source"])} | some(
        rng, 0.2, pool=rng.randint(1, 6)
    )
    stages = {"decode": decode, "detect": network(rng, device)}
    if rng.random() < 0.5:
        crowd = {"mean": 10, "every": "2s", "lasts": "300ms", "together": True}
        stages["detect"] |= {
            "to": "classify",
            "fan_out": {"mean": 1.5} | some(rng, 0.4, crowd=crowd),
        }
        stages["classify"] = network(rng, device)
    sources = {name: source(rng, device) for name in ("east", "west")[: rng.choice([1, 1, 2])]}
    plan = {"device": device, "sources": sources, "stages": stages}
    plan["run"] = {"duration": "6s", "warmup": "1s", "replications": 5, "seed": seed}
    model = Variants(Scenario.open(plan, None)).model({})
    rate = 10 * rng.uniform(0.2, 1.3) / lasting_load(model)
    for each in sources.values():
        each["rate"] = f"{rate:.3g}/s"
    lone_ms = max(unloaded_ns(model, each) for each in model.sources) / 1e6
    goal = {rng.choice(["p99", "p99", "p95"]): ms(rng, 0.8 * lone_ms, 8 * lone_ms)}
    owner = rng.choice([plan, plan, plan, sources["east"], stages["detect"]])
    owner["goal"] = goal
    return plan
