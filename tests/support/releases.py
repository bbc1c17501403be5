"""Builds of one program that only their names, or their names and layout, tell apart."""
import os
import pathlib
import shutil

import pytest

from .commands import functions, run
from .toolchain import build

# Without optimization every function keeps its frame, and the names do not change the code.
COMPILE = "gcc -g -O0 release.c"
HOT_STACK = ["ran_inner", "ran_middle", "ran_outer", "main"]


def that_ran(flags=""):
    return build(f"{COMPILE} -DRELEASE=ran {flags}")


def renamed(flags=""):
    """The same code at the same addresses."""
    return build(f"{COMPILE} -DRELEASE=new {flags}")


def shifted():
    """Its code has as many pages, but lies elsewhere in them."""
    return renamed("-DPADDING=44")


def grown():
    """Its code has more pages."""
    return renamed("-DPADDING=0x20000")


def install(program, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return pathlib.Path(shutil.copy(program, path))


def recycle_inode(old, program, path):
    """Deletes `old`, and installs the program in a new file that has the same inode number."""
    number = old.stat().st_ino
    if run("stat", "--format=%W", old).stdout.strip() == "0":
        pytest.skip("the file system does not tell when a file was created")
    # A new file gets the lowest free number, so the ones below have to be used up.
    old.unlink()
    for attempt in range(2000):
        heir = old.with_name(f"filler-{attempt}")
        heir.touch()
        if heir.stat().st_ino == number:
            install(program, heir)
            path.parent.mkdir(exist_ok=True)
            return heir.rename(path)
    pytest.skip("the file system did not give the inode number to another of this test's files")


def names_in(conversion, module="app"):
    """The names of the module's frames, with None for an unnamed one."""
    names = {frame.get("function") for sample in conversion.samples for frame in sample["frames"]
             if os.path.basename(frame.get("module", "")) == module}
    assert names, f"no frame is in {module}"
    return names


def assert_named(conversion, module="app", has_stacks=True):
    assert [name for name in names_in(conversion, module) if name and name[:4] == "new_"] == []
    hot = HOT_STACK if has_stacks else HOT_STACK[:1]
    stacks = [functions(sample)[:len(hot)] for sample in conversion.samples]
    assert stacks.count(hot) > len(stacks) / 2


def assert_unnamed(conversion, module="app"):
    assert names_in(conversion, module) == {None}


def require_perfs_clock():
    """A copied recording is dated by perf's clock, which pconv does not ask for under a filter."""
    if "Seccomp:\t0" not in pathlib.Path("/proc/self/status").read_text():
        pytest.skip("the kernel filters this process's system calls")
