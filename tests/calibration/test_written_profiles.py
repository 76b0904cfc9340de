"""A written profile loads, and a run on it takes the times that the check predicted."""

import numpy as np
import pytest

import topscv_sim as ts
from support.timings import SIZES, batches, timing, timings
from topscv_sim import cv
from topscv_sim.backends.hardware.cost import Cost
from topscv_sim.backends.profiles.loader import load_hardware, shipped_names

pytestmark = pytest.mark.filterwarnings("ignore::topscv_sim.common.errors.CostWarning")


def own_packet(profile, call, size=(1280, 720), format="rgb_packed"):
    dev = ts.Device(profile, pixels=False)
    shape = size[::-1] + (() if format == "gray" else (3,))
    plan = call(dev.image(np.zeros(shape, np.uint8), format, stream=dev.stream())).plan
    return next(packet for packet in plan.packets if packet.name == plan.op)


def resized(profile, size=(1280, 720), format="rgb_packed", **options):
    return own_packet(profile, lambda image: cv.resize(image, (640, 640), **options), size, format)


def scenario(profile, ops, input=None, **stage):
    source = {"rate": "10/s", "to": "only"} | ({"input": input} if input else {})
    run = {"duration": "1s", "warmup": 0, "replications": 1}
    stages = {"only": {"ops": ops, **stage}}
    data = {"format": 1, "device": profile, "run": run, "sources": {"s": source}, "stages": stages}
    return ts.run(data, jobs=1, fixes=False)


def durations_us(result, name):
    packets = result.profile().packets.query("name == @name and kind == 'work'")
    return set((packets.end_ns - packets.start_ns) / 1000)


def test_a_device_takes_the_predicted_times(predict, tmp_path):
    rows = [
        *timings(format="rgb_packed"),
        timing(SIZES[1], factor=0.4, format="gray"),
        *timings(factor=3, variant="Cubic"),
    ]
    calls = [
        ("rgb_packed", "linear"),
        ("gray", "area"),
        ("bgr_packed", "linear"),
        ("gray", "cubic"),
    ]
    result, predicted = predict(rows, [timing((1280, 720), format=f, variant=v) for f, v in calls])
    file = result.write_profile(tmp_path / "deep" / "card.yaml")
    packets = [resized(file, format=format, interpolation=variant) for format, variant in calls]
    assert [packet.duration_ns / 1000 for packet in packets] == predicted
    assert [packet.standing for packet in packets] == [
        "measured",
        "measured",
        "assumed",
        "measured",
    ]
    assert "bench.csv, 5 timings" in packets[0].source


def test_a_scenario_takes_them_too_and_cautions_beyond_the_range(predict):
    result, predicted = predict(timings()[:3], [timing(SIZES[1]), timing(SIZES[4])])
    for size, us, cautions in zip(("720p", "2160p"), predicted, (0, 1), strict=True):
        ops = ["decode", {"resize": {"size": "640x640"}}]
        run = scenario(result["profile"], ops, {"codec": "h264", "size": size})
        assert durations_us(run, "resize") == {us}
        beyond = "costs.vpp.resize is used at 8,294,400 input pixels, but it was measured from"
        assert str(run).count(beyond) == cautions


def test_a_device_warns_once_beyond_the_range(table):
    dev = ts.Device(ts.calibrate(table(timings()))["profile"], pixels=False)
    image = dev.image(np.zeros((64, 128, 3), np.uint8), "rgb_packed", stream=dev.stream())
    with pytest.warns(RuntimeWarning, match="vpp.resize is used at 8,192 input pixels") as caught:
        plans = [cv.resize(image, (640, 640)).plan for _ in range(2)]
    assert len(caught) == 1
    assert plans[1].packets[0].standing == "assumed"


def test_a_scenario_takes_a_network_by_its_name(predict):
    rows = batches(lambda n: 900 + 70 * n, variant="YOLO")
    result, predicted = predict(rows, rows[2:3], values={"sips": 12})
    run = scenario(result["profile"], [{"infer": {"name": "YOLO"}}], batch={"max": 4})
    assert durations_us(run, "YOLO") == {1180} == set(predicted)
    assert result["profile"]["costs"]["sip"]["infer"][0]["units"] == 12


def test_variants_that_were_not_measured_keep_their_costs(table):
    rows = timings(engine="DMA", op="upload", variant="pinned", format="gray")
    costs = load_hardware(ts.calibrate(table(rows))["profile"]).costs["h2d"]["upload"]
    assert costs[0].per_byte == pytest.approx(1)
    assert costs[-1].as_written() == load_hardware("gcu3").costs["h2d"]["upload"][1].as_written()


@pytest.mark.parametrize("name", shipped_names())
def test_every_shipped_cost_survives_being_written(name):
    for ops in load_hardware(name).costs.values():
        for cost in (cost for costs in ops.values() for cost in costs):
            again = Cost.model_validate(cost.as_written())
            assert (again.formula(), again.range) == (cost.formula(), cost.range)
            assert (again.selectors, again.source) == (cost.selectors, cost.source)


def test_a_crop_is_costed_by_its_box_on_as_many_units_as_before(predict):
    rows = [timing(SIZES[4], box, engine="sip", op="crop") for box in SIZES[:3]]
    result, predicted = predict(rows, rows[:1])
    packet = own_packet(result["profile"], lambda image: cv.crop(image, (0, 0, *SIZES[0])))
    assert (packet.duration_ns / 1000, packet.units) == (predicted[0], 4)


def test_an_unknown_engine_is_added(predict):
    result, predicted = predict(
        timings(engine="G2D", format="YUYV"), [timing(SIZES[1], engine="g2d")]
    )
    assert resized(result["profile"], backend="G2D").duration_ns / 1000 == predicted[0]
    assert "backend='G2D'" in str(result)


def test_a_codec_makes_decode_a_video_cost(table):
    result = ts.calibrate(table(timings(engine="vcu", op="decode", format="H.265")))
    costs = load_hardware(result["profile"]).costs["vcu"]["decode_video"]
    assert [(cost.variant, cost.standing) for cost in costs] == [
        ("hevc", "measured"),
        (None, "assumed"),
    ]


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (timings(op="sharpen"), "'sharpen' is not an op"),
        (timings(engine="cva"), "and cva is a cva"),
        (timings(variant="dma-buf") + timings(variant="heap"), "resize has only the variants"),
        (timings(engine="sip", op="infer"), "infer depends on the batch alone"),
    ],
)
def test_what_has_no_place_is_still_checked_and_said(predict, tmp_path, rows, reason):
    result, predicted = predict(rows, rows[:1])
    assert predicted == pytest.approx([rows[0]["latency_us"]])
    assert reason in str(result)
    assert not any(fit["in_profile"] for fit in result["fits"])
    file = result.write_profile(tmp_path / "card.yaml")
    assert result["fits"][0]["cost"] in file.read_text()
    assert load_hardware(file).costs == load_hardware("gcu3").costs


@pytest.mark.parametrize("name", ["card.yaml", "card.json"])
def test_names_stay_text(table, tmp_path, name):
    variant = "模型: #1 {x} $y$ \x1b[2J"
    result = ts.calibrate(table(batches(lambda n: n, variant=variant), "a: b #.csv"))
    assert (
        load_hardware(result.write_profile(tmp_path / name)).costs["sip"]["infer"][0].variant
        == variant
    )
    assert "\x1b" not in str(result)


def test_profiles_chain_and_move_together_but_never_replace_their_sources(table, tmp_path):
    first = ts.calibrate(table(timings())).write_profile(tmp_path / "a" / "first.yaml")
    second = ts.calibrate(table(timings(op="pad")), extends=first).write_profile(
        tmp_path / "a" / "2.yaml"
    )
    third = ts.calibrate(table(timings(op="crop")), extends=second)
    for source in (first, second, tmp_path / "bench.csv"):
        with pytest.raises(ts.ArgumentError, match="write it to another file"):
            third.write_profile(source)
    (tmp_path / "a").rename(tmp_path / "b")
    assert resized(tmp_path / "b" / "2.yaml").standing == "measured"


@pytest.mark.parametrize(
    ("ends", "message"), [([9, 1], "swap its ends"), ([1], "two ends"), (["1ms", 2], "not a size")]
)
def test_a_bad_range_is_refused(ends, message):
    cost = {"fixed": "1us", "range": {"pixels": ends}}
    with pytest.raises(ts.DeviceProfileError, match=message):
        ts.Device({"extends": "gcu3", "costs": {"vpp": {"resize": cost}}})
