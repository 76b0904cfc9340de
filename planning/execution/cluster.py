"""Runs replications on a Dask cluster. Tables go out and outcomes come back: no disk is shared."""

import asyncio
import pickle
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any

import topscv_sim
from topscv_sim.common import checks, extras
from topscv_sim.common.errors import ArgumentError, ArgumentTypeError, ClusterError
from topscv_sim.planning.execution import identity
from topscv_sim.planning.execution.packing import packed, unpacked
from topscv_sim.planning.execution.pools import JOBS_A_WORKER, Job, Workforce
from topscv_sim.planning.simulation.choosing import Chooser
from topscv_sim.planning.simulation.measuring import Outcome

CONNECT_S = 4
NO_WORKERS_S = 15
SILENCE_S = 60

_LOOK_EVERY_S = 1


class Cluster(Workforce):
    """Dask runs a lost worker's jobs again. Each has one future, so none can count twice."""

    def __init__(self, address: str, simulator: str | None, say: Callable[[str], None]) -> None:
        self._address, self._say = _checked(address), say
        self._simulator, self._items = simulator, 0.0
        self._client = _connect(self._address)
        self._executor = self._client.get_executor(pure=False)
        self._looked_at = self._staffed_at = time.monotonic()
        self._threads: int | None = None
        try:
            self._count_workers()
            self._check_workers()
        except BaseException:
            self.close()
            raise

    def expect(self, items: float) -> None:
        self._items += items

    def start(self, job: Job) -> Future[Any]:
        call = _call(serve, identity.BUILD, pickle.dumps((job, self._simulator, self._items)))
        with self._losses_reported():
            future: Future[bytes] = self._executor.submit(pickle.loads, call)
        return future

    def ended(self, started: Collection[Future[Any]]) -> Collection[Future[Any]]:
        while True:
            if done := wait(started, _LOOK_EVERY_S, FIRST_COMPLETED).done:
                self._staffed_at = time.monotonic()
            if time.monotonic() - self._looked_at >= _LOOK_EVERY_S:
                self._count_workers()
            if done:
                return done

    def outcome(self, ended: Future[Any]) -> Outcome:
        from distributed import KilledWorker

        try:
            with self._losses_reported():
                return unpacked(ended.result())
        except KilledWorker as error:
            raise ClusterError(
                f"one replication has killed several workers of {self._address}, most often for "
                "want of memory. Raise their --memory-limit, or shorten run.duration."
            ) from error
        except (ImportError, AttributeError):
            self._check_workers()  # One may have joined since the study began.
            raise

    def close(self) -> None:
        """The scheduler drops the jobs of a client that has left."""
        with suppress(OSError):
            self._client.close(timeout=CONNECT_S)

    def _count_workers(self) -> None:
        with self._losses_reported():
            threads = sum(self._client.nthreads(callback_timeout=SILENCE_S).values())
        self.room = JOBS_A_WORKER * max(threads, 1)
        self._looked_at = time.monotonic()
        if threads:
            self._staffed_at = self._looked_at
        elif self._threads != 0:
            self._say(f"The cluster has no workers. Waiting up to {NO_WORKERS_S} s for one.")
        elif self._looked_at - self._staffed_at > NO_WORKERS_S:
            raise ClusterError(
                f"the cluster at {self._address} has had no workers for {NO_WORKERS_S} s. "
                f"Start some with: dask worker {self._address}"
            )
        self._threads = threads

    def _check_workers(self) -> None:
        with self._losses_reported():
            builds = self._client.run(pickle.loads, _call(build), on_error="return")
        for worker, answer in sorted(builds.items()):
            if isinstance(answer, ImportError | AttributeError):
                absent = isinstance(answer, ModuleNotFoundError) and answer.name == "topscv_sim"
                problem = "lacks topscv-sim" if absent else f"cannot load topscv-sim ({answer})"
                raise _unfit(f"the worker {worker} {problem}")
            # Any other error is from a worker that has just died, which is Dask's to deal with.
            if isinstance(answer, str) and answer != identity.BUILD:
                raise _unfit(f"the worker {worker} has topscv-sim {answer}")

    @contextmanager
    def _losses_reported(self) -> Iterator[None]:
        lost = ClusterError(
            f"the cluster at {self._address} has stopped answering, or has dropped the work. "
            "Run the study again when it is back."
        )
        if self._client.status != "running":
            raise lost
        try:
            yield
        except (OSError, CancelledError) as error:
            raise lost from error


def build() -> str:
    """Runs on a worker."""
    return identity.BUILD


def serve(wanted_build: str, job: bytes) -> bytes:
    """Runs on a worker. Clients of other versions call both, so their signatures must last."""
    if wanted_build != identity.BUILD:
        raise ImportError(f"a worker has topscv-sim {identity.BUILD}, not {wanted_build}")
    work, simulator, study_items = pickle.loads(job)
    chooser = Chooser(simulator)
    chooser.expect(study_items)
    return packed(work.run(chooser))


def _call(function: Callable[..., object], *arguments: object) -> bytes:
    """Bytes that make the call when `pickle.loads` reads them.

    Dask's scheduler unpickles each task, and a worker that cannot drops it obscurely. Sent this
    way, the scheduler needs no topscv-sim, and a worker that lacks it gives a plain ImportError.
    """

    class Call:
        def __reduce__(self) -> tuple[Any, ...]:
            return function, arguments

    return pickle.dumps(Call())


def _checked(address: object) -> str:
    example = "a Dask scheduler's address, as in tcp://HOST:8786"
    if not isinstance(address, str):
        raise ArgumentTypeError(f"cluster is {example}, not {checks.brief(address)}")
    scheme, _, place = address.strip().rpartition("://")
    host, _, port = place.rstrip("/").rpartition(":")
    if scheme.startswith("http") or not (host and port.isdecimal() and len(port) <= 5):
        raise ArgumentError(f"cluster is {example}, not {checks.brief(address)}")
    return f"{scheme.lower() or 'tcp'}://{host}:{checks.whole(int(port), 'the port', 1, 65535)}"


def _connect(address: str) -> Any:
    with checks.blaming("cluster"):
        extras.require("cluster", "distributed")
    from distributed import Client

    try:
        # In a thread, because a notebook's own has an event loop already.
        with ThreadPoolExecutor(1) as thread:
            kind = thread.submit(asyncio.run, _kind_of_server(address)).result()
        if kind == "Scheduler":
            return Client(address, timeout=CONNECT_S, set_as_default=False, name="topscv-sim")
    except (OSError, MemoryError, ValueError) as error:
        # Dask reads another program's greeting as the length of a message, and allocates that.
        raise ClusterError(
            f"no Dask scheduler answered at {address} within {CONNECT_S} s. Check that "
            "`dask scheduler` is running there, and that this is its port and not its dashboard's."
        ) from error
    except (TypeError, RuntimeError, ImportError) as error:
        raise ClusterError(f"cannot use the cluster at {address}: {error}") from error
    raise ClusterError(f"{address} is a Dask {kind}; give its scheduler's address")


async def _kind_of_server(address: str) -> object:
    """A `Client`'s timeout leaves out the handshake: on a silent port, it would wait for ever."""
    from distributed import Security, rpc

    security = Security().get_connection_args("client")
    async with asyncio.timeout(CONNECT_S), rpc(address, connection_args=security) as server:
        return (await server.identity())["type"]


def _unfit(problem: str) -> ClusterError:
    return ClusterError(
        f"{problem}, and this is {identity.BUILD}. Install the same {topscv_sim.__version__}, from "
        "the same source, on every worker, and restart them."
    )
