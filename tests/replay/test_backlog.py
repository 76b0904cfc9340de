"""Captures that begin while work is queued, on a card whose times are known in closed form."""

import pytest

from support.traces import Card, assert_exact, save, starts
from topscv_sim import replay


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.json"


def serve(card):
    for _ in range(6):
        for _ in range(5):
            card.launch("kernel", 1000)
        card.synchronize()
    return card


def unknown_event(card):
    card.host_call("cudaEventSynchronize", 2)


def unknown_wait(card):
    card.host_call("cudaStreamWaitEvent", 2)


def upload_then_wait(card):
    card.copy("HtoD (Pinned -> Device)", 20, 4096, stream=9)
    card.wait(7, card.record(9))


def record_for_another_stream(card):
    card.wait(9, card.record())
    card.launch("reduce", 20, stream=9)


@pytest.mark.parametrize("sync_records", [True, False])
@pytest.mark.parametrize(
    "opening", [unknown_event, unknown_wait, upload_then_wait, record_for_another_stream]
)
def test_a_backlog_is_found_however_the_capture_opens(path, opening, sync_records):
    card = Card(sync_records=sync_records)
    card.backlog(8000)
    opening(card)
    result = replay(serve(card).save(path))
    assert_exact(result)
    assert result["given_ops"] == (2 if opening is record_for_another_stream else 1)


@pytest.mark.parametrize("what", ["device", "stream", "event"])
def test_a_synchronize_that_waited_out_the_backlog_lasts_as_recorded(path, what):
    card = Card()
    card.backlog(50_000)
    card.synchronize(7 if what == "stream" else None, card.record() if what == "event" else None)
    result = replay(serve(card).save(path))
    assert_exact(result)
    assert result.tables()["blocking"]["part"].tolist().count("given") == 1
    assert "1 blocking call waited for work from before the capture" in str(result)


@pytest.mark.parametrize("order", [1, -1])
def test_a_lone_graph_behind_a_backlog_is_predicted_from_its_first_op(path, order):
    card = Card()
    card.backlog(460_000)
    unknown_event(card)
    card.graph(*[100] * 120)
    result = replay(save(path, card.events[::order]), faster={"node": 2})
    assert (result["given_ops"], result["predicted_span_ns"]) == (1, 472_118_000)
    assert result["what_if"]["span_ns"] == 466_118_000
    assert "understates" in str(result)


def test_a_stream_that_is_first_used_late_may_have_a_backlog_too(path):
    card = Card()
    card.backlog(5000)
    card.backlog(70_000, stream=9)
    for _ in range(10):
        card.launch("kernel", 100)
    card.launch("reduce", 100, stream=9)
    result = replay(card.save(path))
    assert (result["given_ops"], starts(result, "predicted")) == (2, starts(result, "recorded"))


@pytest.mark.parametrize("sync_records", [True, False])
def test_a_wait_for_captured_work_is_not_taken_for_a_backlog(path, sync_records):
    card = Card(sync_records=sync_records)
    card.launch("long", 9000, stream=9)
    card.wait(7, card.record(9))
    assert replay(serve(card).save(path))["given_ops"] == 0


def test_a_backlog_too_short_to_be_given_is_not_measured_as_delivery(path):
    card = Card()
    card.backlog(500)
    for _ in range(10):
        card.launch("kernel", 1000)
    result = replay(card.save(path))
    assert (result["given_ops"], result["overheads"]["delivery"]["standing"]) == (0, "assumed")


def test_the_picture_shows_launches_from_before_the_first_op_started(path):
    card = Card()
    card.backlog(8000)
    card.graph(100, 100)
    first_ms, last_ms = replay(card.save(path)).plot().axes[1].get_xlim()
    assert first_ms < 0.01 < 8.2 < last_ms


def test_no_start_but_the_given_one_moves_a_short_captures_prediction(path):
    card = Card()
    card.backlog(8000)
    unknown_event(card)
    card.graph(*[100] * 20)
    card.launch("sample", 50)
    honest = starts(replay(card.save(path)), "predicted")
    for number, op in enumerate([event for event in card.events if event["cat"] == "kernel"][1:]):
        op["ts"] += 5000 - 130 * number
    assert starts(replay(card.save(path)), "predicted") == honest
