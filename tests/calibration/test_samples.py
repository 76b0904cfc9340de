"""A table as people write it gives the clean one's costs, or a message that says why not."""

import random

import pytest

import topscv_sim as ts
from topscv_sim.planning.calibration.samples import Reading, read_samples

CLEAN = """engine,op,in_width,in_height,latency_us
vpp,pad,1000,500,500
vpp,pad,1920,1000,2000
vpp,pad,4000,2000,8000
"""
ROWS = ((1000, 500, 0.5), (1920, 1000, 2), (4000, 2000, 8))


def written(header, row):
    return "\n".join([header, *(row(*cells) for cells in ROWS)])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (
            written(
                "Engine;OP;In Width;In Height;Latency (ms)",
                lambda w, h, t: f"VPP;Pad;{w};{h};{t:.2f}".replace(".", ","),
            ),
            {},
        ),
        (
            written(
                "[draft] Bench\n\nengine,op,in_width,in_height,fps,note",
                lambda w, h, t: f'vpp,pad,"{w:,}","{h:,}",{1000 / t},x',
            ),
            {},
        ),
        (
            written(
                "engine,op,in_width,in_height,latency_ms,fps",
                lambda w, h, t: f"vpp,pad,{w},{h},{t} ms,{1001 / t}",
            ),
            {},
        ),
        (
            written("card,w,h,t,fps\nB,1,1,1,1", lambda w, h, t: f"A,{w},{h},{t},7"),
            {
                "columns": {"in_width": "W", "in_height": "h", "latency_ms": "t"},
                "values": {"engine": "vpp", "op": "pad"},
                "where": {"card": "a"},
            },
        ),
    ],
)
def test_every_form_gives_the_same_profile(table, text, options):
    assert ts.calibrate(table(text), **options)["profile"] == ts.calibrate(table(CLEAN))["profile"]


@pytest.fixture
def sample(table):
    def sample(header, row, **columns):
        path = table(f"engine,op,{header}\ndma,upload,{row}\n")
        return read_samples(path, Reading(columns))[0]

    return sample


@pytest.mark.parametrize(
    ("ours", "header", "value"),
    [
        ("latency_us", "Duration (ns)", "200000"),
        ("latency_ms", "gpu_time [usecond]", "200"),
        ("latency_us", "computeMs", "0.2"),
        ("latency_ms", "elapsed_seconds", "0.0002"),
        ("latency_us", "耗时/毫秒", "0.2"),
        ("latency_us", "Min (ns)", "200000"),
        ("latency_us", "latency_min", "200"),
        ("latency_us", "Time (GPU)", "200"),
        ("latency_ms", "ResNet-50 ms", "0.2"),
        ("latency_ms", "t", "200 us"),
        ("latency_ns", "t", "200000"),
        ("latency_us", "ms/image", "0.05"),
        ("fps", "Throughput (frames/min)", "1200000"),
        ("fps", "Inferences/Second", "20000"),
        (None, "latency_ns", "200000"),
        (None, "latency_s", "0.0002"),
        (None, "Latency (usec)", "200"),
        (None, "latency_us,latency_s", "200,0.000"),
    ],
)
def test_a_time_is_in_the_unit_that_its_own_column_states(sample, ours, header, value):
    columns = {ours: header} if ours else {}
    assert sample(f"batch,{header}", f"4,{value}", **columns).time_ns == 200_000


def test_a_kernel_in_a_profilers_table_needs_no_bytes(table):
    path = table("Duration (ns),Bytes (MB),Name\n13935631,None,kernel\n")
    reading = Reading({"latency_us": "Duration (ns)"}, {"engine": "sip", "op": "infer"})
    assert read_samples(path, reading)[0].time_ns == 13_935_631


def test_bytes_are_in_the_unit_that_their_column_states(sample):
    assert sample("Bytes (MB),latency_us", "6.221,9").sizes["bytes"] == 6_221_000
    assert sample("size_KiB,latency_us", "4,9", bytes="size_KiB").sizes["bytes"] == 4096


@pytest.mark.parametrize(
    ("ours", "header"),
    [
        ("latency_us", "Time (%)"),
        ("latency_us", "Duration (cycles)"),
        ("latency_us", "Time (100 ns)"),
        ("latency_ms", "FPS"),
        ("fps", "Latency (ms)"),
        ("fps", "Throughput (MBps)"),
        ("fps", "batches/s"),
    ],
)
def test_a_column_in_another_kind_of_unit_is_refused(sample, ours, header):
    with pytest.raises(ts.ArgumentError, match="row 2: .* has an unknown unit"):
        sample(header, "5", **{ours: header})


def test_fps_counts_items_and_latency_the_whole_batch(predict):
    rows = "engine,op,batch,fps\nsip,infer,1,500\nsip,infer,3,750\nsip,infer,4,800"
    result, predicted = predict(rows, "engine,op,batch,latency_ms\nsip,infer,2,3")
    assert (result["check"][0]["measured_us"], predicted) == (3000, [3000])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",2000\n", ",0\n", "row 3: latency_us must be above 0"),
        (",2000\n", ",-2\n", "row 3: latency_us must be above 0"),
        (",2000\n", ",nan\n", "row 3: 'nan' is not a number"),
        (",2000\n", ",\n", "row 3: it has no time"),
        (",2000\n", ",2 kg\n", "row 3: '2 kg' has an unknown unit"),
        (",2000\n", ",1e40\n", "row 3: .* check its unit"),
        (",2000\n", ',"2,000"\n', "row 3: '2,000' may have a decimal mark"),
        ("1920,", "19.5,", "row 3: in_width must be a whole number"),
        ("1920,", ",", "row 3: give both in_width and in_height"),
        ("1920,1000", ",", "row 3: this row and row 2 .* input pixels"),
        ("vpp,pad,1920", ",pad,1920", "row 3: engine is empty"),
        ("latency_us", "latency", "no column is named latency_us.* --column latency_ms=YOURS"),
        ("engine,", "unit,", "--set engine=sip"),
        ("in_height", "fps", "row 2: give both"),
        ("in_width,in_height", "x,fps", "row 2: latency_us and fps disagree"),
        ("in_height", "in_width", "2 columns are named 'in_width'"),
        (CLEAN, "", "needs a header"),
    ],
)
def test_doubt_is_an_error_that_says_where(table, old, new, message):
    with pytest.raises(ts.ArgumentError, match=f"bench.csv.*{message}"):
        ts.calibrate(table(CLEAN.replace(old, new)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"memory_type": "variant"}}, "'memory_type' is not one of our columns"),
        ({"columns": {"variant": "memory"}}, "no column is named 'memory'"),
        ({"where": {"op": "crop"}}, "no row has 'op' 'crop'; choose from 'pad'"),
        ({"columns": ["a"]}, "columns must be a dict"),
        ({"extends": "gcu4"}, "no profile 'gcu4'"),
        ({"sheet": "a"}, "only a workbook has sheets"),
        ({"check": 3}, "check must be a path"),
    ],
)
def test_bad_options_are_refused(table, options, message):
    with pytest.raises(ts.Error, match=message):
        ts.calibrate(table(CLEAN), **options)


def test_a_damaged_table_gives_a_profile_or_an_error_of_ours(table):
    pieces = [*',;\t\n".-e 019\0\u2212', "", "1e99", "9" * 12, "infer", "upload", "sip", "host"]
    clean = CLEAN.replace("op,", "op,format,variant,batch,").replace("pad,", "pad,gray,,1,")
    clean += "vcu,decode,h264,,2,64,64,9\n" * 3
    accepted = 0
    for seed in range(400):
        rng = random.Random(seed)
        parts = clean.replace(",", "|,|").replace("\n", "|\n|").split("|")
        for _ in range(rng.randint(1, 3)):
            parts[rng.randrange(len(parts))] = rng.choice(pieces)
        path = table("".join(parts))
        try:
            result = ts.calibrate(
                path,
                check=path,
                extends=table("format: 1\nengines: {vpp: {units: 1}}", "base.yaml"),
            )
        except ts.Error:
            continue
        accepted += 1
        assert all(
            row["predicted_us"] is None or row["predicted_us"] >= 0 for row in result["check"]
        ), seed
        ts.Device(result["profile"])
    assert accepted > 20
