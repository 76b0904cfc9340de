"""Race detection on random programs, against a brute-force graph of what happens before what."""

import os
import random
from collections import Counter

import pytest

import topscv_sim as ts
from support.devices import toy
from topscv_sim import cv

SEEDS = int(os.environ.get("TOPSCV_SIM_SEEDS", "300"))
STEPS = {
    "copy": 12,
    "download": 1,
    "record": 5,
    "wait": 6,
    "sleep": 2,
    "sync_stream": 2,
    "sync_event": 1,
    "sync_device": 0.3,
    "query_stream": 1,
    "query_event": 1,
    "put": 2,
    "get": 3,
    "fork": 1.5,
    "join": 0.5,
}


class Graph:
    """Nodes are numbers. None, for something that has not happened, is no parent."""

    def __init__(self):
        self.parents = []

    def node(self, *parents):
        self.parents.append([parent for parent in parents if parent is not None])
        return len(self.parents) - 1

    def before(self, node):
        seen, todo = set(), [node]
        while todo:
            fresh = set(self.parents[todo.pop()]) - seen
            seen |= fresh
            todo += fresh
        return seen


class Player:
    """Makes random calls, and enters each in the graph at the moment it begins."""

    def __init__(self, seed):
        self.seed, self.rng = seed, random.Random(seed)
        overheads = {name: self.rng.choice((0, 7)) for name in ("api_call", "delivery", "sync")}
        self.dev = dev = toy(pixels=False, queue_depth=self.rng.choice((2, 100)), **overheads)
        others = [(n, self.rng.random() < 0.2) for n in range(self.rng.randint(1, 3))]
        self.streams = [dev.default_stream] + [self.far_stream(b) for _, b in others]
        self.blocking = [s for s, (_, b) in zip(self.streams[1:], others, strict=True) if b]
        self.images = [dev.empty_image((4, 4), "gray") for _ in range(self.rng.randint(2, 6))]
        self.events = [dev.event() for _ in range(2)]
        self.queue = dev.queue()
        self.graph, self.last, self.records, self.uses = Graph(), {}, {}, []
        self.forks_left = 3
        self.outcomes = Counter()

    def far_stream(self, blocking):
        """After some idle ones, so that the streams lie in unlike parts of a frontier's tree."""
        for _ in range(self.rng.choice((0, 0, 0, 7, 20, 130))):
            self.dev.stream()
        return self.dev.stream(blocking=blocking)

    def play(self, here):
        """`here` is the node of all that this thread has seen. Gives it as it is at the end."""
        children = []
        for do in self.rng.choices(list(STEPS), list(STEPS.values()), k=40):
            here = self.graph.node(here, *self.step(do, here, children))
        return self.graph.node(here, *(child.join() for child in children))

    def step(self, do, here, children):
        """Gives the nodes that the thread is newly ordered after."""
        rng, dev = self.rng, self.dev
        stream, event = rng.choice(self.streams), rng.choice(self.events)
        last, record, lasts = self.last.get(stream), self.records.get(event), [*self.last.values()]
        match do:
            case "copy":
                source, out = rng.sample(self.images, 2)
                self.use(here, stream, source, out, lambda: cv.copy(source, out=out, stream=stream))
            case "download":
                image = rng.choice(self.images)
                return self.use(here, stream, image, None, lambda: image.download(stream=stream))
            case "record":
                self.records[event] = self.last[stream] = self.command(here, stream)
                stream.record(event)
            case "wait":
                self.last[stream] = self.command(here, stream, record)
                stream.wait(event)
            case "sleep":
                dev.sleep(rng.choice((1, 20, 500)))
            case "sync_stream":
                stream.synchronize()
                return [last]
            case "sync_event":
                event.synchronize()
                return [record]
            case "sync_device":
                dev.synchronize()
                return lasts
            case "query_stream" if stream.query():
                return [last]
            case "query_event" if event.query():
                return [record]
            case "put":
                self.queue.put(here)
            case "get" if len(self.queue):
                return [self.queue.get()]
            case "fork" if self.forks_left:
                self.forks_left -= 1
                children.append(dev.thread(self.play, here))
            case "join" if children:
                return [children.pop().join()]
        return []

    def command(self, here, stream, *parents):
        default = self.streams[0]
        partners = self.blocking if stream is default else [default] * (stream in self.blocking)
        return self.graph.node(here, *map(self.last.get, [stream, *partners]), *parents)

    def use(self, here, stream, read, written, call):
        node = self.command(here, stream)
        before = self.graph.before(node)
        races = any(
            other not in before and (image is written or (image is read and wrote))
            for other, image, wrote in self.uses
        )
        if not races:
            self.last[stream] = node
            self.uses += [(node, read, False)] + [(node, written, True)] * (written is not None)
        try:
            call()
        except ts.RaceError:
            assert races, f"seed {self.seed}: an ordered call was refused"
        else:
            assert not races, f"seed {self.seed}: a race was let through"
        self.outcomes[races] += 1
        return [] if races else [node]


@pytest.mark.parametrize("first", range(0, SEEDS // 2, 25))
def test_exactly_the_unordered_conflicts_are_refused(first):
    outcomes = Counter()
    for seed in range(first, first + 25):
        player = Player(seed)
        player.play(player.graph.node())
        player.dev.synchronize()
        assert len(player.dev.profile().tasks) == player.outcomes[False], f"seed {seed}"
        outcomes += player.outcomes
    assert min(outcomes[True], outcomes[False]) > 50, "the programs should give both answers"
