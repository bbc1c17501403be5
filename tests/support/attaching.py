"""Starts programs that work on request, and records them as they run.

Such a program writes a line when it is ready, and another for each line that it has been sent.
"""
import contextlib
import pathlib
import subprocess

import pytest

from .commands import run
from .recording import AS_ALLOWED, PERIOD, require

CONTAINER = ["unshare", "--map-root-user", "--mount", "--pid", "--fork"]


def require_containers():
    if subprocess.run([*CONTAINER, "true"], capture_output=True).returncode:
        pytest.skip("the kernel forbids mount and pid namespaces")


@contextlib.contextmanager
def serving(*command, **how):
    """Yields the pid of the program, which may be in a container. Closing its input ends it."""
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, **how) as child:
        assert child.stdout.readline(), f"{command} did not start"
        inside = pathlib.Path(f"/proc/{child.pid}/task/{child.pid}/children")
        yield int(inside.read_text()) if command[0] == CONTAINER[0] else child.pid


def request(pid):
    """A shell command that has the program work once, and waits for that."""
    return f"echo >/proc/{pid}/fd/0; read answer </proc/{pid}/fd/1"


def perf_record(path, options, script, **how):
    """Records with no options but these, so perf fills its build-id cache unless told not to."""
    require(kernel=False)
    if "-z" in options and "zstd: [ on" not in run("perf", "version", "--build-options").stdout:
        pytest.skip("this perf cannot compress")
    done = run("perf", "record", "--no-bpf-event", *AS_ALLOWED,
               "-e", "cpu-clock:u", "-c", PERIOD, "-o", path,
               *options, "--", "sh", "-ec", script, text=False, **how)
    if done.stdout:
        path.write_bytes(done.stdout)
    return path


def attach(path, pid, *options):
    return perf_record(path, ["-g", "-N", "-p", pid, *options], request(pid))
