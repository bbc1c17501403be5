"""Whose perf map or jitdump a file is. No process may get the names of another."""
import os
import shutil
import subprocess
import time

import pytest

from support.commands import convert, functions
from support.jitdump import JitDump
from support.perfdata import PerfData
from support.perfevent import Event
from support.recording import record
from support.toolchain import PROGRAMS

PID = 4000001
CODE = 0x7f1200000000
SECOND = 10**9
START, WALL_START = 500 * SECOND, 1_700_000_000 * SECOND

# Where the kernel puts the loader.
RANDOM, FIXED, AARCH64 = 0x7f3a5c21d000, 0x7ffff7fcb000, 0xffff9c21d000


def add_process(data, pid=PID, loader=RANDOM, program="/no/such/vm", attached=False, dump=None):
    data.comm(pid, "vm", exec=not attached, time=0 if attached else START)
    mappings = [(0x400000, program), (loader, "/no/such/ld.so"), (loader - 0x10000, "[vdso]"),
                (CODE, "//anon"), *([(0x500000, dump)] if dump else [])]
    for start, path in mappings:
        data.mmap(pid, start, 0x10000, path, time=0 if attached else START + 1)
    data.sample(pid, [CODE], time=START + SECOND)
    return data


def recording(**how):
    data = PerfData(Event(flags=("use_clockid",)))
    data.clock_data(WALL_START, START)
    return add_process(data, **how)


def write_map(folder, pid, name, at=CODE, modified=None):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"perf-{pid}.map"
    path.write_text(f"{at:x} 10 {name}\n")
    if modified:
        os.utime(path, ns=(modified, modified))
    return path


def names(data, folder, *options):
    done = convert(data.write(folder / "perf.data"), *options)
    return [functions(sample)[0] for sample in done.samples], done.stderr


def test_a_containers_map_is_found_among_any_number(tmp_path):
    for pid in range(100, 400):
        write_map(tmp_path, pid, "another", at=CODE + (pid << 24))
    write_map(tmp_path, 7, "inside")
    assert names(recording(), tmp_path)[0] == ["inside"]


@pytest.mark.parametrize("loader, folder, name", [
    (FIXED, "", None), (FIXED, "root/tmp", None), (0x15555551f000, "root/tmp", None),
    (0xfffff7fbe000, "root/tmp", None), (AARCH64, "", None), (AARCH64, "root/tmp", "f")])
def test_addresses_that_other_runs_have_too_prove_nothing(tmp_path, loader, folder, name):
    path = write_map(tmp_path / folder, 7, "f")
    (tmp_path / "root").mkdir(exist_ok=True)
    data = recording(loader=loader)
    found, warnings = names(data, tmp_path, "--symfs", tmp_path / "root")
    assert found == [name]
    assert (f"--perf-map {PID}:FILE" in warnings and "perf-7.map" in warnings) == (name is None)
    assert names(data, tmp_path, "--perf-map", f"{PID}:{path}")[0] == ["f"]


def test_a_map_that_fits_in_part_is_anothers(tmp_path):
    (tmp_path / "perf-7.map").write_text(f"{CODE:x} 10 f\n{CODE + 0x10000:x} 10 g\n")
    assert names(recording(), tmp_path)[0] == [None]


@pytest.mark.parametrize("attached", [False, True])
def test_a_map_with_another_pid_has_to_be_as_new_as_the_recording(tmp_path, attached):
    data = recording(program="/no/such/node", attached=attached)
    for seconds, name in (-5, None), (1, "f"):
        write_map(tmp_path, 7, "f", modified=WALL_START + seconds * SECOND)
        assert names(data, tmp_path)[0] == [name]


def test_of_two_maps_that_fit_neither_is_used(tmp_path):
    write_map(tmp_path, 7, "f")
    write_map(tmp_path, 8, "g")
    found, warnings = names(recording(), tmp_path)
    assert found == [None] and "2 perf maps" in warnings


@pytest.mark.parametrize("is_given", [False, True])
def test_a_map_that_fits_two_processes_serves_neither(tmp_path, is_given):
    path = write_map(tmp_path, 7, "f")
    data = add_process(recording(), pid=PID + 1)
    found, warnings = names(data, tmp_path, *(["--perf-map", path] if is_given else []))
    assert found == [None, None] and "perf-7.map is not used" in warnings


@pytest.mark.parametrize("child_execs, name", [(False, None), (True, "f")])
def test_a_forked_worker_has_its_parents_addresses(tmp_path, child_execs, name):
    write_map(tmp_path, 7, "f")
    data = recording()
    data.fork(PID, PID + 1, time=START + 5)
    if child_execs:
        data.comm(PID + 1, "sh", exec=True, time=START + 6)
    assert names(data, tmp_path)[0] == [name]


@pytest.mark.parametrize("program, name", [("/no/such/ruby", None), ("/no/such/node", "f")])
def test_a_process_that_was_attached_to_may_be_one_of_many_workers(tmp_path, program, name):
    write_map(tmp_path, 7, "f")
    assert names(recording(program=program, attached=True), tmp_path)[0] == [name]


@pytest.mark.parametrize("how, seconds, name", [
    ({"loader": FIXED}, -5, None), ({"loader": AARCH64}, -5, None), ({"loader": FIXED}, 0, "f"),
    ({"loader": FIXED, "attached": True}, -5, "f"), ({"loader": RANDOM}, -5, "f")])
def test_a_map_that_is_older_than_its_process(tmp_path, how, seconds, name):
    write_map(tmp_path, PID, "f", modified=WALL_START + seconds * SECOND)
    found, warnings = names(recording(**how), tmp_path)
    assert found == [name] and ("older than the process" in warnings) == (name is None)


@pytest.mark.parametrize("pid, loaded, cause", [(PID, START - 1, "older than the process"),
                                                (8, START + 9, "another pid")])
def test_a_jitdump_of_another_process(tmp_path, pid, loaded, cause):
    dump = JitDump(pid=pid)
    dump.load(loaded, CODE, 16, "f")
    path = dump.write(tmp_path).rename(tmp_path / f"jit-{PID}.dump")
    data = recording(loader=FIXED, dump=f"/gone/jit-{PID}.dump")
    found, warnings = names(data, tmp_path)
    assert found == [None] and cause in warnings
    assert names(data, tmp_path, "--jitdump", path)[0] == ["f"]


NODE = ["node", "--perf-basic-prof", "--no-turbo-inlining", PROGRAMS / "spin.js"]


def require(*wrapper):
    if not shutil.which("node"):
        pytest.skip("node is not installed")
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode:
        pytest.skip(f"the kernel forbids {wrapper[0]}")


def has_spin(done):
    return any("spin" in functions(sample) for sample in done.samples)


@pytest.mark.parametrize("wrapper", [[], ["setarch", "-R"]], ids=["random", "fixed"])
def test_a_real_container_that_has_ended(tmp_path, wrapper):
    container = [*wrapper, "unshare", "--mount", "--pid", "--fork"]
    require(*container)
    with open("/proc/sys/kernel/randomize_va_space") as setting:
        is_random = not wrapper and int(setting.read()) and os.uname().machine == "x86_64"
    script = 'exec <"$3"; mount -c --bind . /tmp && exec "$0" "$1" "$2" -'
    path = record(tmp_path / "perf.data", [*container, "sh", "-c", script, *NODE], cwd=tmp_path)
    done = convert(path)
    assert has_spin(done) == bool(is_random)
    assert is_random or "perf-1.map is not used" in done.stderr


@pytest.mark.parametrize("cause", ["older", "newer"])
def test_a_real_map_with_the_time_of_another_run(tmp_path, cause):
    require("setarch", "-R")
    # The clocks may drift apart by 500 ppm of the uptime.
    margin = 5 + time.monotonic() / 1000
    started = time.time()
    path = record(tmp_path / "perf.data", ["setarch", "-R", *NODE], cwd=tmp_path)
    done = convert(path)
    perf_map = f"/tmp/perf-{done.samples[-1]['pid']}.map"
    try:
        assert has_spin(done)
        modified = started - margin if cause == "older" else time.time() + margin
        os.utime(perf_map, (modified, modified))
        done = convert(path)
        assert not has_spin(done) and f"it is {cause} than" in done.stderr
    finally:
        os.remove(perf_map)


def test_one_map_is_found_among_hundreds_of_processes(tmp_path):
    data = recording()
    for pid in range(PID + 1, PID + 400):
        add_process(data, pid, loader=RANDOM + 0x100000 * (pid - PID))
    write_map(tmp_path, PID + 200, "own")
    named = [sample["pid"] for sample in convert(data.write(tmp_path / "perf.data")).samples
             if functions(sample)[:1] == ["own"]]
    assert named == [PID + 200]
