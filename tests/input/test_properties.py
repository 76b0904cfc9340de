"""Whatever a reader is given, the result is valid or the error is one of ours."""

import math
from copy import deepcopy
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import topscv_sim as ts
from support.shared import ROOT
from topscv_sim.backends.profiles.loader import load_hardware
from topscv_sim.formats import units
from topscv_sim.formats.document import parse_document, read_document
from topscv_sim.planning.analysis.timing import timed
from topscv_sim.planning.scenario.compiler import compile_scenario
from topscv_sim.planning.scenario.loading import Scenario

SCENARIO = Scenario.open(ROOT / "tests/released/format_1/scenario.yaml", None)
PROFILE = read_document(ROOT / "tests/released/format_1/profile.yaml", ts.Error).data


def joined(*pieces, most):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


NUMBERS = ("0", "1", "30", ".5", "1e99", "1e-99", "9" * 30, "-2", "1,5", "\u0663", "\xb2", "nan")
UNITS = ("", "s", "ms", "\xb5s", "GiB", "Gb", "B/s", "/s", "fps", "%", "x7", "/0", "/7", "p", "\0")
QUANTITIES = st.tuples(*map(st.sampled_from, (NUMBERS, ("", " "), UNITS))).map("".join)
WORDS = ("sip", "host", "detect", "log", "closed", "raw", "decode", "per-source", "table", "\0", "")
SCALARS = st.one_of(
    st.sampled_from([None, True, 0, -1, 1, 3, 0.5, 10**30, 10**400, math.nan, math.inf, *WORDS]),
    QUANTITIES,
)
VALUES = st.one_of(
    SCALARS,
    st.lists(SCALARS | st.lists(SCALARS, max_size=2), max_size=4),
    st.dictionaries(st.sampled_from([*WORDS, "value", "mean", 1, None]), SCALARS, max_size=2),
)


@settings(max_examples=300)
@given(VALUES | joined(*NUMBERS, *UNITS, " ", most=4))
def test_a_quantity_is_finite_and_not_negative_or_is_refused(value):
    readers = (units.time_ns, units.whole_time_ns, units.time_per_byte_ns, units.nbytes)
    for read in (*readers, units.fraction, units.rate_per_s, lambda text: min(units.size(text))):
        try:
            amount = read(value)
        except ValueError:  # The schemas make this a ts.Error, with the file and the line.
            continue
        assert 0 <= amount < math.inf


@given(st.integers(0, 10**8), st.sampled_from([("ns", 0), ("\xb5s", 3), ("MS", 6), (" s", 9)]))
def test_a_time_is_exact(thousandths, unit):
    text = f"{thousandths // 1000}.{thousandths % 1000:03}{unit[0]}"
    assert units.time_ns(text) == Fraction(thousandths, 1000) * 10 ** unit[1]


def is_plain(value):
    if isinstance(value, dict | list):
        return all(map(is_plain, [*value, *value.values()] if isinstance(value, dict) else value))
    return value is None or type(value) in (bool, int, float, str)


YAML = (
    "a",
    "1",
    "0o",
    "0b",
    "._",
    ": ",
    "- ",
    "? ",
    "\n",
    "  ",
    "\t",
    "&a ",
    "*a",
    "<<: ",
    "---\n",
)
TAGS = ("!!int ", "!!float ", "!!bool ", "!!set ", "!!binary ", "!x ", "%YAML 1.", "%TAG ", "\\U")


@settings(max_examples=300)
@given(joined(*YAML, *TAGS, *"[]{},'\"|>#=~\\\0\x85\ufeff", most=8))
def test_any_text_is_plain_values_or_an_error_of_ours(text):
    try:
        outcome = is_plain(parse_document(text, "typed", ts.ScenarioError).data)
    except ts.ScenarioError as error:
        outcome = str(error).startswith("typed")
    assert outcome


def paths_in(data, at=()):
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    return [path for key in keys for path in [(*at, key), *paths_in(data[key], (*at, key))]]


@settings(max_examples=250)
@given(st.sampled_from(paths_in(SCENARIO.document.data)), VALUES)
def test_any_value_anywhere_in_a_scenario_gives_a_model_or_an_error_of_ours(path, value):
    try:
        changed = SCENARIO.changed({".".join(map(str, path)): value})
        model = timed(compile_scenario(changed), changed)
    except ts.Error:
        return
    assert 0 <= model.warmup_ns < model.duration_ns
    assert model.replications > 0
    for source in model.sources:
        assert sum(share for share, _ in source.entries) == pytest.approx(1)


@settings(max_examples=250)
@given(st.sampled_from(paths_in(PROFILE)), VALUES)
def test_any_value_anywhere_in_a_profile_gives_a_device_or_an_error_of_ours(path, value):
    part = profile = deepcopy(PROFILE)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    try:
        hardware = load_hardware(profile)
    except ts.Error:
        return
    assert all(engine.units.value > 0 for engine in hardware.engines.values())
    assert len(ts.devices(profile))
