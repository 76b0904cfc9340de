"""Scenarios on a toy device with no overheads, to be worked out by hand. Times are in ms."""

import topscv_sim as ts

MS = 1_000_000

DEVICE = {
    "format": 1,
    "name": "toy",
    "engines": {
        "one": {"kind": "cva", "units": 1},
        "wide": {"kind": "cva", "units": 64},
        "vcu": {"units": 4},
        "vpp": {"units": 4},
        "sip": {"units": 4},
        "ap": {"units": 4},
        "h2d": {"kind": "dma", "units": 4},
        "d2h": {"kind": "dma", "units": 1},
        "host": {"units": 2},
    },
    "costs": {
        "vcu": {"decode": {"fixed": "2ms"}, "decode_video": {"fixed": "3ms"}},
        "ap": {"decode": {"fixed": "10ms"}},
        "vpp": {"resize": {"fixed": "1ms"}},
        "sip": {"resize": {"fixed": "4ms"}},
        "h2d": {"upload": {"fixed": "0ms"}},
        "d2h": {"download": {"fixed": "0ms"}},
    },
    "memory": "1 GB",
}

# Each is 30,000 bytes once decoded or uploaded.
JPEG = {"codec": "jpeg", "size": "100x100"}
PNG = {"codec": "png", "size": "100x100"}
VIDEO = {"codec": "h264", "size": "100x100"}
RAW = {"codec": "raw", "size": "100x100"}


def scenario(sources, stages, duration=1000, warmup=0, seed=1, replications=1, **keys):
    """`sources` is a mapping by name, or else one source, which is named `cam`."""
    run = {"duration": f"{duration}ms", "warmup": f"{warmup}ms"}
    return {
        "format": 1,
        "device": DEVICE,
        "run": run | {"seed": seed, "replications": replications},
        "sources": {"cam": sources} if "to" in sources else sources,
        "stages": stages,
        **keys,
    }


def run(sources, stages, **keys):
    return ts.run(scenario(sources, stages, **keys), jobs=1, fixes=False)


def steady(period, to="a", **keys):
    """In step: a frame at 0, at `period`, and so on."""
    return {"rate": f"{1000 / period}/s", "phase": "in-step", "to": to, **keys}


def frames(number, period=1, to="a", at=0, **keys):
    """`number` frames from each camera, the first `at` that time."""
    stop = at + (number - 0.5) * period
    return steady(period, to, start=f"{at}ms", stop=f"{stop}ms", **keys)


def work(time, engine="wide", **keys):
    return {"work": {"engine": engine, "time": f"{time}ms", **keys}}


def stage(time, engine="wide", **keys):
    return {"ops": [work(time, engine)], **keys}


def tasks(result, stage=None, name=None):
    """The tasks of the first replication that end within its duration, in order of start."""
    table = result.profile(end_ns=round(result["run"]["duration_s"] * 1e9)).tasks
    if stage is not None:
        table = table[table["stream"].str.startswith(f"{stage} ")]
    if name is not None:
        table = table[table["name"] == name]
    return table.sort_values(["start_ns", "task"])


def starts(result, stage=None, name=None):
    return [start_ns / MS for start_ns in tasks(result, stage, name)["start_ns"]]


def spans(result, stage=None, name=None):
    table = tasks(result, stage, name)
    return list(zip(table["start_ns"] / MS, table["end_ns"] / MS, strict=True))


def starts_by_stream(result, stage=None):
    groups = tasks(result, stage).groupby("stream")["start_ns"]
    return {stream: list(starts_ns / MS) for stream, starts_ns in groups}


def latencies(result):
    """Each source's longest, or None if it completed nothing."""
    sources = result["sources"].items()
    return {name: s["latency_ms"] and s["latency_ms"]["max"] for name, s in sources}


def fates(result):
    """The counts that are not 0, without `offered`."""
    return {fate: n for fate, n in result["frames"].items() if n and fate != "offered"}
