"""The order in which waiting items are taken.

A queue's `line` has them all, oldest first. Where that is not the order, they are in lanes too.
"""

from topscv_sim.planning.scenario.tables import NONE, Stage
from topscv_sim.planning.simulation.compiled.containers import allocate, append, clear, free, unlink
from topscv_sim.planning.simulation.compiled.state import Queue, Sim


def add(sim: Sim, stage: Stage, queue: Queue, index: int, seat: int, level: int) -> None:
    append(sim.in_line, queue.line, index)
    lane = NONE
    if stage.round_robin or stage.levels > 1:
        lane = _lane_for(sim, seat if stage.round_robin else NONE, queue.first_level + level)
        append(sim.in_lane, sim.lanes[lane].items, index)
    sim.items[index].lane = lane


def remove(sim: Sim, queue: Queue, index: int) -> None:
    unlink(sim.in_line, queue.line, index)
    lane = sim.items[index].lane
    if lane != NONE:
        unlink(sim.in_lane, sim.lanes[lane].items, index)
        if not sim.lanes[lane].items.count:
            _close_lane(sim, lane)


def take(sim: Sim, queue: Queue) -> int:
    """From the first level that has any. Its lanes take turns."""
    index = queue.line.first
    if sim.items[index].lane != NONE:
        level = queue.first_level
        while not sim.levels[level].count:
            level += 1
        lane = sim.levels[level].first
        unlink(sim.lane_links, sim.levels[level], lane)
        append(sim.lane_links, sim.levels[level], lane)
        index = sim.lanes[lane].items.first
    remove(sim, queue, index)
    return index


def _lane_for(sim: Sim, seat: int, level: int) -> int:
    index = sim.levels[level].first if seat == NONE else sim.seats[seat].lane
    while index != NONE and sim.lanes[index].level != level:
        index = sim.lanes[index].sibling
    if index == NONE:
        index = allocate(sim, sim.lanes)
        lane = sim.lanes[index]
        lane.level, lane.seat = level, seat
        clear(lane.items)
        append(sim.lane_links, sim.levels[level], index)
        if seat != NONE:
            lane.sibling, sim.seats[seat].lane = sim.seats[seat].lane, index
    return index


def _close_lane(sim: Sim, index: int) -> None:
    lane = sim.lanes[index]
    unlink(sim.lane_links, sim.levels[lane.level], index)
    if lane.seat != NONE:
        other = sim.seats[lane.seat].lane
        if other == index:
            sim.seats[lane.seat].lane = lane.sibling
        else:
            while sim.lanes[other].sibling != index:
                other = sim.lanes[other].sibling
            sim.lanes[other].sibling = lane.sibling
    free(sim.lanes, index)
