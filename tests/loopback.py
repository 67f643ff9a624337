"""A network namespace with only loopback. Ray looks up outside addresses, so it never runs elsewhere."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time

import pytest


def run_tests(file, folder):
    """Run a file of tests in a namespace of its own, or skip."""
    if not (shutil.which("unshare") and shutil.which("ip")):
        pytest.skip("a network namespace needs Linux, with unshare and ip")
    # The namespace of process ids ends whatever the tests leave running.
    unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn", "--pid", "--kill-child", "--mount-proc"]
    inside = [*unshare, "sh", "-c", 'ip link set lo up && "$@"', "sh"]
    if (trial := subprocess.run([*inside, "true"], capture_output=True, text=True)).returncode:
        pytest.skip(f"no network namespace can be made here: {trial.stderr.strip()}")
    tests = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", file]
    env = os.environ | {"RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_USAGE_STATS_ENABLED": "0"}
    assert subprocess.run([*inside, *tests, f"--basetemp={folder}"], env=env, timeout=300).returncode == 0


def only_here():
    """Call at the top of such a file, so that naming it to pytest starts nothing."""
    devices = subprocess.run(["ip", "-o", "link", "show", "up"], capture_output=True, text=True, check=True)
    if [line.split()[1] for line in devices.stdout.splitlines()] != ["lo:"]:
        pytest.skip("these run through test_scale.py, in a network namespace", allow_module_level=True)


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found
