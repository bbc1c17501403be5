"""Runs prec, and says what the kernel allows."""
import json
import os
import re
import subprocess

import pytest

from . import toolchain
from .commands import BUILD, run

PREC = BUILD / "bin/prec"
MOUNT = "mount -t tracefs none /sys/kernel/tracing 2>/dev/null"
WITH_TRACEFS = ["unshare", "-m", "sh", "-c", f'{MOUNT}; exec "$@"', "sh"]


def prec(*arguments, before=(), **how):
    return run(*before, PREC, *arguments, **how)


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
