"""Form a training team: of processes that we start, or of those that torchrun or SLURM has started.

Lightning's own launcher would run the user's script again, and only once the frames had been prepared.
"""

import atexit
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import torch
from torch import distributed

from wholeroom._runtime.progress import Progress
from wholeroom._runtime.workers import Result, code_digest, thread_variables, with_variables
from wholeroom.errors import InputError, requires_extra
from wholeroom.learning.engine.process_group import Team
from wholeroom.models import choose_device, fastest_dtype

with requires_extra("train"):
    from lightning.pytorch.plugins.environments import SLURMEnvironment

_WAIT_FOR_LEADER = timedelta(days=1)  # it lists, calibrates and scores alone; gradients wait half an hour
_RESUME = "The same command carries on from the last saved step."


@dataclass(frozen=True)
class _Seat:
    """A process's place among all, and among those of its machine."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1
    rendezvous: str = "env://"


def is_leader(nodes: int | None) -> bool:
    """Whether this command is the first of those that train together, or the only one."""
    return _launched(nodes).rank == 0


def in_team(
    work: Callable[[Team, Progress], Result],
    device: str | None,
    devices: int | None,
    nodes: int | None,
    progress: Progress,
) -> Result:
    """Run `work` in `devices` processes on each of `nodes` machines. None is what the launcher gave, or 1."""
    if min(1 if count is None else count for count in (devices, nodes)) < 1:
        raise InputError("--devices and --nodes must be at least 1.")
    own = _launched(nodes)
    if own.local_size > 1 and devices not in (None, own.local_size):
        raise InputError(f"The launcher started {own.local_size} processes here. Leave out --devices.")
    if nodes not in (None, own.size // own.local_size):
        raise InputError(
            f"The launcher started this on {own.size // own.local_size} nodes. Leave out --nodes."
        )
    if own.local_size == 1 and devices and devices > 1:
        first, size = own.rank * devices, own.size * devices
        seats = [_Seat(first + index, size, index, devices) for index in range(devices)]
        return _supervise(work, device, seats, progress)
    if own.size == 1:
        return work(Team(choose_device(device)), progress)
    return _take_part(work, device, own, progress)


def _launched(nodes: int | None) -> _Seat:
    env = os.environ
    try:
        if "LOCAL_WORLD_SIZE" in env:  # torchrun, which may itself run under SLURM
            names = "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"
            rank, size, local_rank, local_size = (int(env[name]) for name in names)
            return _Seat(rank, size, local_rank, local_size)
        # Only srun sets this. SLURM_NTASKS is set in a batch script too, where no other process will come.
        if (size := int(env.get("SLURM_STEP_NUM_TASKS", 1))) > 1:
            local_size = -(-size // int(env["SLURM_STEP_NUM_NODES"]))
            first = SLURMEnvironment.resolve_root_node_address(env["SLURM_STEP_NODELIST"])
            env.setdefault("MASTER_ADDR", first)
            env.setdefault("MASTER_PORT", str(15000 + int(env["SLURM_JOB_ID"]) % 10000))
            return _Seat(int(env["SLURM_PROCID"]), size, int(env["SLURM_LOCALID"]), local_size)
        if nodes and nodes > 1:
            if not 0 <= (rank := int(env["NODE_RANK"])) < nodes or not env["MASTER_ADDR"]:
                raise ValueError(f"NODE_RANK={rank}")
            env.setdefault("MASTER_PORT", "29500")
            return _Seat(rank, nodes)
    except (KeyError, ValueError) as error:
        raise InputError(
            f"The machines cannot find each other (check {error}). Start this with torchrun or srun, or set "
            "MASTER_ADDR to the first machine and NODE_RANK to each one's number, from 0."
        ) from None
    return _Seat()


def _take_part(
    work: Callable[[Team, Progress], Result], device: str | None, seat: _Seat, progress: Progress
) -> Result:
    chosen = _device_of(seat, device)
    backend = "nccl" if chosen.type == "cuda" and distributed.is_nccl_available() else "gloo"
    try:
        # A group lasts as long as its process: in forming another, a quick member can meet the old and hang.
        if not distributed.is_initialized():
            distributed.init_process_group(backend, seat.rendezvous, world_size=seat.size, rank=seat.rank)
            atexit.register(_leave)
        group = distributed.new_group(timeout=_WAIT_FOR_LEADER, backend="gloo")
        team = Team(chosen, seat.rank, seat.size, group)
        team.agree(code_digest(), "their wholeroom")
        # The optimiser computes in this type, and the members' weights must not drift apart.
        team.agree((chosen.type, fastest_dtype(chosen)), "their kind of device")
        return work(team, progress)
    except RuntimeError as error:
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error).lower():
            raise
        raise InputError(
            f"Process {seat.rank} has no contact with another ({str(error).splitlines()[0][:200]}). {_RESUME}"
        ) from None


def _leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()


def _device_of(seat: _Seat, device: str | None) -> torch.device:
    if device not in (None, "cpu", "cuda"):
        raise InputError(
            "With several processes --device is cpu or cuda. CUDA_VISIBLE_DEVICES picks the cards."
        )
    cards = torch.cuda.device_count()
    if device == "cpu" or not cards:
        return choose_device(device)
    # SLURM may show each task only its own card.
    index = 0 if cards == 1 and "SLURM_GPUS_PER_TASK" in os.environ else seat.local_rank
    if index >= cards:
        raise InputError(f"There are {seat.local_size} processes for {cards} cards. Give --devices {cards}.")
    torch.cuda.set_device(index)
    return choose_device(f"cuda:{index}")


def _supervise(
    work: Callable[[Team, Progress], Any], device: str | None, seats: list[_Seat], progress: Progress
) -> Any:
    """This machine's members run as children, so that all can be ended as soon as one fails."""
    spawn, members = multiprocessing.get_context("spawn"), {}
    variables = thread_variables(max(torch.get_num_threads() // len(seats), 1))
    with tempfile.TemporaryDirectory() as folder:
        if seats[0].size == len(seats):  # one machine, so nothing need listen on its network
            seats = [replace(seat, rendezvous=Path(folder, "rendezvous").as_uri()) for seat in seats]
            for loopback in {"lo", "lo0"} & {name for _, name in socket.if_nameindex()}:
                variables |= dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), loopback)
        try:
            with with_variables(variables):
                for seat in seats:
                    ours, theirs = spawn.Pipe(duplex=False)
                    member = spawn.Process(target=_member, args=(work, device, seat, theirs))
                    member.start()
                    theirs.close()
                    members[ours] = member
            return _listen(list(members), progress)
        finally:
            for member in members.values():
                member.kill()
                member.join()


def _listen(pipes: list[Connection], progress: Progress) -> Any:
    results: dict[Any, Any] = {}
    while waiting := [pipe for pipe in pipes if pipe not in results]:
        ready = wait(waiting)
        for pipe in (pipe for pipe in waiting if pipe in ready):
            try:
                kind, content = pipe.recv()
            except EOFError:
                raise InputError(f"A training process died, perhaps for lack of memory. {_RESUME}") from None
            if kind == "error":
                raise content
            if kind == "result":
                results[pipe] = content
            elif pipe is pipes[0]:
                progress(*content)
    return results[pipes[0]]


def _member(work: Callable[[Team, Progress], Any], device: str | None, seat: _Seat, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    sys.excepthook = lambda *_: None  # errors go up the pipe; data loaders would print one when we are ended
    multiprocessing.set_start_method(None, force=True)  # or data loaders would inherit "spawn"
    parent = multiprocessing.parent_process()
    assert parent is not None

    def follow_parent() -> None:
        parent.join()
        os._exit(1)

    follower = threading.Thread(target=follow_parent, daemon=True)
    follower.start()
    try:
        message: Any = "result", _take_part(work, device, seat, lambda *step: pipe.send(("progress", step)))
    except (InputError, OSError, MemoryError) as error:
        message = "error", error
    except Exception:
        message = "error", RuntimeError(f"in training process {seat.rank}:\n{traceback.format_exc()}")
    with suppress(OSError):
        sys.stdout.flush()
        pipe.send(message)
    follower.join()  # to leave now would break the others' connections, and hide the cause
