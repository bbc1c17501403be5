"""Makes real recordings of a command, and reads them with perf script."""
import functools
import mmap
import os
import pathlib
import re
import resource
import subprocess
import tempfile
from collections import namedtuple

import pytest

from .commands import run

PERIOD = 500000

ScriptSample = namedtuple("ScriptSample", "comm pid tid time period frames")
ScriptFrame = namedtuple("ScriptFrame", "function offset module")

# Recent kernels refuse all call chains to an ordinary user, unless their own part is left out.
SETTING = pathlib.Path("/proc/sys/kernel/perf_event_paranoid")
IS_CONFINED = os.getuid() and SETTING.exists() and int(SETTING.read_text()) > 1
AS_ALLOWED = ["--user-callchains"] if IS_CONFINED else []
RECORD = ["perf", "record", "--no-buildid-cache", "--no-bpf-event", *AS_ALLOWED]
FORBIDDEN = re.compile("perf_event_paranoid|permission|not permitted|not implemented", re.I)


def large_buffer():
    """The option for 4 MB on each processor, or for what an ordinary user may lock."""
    limit, pages = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0], 1024
    while os.getuid() and 0 <= limit < (pages + 1) * mmap.PAGESIZE * os.cpu_count() and pages > 128:
        pages //= 2
    return f"--mmap-pages={pages}"


@functools.cache
def _refusal(event):
    """Why the kernel forbids sampling this event, if it does. Other failures are failures."""
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([*RECORD, "-g", "-e", event, "-o", f"{folder}/perf.data", "true"],
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode and FORBIDDEN.search(done.stderr):
        return " ".join(done.stderr.split())[:120]
    return None


def require(kernel):
    refusal = _refusal("cpu-clock:k" if kernel else "cpu-clock:u")
    if refusal:
        pytest.skip(f"the kernel forbids recording: {refusal}")


def require_strace():
    if subprocess.run(["strace", "true"], capture_output=True).returncode:
        pytest.skip("the kernel forbids ptrace")


def require_option(option):
    """Ubuntu 22.04's perf has neither -z nor --threads. The committed recordings cover both."""
    long_name = {"-z": "--compression-level"}.get(option, option)
    if long_name not in subprocess.getoutput("perf record --list-opts").split():
        pytest.skip(f"this perf has no {option}")


def record(path, command, *options, pipe=False, kernel=False, **how):
    """Samples one command with call chains. Skips the test where that cannot be done."""
    require(kernel)
    for option in {"-z", "--threads"} & set(options):
        require_option(option)
    done = run(*RECORD, "-g", "-e", "cpu-clock" if kernel else "cpu-clock:u", "-c", PERIOD,
               *options, "-o", "-" if pipe else path, "--", *command, text=False, **how)
    if pipe:
        path.write_bytes(done.stdout)
    return path


def perf_script(path):
    """The samples, with frames leaf first, neither demangled nor expanded into inline chains."""
    text = run("perf", "script", "-i", path, "--ns", "--no-inline", "--no-demangle",
               "-F", "comm,pid,tid,time,period,ip,sym,symoff,dso").stdout
    samples = []
    for line in filter(None, text.splitlines()):
        if line.startswith("\t"):
            name, offset, module = re.fullmatch(
                r"\s*\w+ (.*?)(?:\+0x(\w+))? \(([^()]*)\)", line).groups()
            samples[-1].frames.append(ScriptFrame(name, int(offset or "0", 16), module))
        else:
            comm, pid, tid, seconds, nanoseconds, period = re.fullmatch(
                r"\s*(.*?) +(\d+)/(\d+) +(\d+)\.(\d+): +(\d+) *", line).groups()
            samples.append(ScriptSample(comm, int(pid), int(tid), int(seconds + nanoseconds),
                                        int(period), []))
    return samples


def host_kallsyms():
    """Maps this kernel's function names to their addresses. Skips the test if those are hidden."""
    addresses = {}
    if os.access("/proc/kallsyms", os.R_OK):
        with open("/proc/kallsyms") as lines:
            for address, kind, name, *_ in map(str.split, lines):
                if kind in "tTwW" and int(address, 16):
                    addresses.setdefault(name, set()).add(int(address, 16))
    if "_stext" not in addresses:
        pytest.skip("the kernel hides its addresses from this user")
    return addresses
