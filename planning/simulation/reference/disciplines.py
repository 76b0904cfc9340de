"""The order in which waiting items are taken, and which one a full queue drops."""

from collections import OrderedDict, deque

from topscv_sim.planning.simulation.reference.frames import Item


class Line:
    """First in, first out."""

    def __init__(self) -> None:
        self.items: OrderedDict[Item, None] = OrderedDict()

    @property
    def oldest(self) -> Item:
        return next(iter(self.items))

    @property
    def newest(self) -> Item:
        return next(reversed(self.items))

    def add(self, item: Item) -> None:
        self.items[item] = None

    def remove(self, item: Item) -> None:
        del self.items[item]

    def take(self) -> Item:
        return self.items.popitem(last=False)[0]


class LanedLine(Line):
    """The lowest priority number first. With `round_robin`, cameras of one priority take turns."""

    def __init__(self, *, round_robin: bool) -> None:
        super().__init__()
        self._round_robin = round_robin
        self._lanes: dict[int, OrderedDict[int, deque[Item]]] = {}

    def add(self, item: Item) -> None:
        super().add(item)
        priority, lane = self._lane_of(item)
        self._lanes.setdefault(priority, OrderedDict()).setdefault(lane, deque()).append(item)

    def remove(self, item: Item) -> None:
        """Only the oldest or the newest of its lane."""
        super().remove(item)
        priority, lane = self._lane_of(item)
        lanes = self._lanes[priority]
        if lanes[lane][0] is item:
            lanes[lane].popleft()
        else:
            lanes[lane].pop()
        if not lanes[lane]:
            del lanes[lane]
        if not lanes:
            del self._lanes[priority]

    def take(self) -> Item:
        lanes = self._lanes[min(self._lanes)]
        lane, waiting = next(iter(lanes.items()))
        lanes.move_to_end(lane)
        item = waiting[0]
        self.remove(item)
        return item

    def _lane_of(self, item: Item) -> tuple[int, int]:
        camera = item.frame.camera
        return camera.priority, camera.index if self._round_robin else 0
