"""Event names, against what perf asks the kernel for, and counts, against perf stat."""
import os
import platform
import re
import shutil
import subprocess
import tempfile

import pytest

from support import recording
from support.commands import run
from support.events import PREC, WITH_TRACEFS, counts, has_pmu, prec, program, require_tracefs

COMPARED = "type config config1 config2 exclude_user exclude_kernel exclude_hv precise_ip".split()


def our_attrs(event, **how):
    found = []
    for line in prec("--list", "-e", event, **how).stdout.splitlines():
        words = [word.partition("=") for word in line.split()[1:]]
        found.append({key: int(value or "1", 0) for key, _, value in words if key[0] != "("})
    return found


def perfs_attr(event, before=()):
    """The first that it tries, whether or not the kernel takes it."""
    text = subprocess.run([*before, "perf", "stat", "-vv", "-e", event, "true"],
                          capture_output=True, text=True).stderr
    if "perf_event_attr:" not in text:
        pytest.skip(f"this perf does not get as far as opening {event}")
    block = text.split("perf_event_attr:")[1].split("---")[0]
    return {key: int(value, 0) for key, value in re.findall(r"(\w+) +(0x\w+|\d+)", block)}


def compared(attr):
    return {key: attr.get(key, 0) for key in COMPARED}


ACCESSES = "loads load-misses stores store-misses prefetches prefetch-misses".split()
NAMES = """cycles cpu-cycles instructions cache-references cache-misses branches branch-instructions
    branch-misses bus-cycles stalled-cycles-frontend idle-cycles-backend ref-cycles cpu-clock
    task-clock faults page-faults cs migrations minor-faults major-faults alignment-faults
    emulation-faults r1a8 rc0:u cycles:k cycles:uk instructions:ppu cycles:h l1d-loads
    L1-icache-loads L1-icache-load-misses L1-icache-prefetches iTLB-loads iTLB-load-misses
    branch-loads branch-load-misses""".split() + [
    f"{cache}-{access}" for cache in ("L1-dcache", "LLC", "dTLB", "node") for access in ACCESSES]


@pytest.mark.parametrize("name", NAMES)
def test_names_ask_for_what_perf_asks_for(name):
    if len(our_attrs(name)) > 1:
        pytest.skip("the processor is hybrid")
    assert compared(our_attrs(name)[0]) == compared(perfs_attr(name))


def test_a_pmus_event_and_a_tracepoint_are_perfs():
    require_tracefs()
    has_tsc = os.path.exists("/sys/bus/event_source/devices/msr/events/tsc")
    for name in ["sched:sched_switch", "sched:sched_switch:k", *["msr/tsc/", "tsc"] * has_tsc]:
        assert compared(our_attrs(name, before=WITH_TRACEFS)[0]) == compared(
            perfs_attr(name, WITH_TRACEFS))
    listed = prec("--list", "-e", "sched:sched_wak*", before=WITH_TRACEFS).stdout
    assert "sched:sched_waking " in listed and "sched:sched_wakeup " in listed
    assert "sched:sched_switch\n" in prec("--list", before=WITH_TRACEFS).stdout


@pytest.fixture
def hybrid(tmp_path):
    files = {"cpu_core/type": 4, "cpu_atom/type": 10, "cpu_core/format/event": "config:0-7,32-35",
             "cpu_core/format/umask": "config:8-15", "cpu_core/format/edge": "config:18",
             "cpu_core/format/ldlat": "config1:0-15",
             "cpu_core/events/mem-loads": "event=0xcd,umask=0x1,ldlat=3"}
    for name, content in files.items():
        path = tmp_path / "bus/event_source/devices" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{content}\n")
    return {**os.environ, "SYSFS_PATH": str(tmp_path)}


@pytest.mark.parametrize("name, expected", [
    ("cpu_core/event=0x1c2,umask=2,edge/", [(4, 1 << 32 | 1 << 18 | 0x2c2, 0)]),
    ("cpu_core/mem-loads,ldlat=30/", [(4, 0x1cd, 30)]), ("mem-loads", [(4, 0x1cd, 3)]),
    ("cpu_atom/instructions/u", [(0, 10 << 32 | 1, 0)]), ("r3c", [(10, 0x3c, 0), (4, 0x3c, 0)]),
    ("{LLC-loads,cs}", [(3, 10 << 32 | 2, 0), (1, 3, 0), (3, 4 << 32 | 2, 0)])])
def test_pmus_as_sysfs_describes_them(hybrid, name, expected):
    assert [(attr["type"], attr["config"], attr.get("config1", 0))
            for attr in our_attrs(name, env=hybrid)] == expected


def test_periods_and_groups():
    first, second, third = our_attrs("{cs/period=5/,faults}:u,cpu-clock/freq=0x10/")
    assert (first["sample_period"], third["sample_freq"]) == (5, 16)
    assert [attr.get("exclude_kernel") for attr in (first, second, third)] == [1, 1, None]


@pytest.mark.parametrize("name, message", [
    ("cyles", "no event 'cyles'"), ("cycles:x", "modifiers"), ("cycles:pppp", "up to three"),
    ("{cs,faults", "{a,b}"), ("cs/period=5", "closing /"), ("cs/period=x/", "takes a number"),
    ("cs,", "no event ''"), ("gpu/a/", "PMU 'gpu'"), ("cpu_core/umask=256/", "cannot hold"),
    ("cpu_core/colour=1/", "term 'colour'"), ("no:such", "tracepoint")])
def test_wrong_names(hybrid, name, message):
    assert message in prec("--list", "-e", name, env=hybrid, status=125).stderr


def test_the_list_holds_what_can_be_opened():
    recording.require(kernel=False)
    listed = [name for name in prec("--list").stdout.split() if not re.fullmatch(r".+:\w\w+", name)]
    assert "page-faults" in {name.split(":")[0] for name in listed}
    assert list(counts("-e", ",".join(listed), "true")) == listed
    if not has_pmu():
        assert "cycles" not in listed
        assert "no PMU" in prec("--count", "-e", "cycles", "true", status=125).stderr
        assert "instructions" in prec("--count", "true").stderr


def perf_stat(events, *command, before=()):
    text = run(*before, "perf", "stat", "-x,", "-e", events, *command).stderr
    return {row[2]: float(row[0]) for row in (line.split(",") for line in text.splitlines())}


def test_counts_agree_with_perf_stat():
    recording.require(kernel=True)
    events = "page-faults,context-switches,task-clock"
    ours = {name: row["value"] for name, row in counts("-e", events, program()).items()}
    theirs = perf_stat(events, program())
    assert 5000 < ours["page-faults"] == pytest.approx(theirs["page-faults"], abs=15)
    assert ours["task-clock"] / 1e6 == pytest.approx(theirs["task-clock"], rel=0.3)
    # Preemption differs between runs, so here perf counts the same run, and prec with it.
    outer = run("perf", "stat", "-x,", "-e", "cs", PREC, "--count", "-e", "cs", program())
    assert 100 <= int(outer.stdout.split()[0].replace(",", "")) <= int(
        re.search(r"(?m)^(\d+),,cs,", outer.stderr)[1])


def test_a_tracepoints_count_agrees_with_perf_stat():
    require_tracefs()
    name = "raw_syscalls:sys_enter"
    command = "dd", "if=/dev/zero", "of=/dev/null", "count=500", "status=none"
    ours = counts("-e", name, *command, before=WITH_TRACEFS)[name]["value"]
    # A program's start takes a call more in some runs.
    assert 1000 < ours == pytest.approx(perf_stat(name, *command, before=WITH_TRACEFS)[name], abs=3)


def test_children_count_and_a_group_shares_its_times(tmp_path):
    recording.require(kernel=False)
    faults, clock = counts("-e", "{faults,task-clock}:u", "sh", "-c", '"$0" & "$0"; wait',
                           program()).values()
    assert 10000 < faults["value"] == faults["scaled"] < 11000
    assert faults["time_running"] == clock["time_running"] == clock["time_enabled"] > 0.6e9
    prec("--count", "-e", "faults:u", "-o", tmp_path / "counts", program())
    assert re.fullmatch(r" +5,\d\d\d +faults:u\n", (tmp_path / "counts").read_text())


def test_a_seccomp_filter_is_named():
    for mode in ["--count", "true"], ["true"], ["--list"]:
        assert "seccomp" in prec(*mode, before=[program(), "confine"], status=125).stderr


@pytest.mark.skipif(os.getuid() or open("/proc/sys/kernel/perf_event_paranoid").read() != "2\n",
                    reason="it takes root to become nobody, and a perf_event_paranoid of 2")
def test_a_user_without_privileges_gets_user_space():
    recording.require(kernel=True)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        ours, subject = shutil.copy(PREC, folder), shutil.copy(program(), folder)

        def as_nobody(*arguments, **how):
            return run(ours, *arguments, user=65534, cwd=folder, **how)
        done = as_nobody("--count", "-e", "faults", subject)
        assert done.stdout.endswith(" faults:u\n") and "paranoid is 2" in done.stderr
        assert "paranoid=1" in as_nobody("-e", "faults:k", subject, status=125).stderr
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
            assert "another user" in as_nobody("-p", other.pid, status=125).stderr
        if platform.machine() in ("x86_64", "aarch64"):
            as_nobody("--call-graph", "dwarf", "-o", "out.folded", subject)
            assert ";main;burn " in open(f"{folder}/out.folded").read()
