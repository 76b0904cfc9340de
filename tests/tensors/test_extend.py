import numpy as np
import pytest

import topscv_sim as ts
from support.images import encoded, noise
from topscv_sim import cv, extend, nn

FAST = {"fixed": "7us"}


def define_tile(x, times=2):
    if times < 1:
        raise ValueError(f"times must be at least 1, not {times}")
    return extend.tensor((times, *x.shape), x.dtype)


@pytest.fixture
def card():
    return extend.Card("gcu3")


@pytest.fixture
def tile(card):
    return card.add_op("tile", define_tile, lambda x, times: np.stack([x] * times), cost=FAST)


def scenario(card, *ops):
    source = {"rate": "10/s", "input": {"codec": "raw", "size": "64x32"}, "to": "a"}
    run = {"duration": "1s", "warmup": 0, "replications": 2}
    stages = {"a": {"ops": ["upload", *ops]}}
    return {"device": card, "run": run, "sources": {"s": source}, "stages": stages}


def test_an_added_op_works_eagerly_in_two_phases_and_in_a_graph(card, tile):
    dev = ts.Device(card)
    x, graph = dev.tensor(np.arange(2)), dev.graph()
    graph.output("y", tile(graph.tensor("x", 2, "int64"), 3))
    results = [tile(x, 3), dev.prepare(tile, x, times=3).launch(), graph.launch({"x": x})["y"]]
    assert [y.numpy().tolist() for y in results] == [[[0, 1]] * 3] * 3
    assert tile(x, out=dev.empty_tensor((2, 2), "int64"), name="mine").shape == (2, 2)
    (packet,) = dev.explain(tile, x).packets
    assert (packet.engine, packet.duration_ns, packet.standing) == ("sip", 7000, "assumed")


def test_an_added_op_works_in_a_scenario(card, tile):
    result = ts.run(
        scenario(card, {"tile": {"times": 3, "name": "mine"}}, "tile"), jobs=1, fixes=False
    )
    assert result["engines"]["sip"]["utilization"] == pytest.approx(10 * 2 * 7e-6 / 24, rel=0.01)
    for op, message in [
        ({"tile": {"times": 0}}, "at least 1"),
        ({"tile": {"tims": 1}}, "it takes times"),
        ({"tile": 3}, "expected keys"),
        ("tiles", "Did you mean 'tile'"),
    ]:
        with pytest.raises(ts.ScenarioError, match=message):
            ts.run(scenario(card, op), jobs=1, fixes=False)


def test_tensor_ops_in_a_scenario_cost_what_they_do_in_python():
    upload = {"upload": {"shape": [1, 8, 8, 8, 2], "dtype": "float16", "layout": "ndhwc"}}
    ops = [upload, {"upsample_trilinear": {"size": [16, 40, 8]}}, {"mul": {"other": 0.5}}]
    dev = ts.Device("gcu3")
    x = dev.tensor(np.zeros((1, 8, 8, 8, 2), np.float16), "ndhwc")
    nn.mul(nn.upsample_trilinear(x, (16, 40, 8)), 0.5)
    dev.synchronize()
    file = scenario("gcu3") | {"stages": {"a": {"ops": ops}}}
    assert ts.run(file, jobs=1, fixes=False)["latency_ms"]["max"] == pytest.approx(
        dev.now_ns / 1e6, rel=0.01
    )


def test_additions_stay_on_their_card(card, tile):
    copy = extend.Card(card)
    copy.add_engine("isp")
    assert "tile" in ts.ops(copy).index
    assert "tile" not in ts.ops().index
    assert "isp" not in ts.Device(card).engines
    with pytest.raises(ts.BackendError, match="this device does not have it"):
        tile(ts.Device("gcu3").empty_tensor(1))


def test_ops_with_no_input_or_several_inputs_and_outputs(card):
    eye = card.add_op(
        "eye", lambda n: extend.tensor((n, n), float), lambda n: np.eye(n), cost=FAST, inputs=0
    )
    order = card.add_op(
        "order",
        lambda a, b: (a, b),
        lambda a, b: (np.minimum(a, b), np.maximum(a, b)),
        cost=FAST,
        inputs=2,
    )
    dev = ts.Device(card)
    low, high = order(eye(2, stream=dev.default_stream), dev.tensor(np.full((2, 2), 0.5)))
    assert (low.numpy().sum(), high.numpy().sum()) == (1, 3)


def test_a_candidate_on_a_new_engine_beats_ours_where_it_can(card):
    def refuse(image, size, **_):
        return "it only shrinks" if size[0] > image.width else None

    card.add_engine("isp", units=2, alignment="64x1")
    card.add_candidate("resize", "isp", cost=FAST, refuse=refuse)
    card.add_candidate("decode", "isp", cost=FAST, rank="on_request")
    dev, pixels = ts.Device(card), noise((64, 8), "gray")
    small, large = (cv.resize(dev.image(pixels, "gray"), (w, 8)) for w in (32, 128))
    assert [p.name for p in small.plan.packets] == ["resize", "align_crop"]
    assert (small.plan.engine, large.plan.engine) == ("isp", "vpp")
    assert large.plan.refused["resize.isp"] == "it only shrinks"
    assert np.array_equal(
        small.numpy(), cv.resize(ts.Device().image(pixels, "gray"), (32, 8)).numpy()
    )
    assert dev.explain(cv.decode, encoded()).engine == "vcu"
    assert dev.explain(cv.decode, encoded(), backend="isp").packets[0].name == "upload"
    assert ts.ops(card).loc["resize", "isp"] == "preferred"
    result = ts.run(scenario(card, {"resize": {"size": "32x8"}}), jobs=1, fixes=False)
    assert result["engines"]["isp"]["utilization"] > result["engines"]["vpp"]["utilization"]


def test_a_candidate_may_bring_its_kernel(card):
    card.add_candidate("threshold", "ap", cost=FAST, kernel=lambda x, threshold, value: x + value)
    dev = ts.Device(card)
    x = dev.tensor(np.array([1, 9]))
    assert nn.threshold(x, 5, 2).numpy().tolist() == [3, 11]
    assert nn.threshold(x, 5, 2, backend="sip").numpy().tolist() == [2, 9]


def test_a_profile_may_extend_a_card(card, tile):
    dev = ts.Device({"extends": card, "costs": {"sip": {"tile": {"fixed": "2us"}}}})
    assert dev.explain(tile, dev.empty_tensor(1)).packets[0].duration_ns == 2000


def test_the_profile_has_the_last_word_on_additions():
    profile = {"extends": "gcu3", "engines": {"isp": {"units": 5}}, "dtypes": {"same": ["int8"]}}
    card = extend.Card(profile | {"costs": {"isp": {"same": {"fixed": "1us"}}}})
    card.add_engine("isp")
    same = card.add_op("same", lambda x: x, lambda x: x, engine="isp", cost=FAST)
    dev = ts.Device(card)
    assert dev.engines["isp"] == 5
    assert dev.explain(same, dev.empty_tensor(1, "int8")).packets[0].duration_ns == 1000
    with pytest.raises(ts.BackendError, match="int8 only"):
        same(dev.empty_tensor(1))


@pytest.mark.parametrize(
    ("kernel", "message"),
    [(lambda x: x[:1], r"gave \(1,\) float32"), (lambda x: x.fill(1), "read-only")],
)
def test_a_kernel_that_breaks_its_contract_is_a_fault(card, kernel, message):
    op = card.add_op("broken", lambda x: x, kernel, cost=FAST)
    with pytest.raises(ts.FaultError, match=message):
        op(ts.Device(card).empty_tensor(2)).numpy()


def test_bad_calls_have_a_status(card, tile):
    x = ts.Device(card).empty_tensor(1)
    for args, status in [((), 161001), ((None,), 161001), ((x, 0), 161002), ((x, "2"), 161002)]:
        with pytest.raises(ts.Error, match="^tile: ") as refusal:
            tile(*args)
        assert refusal.value.status == status


def same(x):
    return x


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda card: card.add_op("tile", same, same), "'tile' is registered already"),
        (lambda card: card.add_op("resize", same, same), "'resize' is registered already"),
        (lambda card: card.add_op("work", same, same), "'work' is registered already"),
        (lambda card: card.add_candidate("tile", "sip"), "tile.sip is registered already"),
        (lambda card: card.add_engine("vpp"), "'vpp' is registered already"),
        (lambda card: card.add_op("my op", same, same), "one word"),
        (lambda card: card.add_op("a", same, None), "plain function"),
        (lambda card: card.add_op("a", lambda *x: x, same), "must name its 1 inputs"),
        (lambda card: card.add_op("a", lambda x, name: x, same), "every op has name="),
        (lambda card: card.add_op("a", same, same, engine="isp"), "unknown kind of engine"),
        (lambda card: card.add_op("a", same, same, cost={"fixed": 5}), "has no unit"),
        (lambda card: card.add_op("a", same, same, cost=FAST | {"dtype": "int8"}), "profile"),
        (lambda card: card.add_candidate("resise", "ap"), "Did you mean 'resize'"),
        (lambda card: card.add_engine("isp", 0), "units"),
    ],
)
def test_refusals(card, tile, add, message):
    with pytest.raises(ts.Error, match=message):
        add(card)


def test_a_kernel_that_asks_is_told_the_format_and_one_that_does_not_is_warned(card):
    def mirror(pixels, inputs):
        return np.flip(pixels, 2 if inputs[0].format.name.endswith("planar") else 1)

    told = card.add_op("mirror", lambda image: image, mirror, cost=FAST)
    blind = card.add_op("blind", lambda image: image, lambda pixels: pixels[:, ::-1], cost=FAST)
    packed = ts.Device(card).image(rgb := noise((8, 6)), "rgb_packed")
    planar = cv.convert(packed, "rgb_planar")
    for image in (told(packed), blind(packed), cv.convert(told(planar), "rgb_packed")):
        assert np.array_equal(image.numpy(), rgb[:, ::-1])
    with pytest.warns(ts.FormatWarning, match="rgb_planar"):
        blind(planar).numpy()
