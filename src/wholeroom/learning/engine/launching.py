"""Form the process group: of processes that we spawn, or of those that torchrun or SLURM has started.

Fabric's launchers cannot do this part. One runs the user's script again. The other listens on every network
interface, cannot call `progress`, and turns an InputError into a traceback.
"""

import atexit
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import torch
from torch import distributed

from wholeroom._runtime.progress import Progress
from wholeroom._runtime.workers import Result, code_digest, exit_with_parent, thread_variables, with_variables
from wholeroom.errors import InputError, requires_extra
from wholeroom.learning.engine.process_group import ProcessGroup
from wholeroom.learning.engine.runs import Run
from wholeroom.models import choose_device, fastest_dtype

with requires_extra("train"):
    from lightning.fabric.plugins.environments import SLURMEnvironment

_WAIT_FOR_LEADER = timedelta(days=1)  # it lists, calibrates and scores alone; gradients wait half an hour
_RESUME = "The same command carries on from the last saved step."


def launch(
    work: Callable[[Run], Result], run: Run, device: str | None, devices: int | None, nodes: int | None
) -> Result:
    """Call `work` in `devices` processes on each of `nodes` machines. None is the launcher's count, or 1."""
    if min(1 if count is None else count for count in (devices, nodes)) < 1:
        raise InputError("`devices` and `nodes` must be at least 1.")
    own = launched_group(nodes)
    if own.local_size > 1 and devices not in (None, own.local_size):
        raise InputError(f"The launcher started {own.local_size} processes here. Leave out `devices`.")
    if nodes not in (None, machines := own.size // own.local_size):
        raise InputError(f"The launcher started this on {machines} nodes. Leave out `nodes`.")
    if own.local_size == 1 and devices and devices > 1:
        first, size = own.rank * devices, own.size * devices
        return _spawn(work, run, device, [ProcessGroup(first + i, size, i, devices) for i in range(devices)])
    if own.size > 1:
        return _join(work, run, device, own)
    return work(replace(run, device=choose_device(device)))


def launched_group(nodes: int | None) -> ProcessGroup:
    """This process's place among those that a launcher has started, before they connect."""
    env = os.environ
    try:
        if "LOCAL_WORLD_SIZE" in env:  # torchrun, which may itself run under SLURM
            names = "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"
            return ProcessGroup(*(int(env[name]) for name in names))
        # Only srun sets this. SLURM_NTASKS is set in a batch script too, where no other process will come.
        if (size := int(env.get("SLURM_STEP_NUM_TASKS", 1))) > 1:
            local_size = -(-size // int(env["SLURM_STEP_NUM_NODES"]))
            first = SLURMEnvironment.resolve_root_node_address(env["SLURM_STEP_NODELIST"])
            env.setdefault("MASTER_ADDR", first)
            env.setdefault("MASTER_PORT", str(15000 + int(env["SLURM_JOB_ID"]) % 10000))
            return ProcessGroup(int(env["SLURM_PROCID"]), size, int(env["SLURM_LOCALID"]), local_size)
        if nodes and nodes > 1:
            if not 0 <= (rank := int(env["NODE_RANK"])) < nodes or not env["MASTER_ADDR"]:
                raise ValueError(f"NODE_RANK={rank}")
            env.setdefault("MASTER_PORT", "29500")
            return ProcessGroup(rank, nodes)
    except (KeyError, ValueError) as error:
        raise InputError(
            f"The machines cannot find each other (check {error}). Start this with torchrun or srun, or set "
            "MASTER_ADDR to the first machine and NODE_RANK to each one's number, from 0."
        ) from None
    return ProcessGroup()


def _join(
    work: Callable[[Run], Result], run: Run, device: str | None, group: ProcessGroup, file: str | None = None
) -> Result:
    """Connect to the other processes, through `file` or else through MASTER_ADDR, and call `work`."""
    chosen = _device_of(group, device)
    backend = "nccl" if chosen.type == "cuda" and distributed.is_nccl_available() else "gloo"
    try:
        # A group lasts as long as its process: in forming another, a quick process can meet the old and hang.
        if not distributed.is_initialized():
            # Not a file:// address, in which PyTorch would misread a path with a space or a # in it.
            store = distributed.FileStore(file, group.size) if file else None
            distributed.init_process_group(backend, store=store, world_size=group.size, rank=group.rank)
            atexit.register(_leave)
        group = replace(group, handle=distributed.new_group(timeout=_WAIT_FOR_LEADER, backend="gloo"))
        group.require_same(code_digest(), "their wholeroom")
        # The optimiser computes in this type, and the processes' weights must not drift apart.
        group.require_same((chosen.type, fastest_dtype(chosen)), "their kind of device")
        return work(replace(run, device=chosen, group=group))
    except RuntimeError as error:
        if not isinstance(error, distributed.DistError) and "gloo" not in str(error).lower():
            raise
        cause = str(error).splitlines()[0][:200]
        raise InputError(f"Process {group.rank} has no contact with another ({cause}). {_RESUME}") from None


def _leave() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()


def _device_of(group: ProcessGroup, device: str | None) -> torch.device:
    if device not in (None, "cpu", "cuda"):
        raise InputError(
            "With several processes `device` is cpu or cuda. CUDA_VISIBLE_DEVICES picks the GPUs."
        )
    gpus = torch.cuda.device_count()
    if device == "cpu" or not gpus:
        return choose_device(device)
    # SLURM may show each task only its own GPU.
    index = 0 if gpus == 1 and "SLURM_GPUS_PER_TASK" in os.environ else group.local_rank
    if index >= gpus:
        raise InputError(f"There are {group.local_size} processes for {gpus} GPUs. Give `devices={gpus}`.")
    torch.cuda.set_device(index)
    return choose_device(f"cuda:{index}")


def _spawn(work: Callable[[Run], Any], run: Run, device: str | None, places: list[ProcessGroup]) -> Any:
    """This machine's processes run as children, so that all can be ended as soon as one fails."""
    context, pipes = multiprocessing.get_context("spawn"), []
    variables, file = thread_variables(max(torch.get_num_threads() // len(places), 1)), None
    with tempfile.TemporaryDirectory() as folder, ExitStack() as children:
        if places[0].size == len(places):  # one machine, so nothing need listen on its network
            file = str(Path(folder, "rendezvous"))
            for loopback in {"lo", "lo0"} & {name for _, name in socket.if_nameindex()}:
                variables |= dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), loopback)
        with with_variables(variables):
            for place in places:
                ours, theirs = context.Pipe(duplex=False)
                child_run = replace(run, progress=partial(_send, theirs, "progress"))
                child = context.Process(target=_child, args=(theirs, work, child_run, device, place, file))
                child.start()
                children.callback(child.join)
                children.callback(child.kill)
                theirs.close()
                pipes.append(ours)
        return _listen(pipes, run.progress)


def _listen(pipes: list[Connection], progress: Progress) -> Any:
    """Pass on the first child's progress and result, or any child's error."""
    results: dict[Any, Any] = {}
    while waiting := [pipe for pipe in pipes if pipe not in results]:
        ready = wait(waiting)
        for pipe in (pipe for pipe in waiting if pipe in ready):
            try:
                kind, *content = pipe.recv()
            except EOFError:
                raise InputError(f"A training process died, perhaps for lack of memory. {_RESUME}") from None
            if kind == "error":
                raise content[0]
            if kind == "result":
                results[pipe] = content[0]
            elif pipe is pipes[0]:
                progress(*content)
    return results[pipes[0]]


def _send(pipe: Connection, *message: object) -> None:
    with suppress(OSError):  # the parent has gone, and this process is about to follow it
        sys.stdout.flush()  # a child is killed, and so never flushes at exit
        pipe.send(message)


def _child(pipe: Connection, *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    sys.excepthook = lambda *_: None  # errors go up the pipe; data loaders would print one when we are ended
    multiprocessing.set_start_method(None, force=True)  # or data loaders would inherit "spawn"
    watcher = exit_with_parent()
    try:
        _send(pipe, "result", _join(*arguments))
    except (InputError, OSError, MemoryError) as error:
        _send(pipe, "error", error)
    except Exception:
        _send(pipe, "error", RuntimeError(f"in a training process:\n{traceback.format_exc()}"))
    watcher.join()  # to leave now would break the others' connections, and hide the cause
