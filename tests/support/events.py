"""Runs prec, and says what the kernel allows."""
import collections
import contextlib
import json
import os
import re
import signal
import subprocess
import time

import pytest

from . import toolchain
from .commands import BUILD, run

PREC = BUILD / "bin/prec"
MOUNT = "mount -t tracefs none /sys/kernel/tracing 2>/dev/null"
WITH_TRACEFS = ["unshare", "-m", "sh", "-c", f'{MOUNT}; exec "$@"', "sh"]


def prec(*arguments, before=(), **how):
    return run(*before, PREC, *arguments, **how)


def start_prec(*arguments, **how):
    """Returns once prec's events are open."""
    started = subprocess.Popen([PREC, *map(str, arguments)], stdout=subprocess.PIPE, text=True,
                               stderr=subprocess.PIPE, stdin=subprocess.DEVNULL, **how)
    deadline = time.monotonic() + 10  # A kernel without kallsyms has nothing in wchan.
    while (started.poll() is None and time.monotonic() < deadline
           and "poll" not in open(f"/proc/{started.pid}/wchan").read()):
        time.sleep(0.02)
    return started


@contextlib.contextmanager
def running(*command, **how):
    """Runs a command in a process group of its own, and ends that group afterwards."""
    process = subprocess.Popen([str(word) for word in command], start_new_session=True, **how)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def share_whole(samples):
    """Of the samples, the share whose stacks reach their root."""
    return sum(sample["frames"][-1].get("function") != "[truncated]"
               for sample in samples) / len(samples)


def hottest(samples):
    """The function that most samples were running in user space."""
    leaves = (next((frame.get("function") for frame in sample["frames"]
                    if frame["kind"] != "kernel"), None) for sample in samples)
    return collections.Counter(leaves).most_common(1)[0][0]


def program():
    return toolchain.build("gcc -O0 -g -pthread events.c")


def counts(*arguments, **how):
    lines = prec("--count", "--json", *arguments, **how).stdout.splitlines()
    return {row["event"]: row for row in map(json.loads, lines)}


def require_tracefs():
    if subprocess.run([*WITH_TRACEFS, "test", "-r", "/sys/kernel/tracing/events/sched/enable"],
                      capture_output=True).returncode:
        pytest.skip("the kernel does not let this user read tracefs")


def has_pmu():
    return any(re.match("cpu|armv", name) for name in os.listdir("/sys/bus/event_source/devices"))


def warnings_in(said):
    """A sanitized prec is several times slower, so on a busy machine it may lose records."""
    return [line for line in said.splitlines() if line.startswith("warning")
            and not ("were lost" in line and "ASAN_OPTIONS" in os.environ)]


def kept_up(said):
    return not any("lost" in warning for warning in warnings_in(said))
