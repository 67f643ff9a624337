"""A command that is stopped from outside leaves no worker behind."""

import os
import select
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and process groups")
SYNTH = """
import multiprocessing, sys, threading, time
from wholeroom import synth
settings = synth.Settings(views=1, size=(32, 24))
threading.Thread(target=lambda: synth.generate(sys.argv[1], 1000, settings, workers=1)).start()
while not multiprocessing.active_children():
    time.sleep(0.05)
print("working", flush=True)
time.sleep(60)
"""
TRAIN = """
import time, torch
from wholeroom.learning.engine.loop import _batches
batches = iter(_batches(lambda rng: (torch.ones(1), rng.random(10**6)), [(n,) for n in range(99)], 2))
next(batches)
print("working", flush=True)
time.sleep(60)
"""


@pytest.mark.parametrize(
    ("script", "name"),
    [(SYNTH, "SIGTERM"), (SYNTH, "SIGKILL"), (TRAIN, "SIGKILL")],
    ids=["synth terminated", "synth killed", "train killed"],
)
def test_workers_end_with_their_parent(script, name, tmp_path):
    """Workers inherit the output pipe, so it closes only when the last of them has ended."""
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0, start_new_session=True) as parent:
        try:
            assert parent.stdout.readline() == b"working\n"
            parent.send_signal(getattr(signal, name))
            assert select.select([parent.stdout], [], [], 20)[0] and parent.stdout.read() == b""
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(parent.pid, signal.SIGKILL)
