"""Run a function over many items as Ray tasks, on a cluster that the user has started.

Nothing here starts Ray. Tasks read and write shared storage, so only names and outcomes cross the network.
"""

import hashlib
import logging
import os
import pickle
import socket
import tempfile
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from wholeroom._runtime.atomic import nearest_folder
from wholeroom._runtime.workers import (
    Item,
    Result,
    becomes_visible,
    code_digest,
    in_order,
    thread_variables,
    with_variables,
)
from wholeroom.errors import InputError, requires_extra

_Reply = Future[tuple[Result, str | None]]  # or why the node cannot do the work
_RETRIES = 5  # of a task whose worker or node died
_GPU_FRACTION = 0.25  # the CPU's part of a frame takes far longer than the GPU's, so four tasks share one
_TASKS_PER_CORE = 2  # submitted, so that none waits for the next
_POLL_EVERY = 5.0  # seconds between checks of the cluster's size
_SAME_PATH = "Use storage that every node mounts at the same path, with the same rights."
# Ray reads these when it is imported. It would otherwise try an address for minutes.
_RAY_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_py_gcs_connect_timeout_s": "10",
    "RAY_gcs_server_request_timeout_seconds": "15",
}


@dataclass(frozen=True)
class _Job:
    """What a worker must find as the driver has it, and the work."""

    work: Callable[[Any], Any]
    directory: str  # that relative paths start from
    probe: Path  # a file just made in or above the output
    inputs: dict[str, str | None]  # paths and their digests


class Cluster:
    def __init__(self, ray: Any) -> None:
        self._ray = ray

    @property
    def has_gpus(self) -> bool:
        return bool(self._ray.cluster_resources().get("GPU"))

    def map(
        self,
        work: Callable[[Item], Result],
        items: Iterable[Item],
        *,
        output: Path,
        inputs: Sequence[str | os.PathLike[str]],
        memory: int,
        lost: Callable[[Item, str], Result],
        gpu: bool = False,
        max_pending: int | None = None,
    ) -> Generator[Result, None, None]:
        """The results in order. A task has one core and `memory` bytes, and must be safe to repeat.

        Each worker first checks that it shares `output`, and has the same `inputs` and the same wholeroom.
        `lost` gets an item that ended every worker that tried it, and the reason.
        """
        needs = {"CPU": 1, "memory": memory} | ({"GPU": _GPU_FRACTION} if gpu else {})
        task = self._ray.remote(
            num_cpus=1,
            num_gpus=needs.get("GPU", 0),
            memory=memory,
            max_retries=_RETRIES,
            max_calls=0,  # with a GPU, Ray would start a new process for each task
            # The name gives this run its own processes, which remember no earlier run's files.
            runtime_env={"env_vars": thread_variables(1) | {"WHOLEROOM_RUN": uuid.uuid4().hex}},
        )(_entry(code_digest()))
        window, running = self._window(needs), set[Any]()
        with tempfile.NamedTemporaryFile(dir=(home := nearest_folder(output)), prefix=".cluster-") as probe:
            digests = {os.fspath(path): _digest(path) for path in inputs}
            job = _Job(work, str(Path.cwd()), home / Path(probe.name).name, digests)
            stored = pickle.dumps(job)  # Ray's own arrays would arrive read-only

            def submit(item: Item) -> _Reply[Result]:
                running.add(reference := task.remote(stored, pickle.dumps(item)))
                future: _Reply[Result] = reference.future()
                future.add_done_callback(lambda _: running.discard(reference))
                return future

            try:
                for item, future in in_order(submit, items, lambda: min(window(), max_pending or 1 << 30)):
                    yield self._result(item, future, lost)
            finally:
                self._cancel(list(running.copy()))

    def _result(self, item: Item, future: _Reply[Result], lost: Callable[[Item, str], Result]) -> Result:
        errors = self._ray.exceptions
        try:
            result, fault = future.result()
        except errors.RayTaskError:  # a bug, whose traceback is wanted
            raise
        except errors.OutOfMemoryError:
            return lost(item, "its node ran out of memory")
        except (errors.WorkerCrashedError, errors.NodeDiedError):
            return lost(item, f"its worker died {_RETRIES + 1} times")
        except errors.RayError as error:
            raise InputError(
                f"The cluster failed ({_first_line(error)}). Run the same command again to carry on."
            ) from None
        if fault:
            raise InputError(fault)
        return result

    def _window(self, needs: dict[str, float]) -> Callable[[], int]:
        """How many tasks to keep submitted. It follows the cluster as nodes come and go."""

        @lru_cache(maxsize=1)
        def slots(_: float) -> int:
            nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
            return sum(int(min(node.get(name, 0) / needs[name] for name in needs)) for node in nodes)

        @lru_cache(maxsize=1)  # so it speaks only of a change
        def window(slots: int) -> int:
            if not slots:
                logging.getLogger(__name__).warning(
                    "No node has a core, %.1f GB%s for a task. Waiting for one to join; Ctrl-C stops.",
                    needs["memory"] / 1e9,
                    " and a GPU" if "GPU" in needs else "",
                )
            return _TASKS_PER_CORE * max(slots, 8)  # tasks that wait are what makes an autoscaler add nodes

        return lambda: window(slots(time.monotonic() // _POLL_EVERY))

    def _cancel(self, references: list[Any]) -> None:
        """Interrupt the tasks, and give them a moment to clear away what they had begun."""
        with suppress(self._ray.exceptions.RayError):
            for reference in references:
                self._ray.cancel(reference)
            if references:
                for stuck in self._ray.wait(references, num_returns=len(references), timeout=3)[1]:
                    self._ray.cancel(stuck, force=True)  # compiled code does not heed an interrupt


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """`address` is the head's HOST:PORT, or "auto" for the cluster of which this machine is a node."""
    place = None if address == "auto" else _host_and_port(address)
    settings = dict(_RAY_SETTINGS)
    if place and place[0] in ("localhost", "127.0.0.1", "::1"):
        # Despite its name, this holds on Linux too. Ray would swap loopback for its route to the internet.
        settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    with requires_extra("cluster"), with_variables({n: os.getenv(n, settings[n]) for n in settings}):
        import ray

    if ray.is_initialized():  # the caller's connection, which stays open
        if address not in ("auto", current := ray.get_runtime_context().gcs_address):
            raise InputError(f'This program is connected to the cluster at {current}. Give `cluster="auto"`.')
        yield Cluster(ray)
        return
    try:
        if place:
            _check_is_head(place)
        ray.init(address, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError) as error:
        ray.shutdown()
        raise InputError(
            f"Cannot join a Ray cluster at {address} ({_first_line(error.__cause__ or error)}). Run this on "
            "one of its nodes, with its Ray, Python and token, and give the address that `ray start` printed."
        ) from None
    try:
        yield Cluster(ray)
    finally:
        ray.shutdown()


def run_task(job: bytes, item: bytes) -> Any:
    """On a worker. Both arguments come from the driver, which Ray trusts with code in any case."""
    return _checked(job).work(pickle.loads(item))


def _entry(code: str) -> Callable[[bytes, bytes], Any]:
    """Ray sends a nested function whole, so it runs on a worker with any wholeroom, or none."""

    def wholeroom_task(job: bytes, item: bytes) -> Any:
        import ray

        node = ray.util.get_node_ip_address()
        try:
            from wholeroom import errors
            from wholeroom._runtime import cluster, workers

            if workers.code_digest() != code:
                raise ImportError("its files differ")
            try:
                return cluster.run_task(job, item), None
            except (errors.InputError, OSError, MemoryError) as error:
                return None, f"On the node {node}: {str(error) or 'out of memory'}"
        except ImportError as error:
            return None, (
                f"The node {node} does not run the same wholeroom as this command ({error}). "
                "Install one wheel or commit on every node, and start Ray from that environment."
            )

    return wholeroom_task


@lru_cache(maxsize=1)
def _checked(stored: bytes) -> _Job:
    job: _Job = pickle.loads(stored)
    with suppress(OSError):  # only relative paths need it, and those are checked below
        os.chdir(job.directory)
    if not becomes_visible(job.probe):
        raise InputError(f"{Path(job.directory, job.probe.parent)} is not shared with it. {_SAME_PATH}")
    for path, digest in job.inputs.items():
        if (own := _digest(path)) != digest:
            fault = "is missing" if own is None else "has other content"
            raise InputError(f"{Path(job.directory, path)} {fault} there. {_SAME_PATH}")
    return job


def _digest(source: str | os.PathLike[str]) -> str | None:
    """Of a file's bytes, or of a folder's names and sizes. None for what is neither, such as a preset."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    try:
        if path.is_dir():
            files = (file for file in path.rglob("[!.]*") if file.is_file())
            listing = sorted((os.fsencode(file.relative_to(path)), file.stat().st_size) for file in files)
            return hashlib.sha256(repr(listing).encode()).hexdigest()
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _check_is_head(place: tuple[str, int]) -> None:
    """Ray is slow to give up on a wrong port, such as its dashboard's. Its head answers HTTP/2's greeting."""
    with socket.create_connection(place, timeout=5) as head:
        if os.getenv("RAY_USE_TLS", "0").lower() in ("0", "false"):
            head.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
            if head.recv(4)[3:] != b"\x04":  # the type of a frame of settings
                raise ConnectionError("something else answers there")


def _host_and_port(address: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address:
            return parts.hostname, parts.port
    raise InputError(
        f"`cluster` is '{address}', which is not an address. On one of the cluster's nodes, give auto or "
        "the head's HOST:PORT, such as head:6379. For this machine alone, leave it out."
    )


def _first_line(error: BaseException) -> str:
    return (
        str(getattr(error, "strerror", None) or error)
        .strip()
        .partition("\n")[0]
        .partition(". ")[0]
        .rstrip(".:")[:200]
    )
