"""Which line is hot, why a thread waits, and what got slower, on real recordings."""
import collections
import json
import subprocess

import pytest

from support import toolchain
from support.commands import convert, functions, pconv, run
from support.recording import RECORD, record

SOURCE = toolchain.PROGRAMS / "questions.cc"
SWITCHES = ["-e", "context-switches/period=1/", "--switch-events"]


@pytest.fixture
def program():
    return toolchain.build("g++ -O1 -g -pthread questions.cc")


def unwound(path, command, *options, **how):
    return record(path, command, "--call-graph", "dwarf,2048", *options, **how)


def rows(*arguments):
    return json.loads(pconv(*arguments, "-t", "top-json").stdout)["rows"]


def test_the_hot_line_under_inlined_library_code(tmp_path, program):
    recording = unwound(tmp_path / "perf.data", [program, "line"])
    (line,) = [number for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
               if "the hot line" in text]
    assert rows(recording, "--lines")[0]["file"] != str(SOURCE)
    hottest = rows(recording, "--lines", "--show", "questions.cc")[0]
    assert (hottest["name"], hottest["file"], hottest["line"]) == ("add_up", str(SOURCE), line)
    assert hottest["self_percent"] > 90

    listing = pconv(recording, "-t", "source", "--show", "questions.cc", "--limit", 1).stdout
    (marked,) = [text for text in listing.splitlines() if "the hot line" in text]
    assert marked.split()[1] == "ms" and marked.split()[4] == str(line)
    (tmp_path / "questions.cc").write_text("moved\n" * 100)
    for place in tmp_path, f"{SOURCE.parent}={tmp_path}":
        assert f"{line}  moved" in pconv(recording, "-t", "source", "--show", "questions.cc",
                                         "--source-path", place).stdout


def waiters_time(done, event="off-cpu"):
    """Nanoseconds by state, and by the innermost of the program's functions."""
    times = collections.Counter()
    for sample in done.samples:
        if sample["event"] == event and sample.get("comm") == "waiter":
            own = [f for f in functions(sample) if f in ("spin", "wait_for_lock")]
            times[sample["labels"]["state"], (own or functions(sample))[0]] += sample["weight"]
    return times


def test_a_wait_is_charged_to_the_function_that_blocked(tmp_path, program):
    recording = unwound(tmp_path / "perf.data", [program, "wait"], *SWITCHES, kernel=True)
    done = convert(recording, "--off-cpu")
    times = waiters_time(done)
    assert 0.3e9 < times["blocked", "wait_for_lock"] < 2e9
    assert times["blocked", "spin"] == 0
    longest = max((s for s in done.samples if s["comm"] == "waiter"), key=lambda s: s["weight"])
    assert longest["frames"][0].get("function", "futex").count("futex")
    assert pconv(recording, "--off-cpu").stdout.startswith("off-cpu: ")

    wall = waiters_time(convert(recording, "--wall"), "wall")
    assert wall["running", "spin"] > 0 and +(wall - times) == collections.Counter(
        {key: time for key, time in wall.items() if key[0] == "running"})
    trace = json.loads(pconv(recording, "--wall", "-t", "chrome").stdout)["traceEvents"]
    assert max(e["dur"] for e in trace if e["name"] == "wait_for_lock") > 0.3e6


def test_without_a_sample_of_the_switch_no_stack_is_borrowed(tmp_path, program):
    recording = unwound(tmp_path / "perf.data", [program, "wait"], "--switch-events")
    done = convert(recording, "--off-cpu")
    assert {function for _, function in waiters_time(done)} == {"[off-cpu, stack unknown]"}
    assert sum(waiters_time(done).values()) > 0.3e9
    assert "context-switches/period=1/" in done.stderr


@pytest.mark.parametrize("output", ["perf.data", "- >perf.data"])
def test_tracepoints_say_who_woke_a_thread(tmp_path, program, output):
    def with_tracefs(command):
        return ["unshare", "-m", "sh", "-c",
                f"mount -t tracefs none /sys/kernel/tracing; {command}"]
    if subprocess.run(with_tracefs("test -r /sys/kernel/tracing/events/sched/sched_switch/id"),
                      capture_output=True).returncode:
        pytest.skip("the kernel does not let this user read tracefs")
    run(*with_tracefs(f"{' '.join(RECORD)} --call-graph dwarf,2048 -e sched:sched_switch "
                      f"-e sched:sched_waking --switch-events -o {output} {program} wait"),
        cwd=tmp_path)
    recording = tmp_path / "perf.data"
    wakings = convert(recording, "--event", "sched_waking", "--where", "comm=waiter").samples
    assert "program" in {sample["comm"] for sample in wakings}
    done = convert(recording, "--off-cpu", "--where", "waker=program")
    assert waiters_time(done)["blocked", "wait_for_lock"] > 0.3e9
    assert {s["labels"]["waker_tid"] for s in done.samples} == {done.samples[0]["pid"]}


def test_one_function_got_slower_while_the_total_fell(tmp_path, program):
    def runs(side, parse, render):
        return [unwound(tmp_path / f"{side}{n}.data", [program, "work", parse, render])
                for n in range(3)]
    arguments = runs("new", 130, 20)
    for base in runs("base", 100, 100):
        arguments += ["--diff", base]
    changes = {row["name"]: row for row in rows(*arguments)}
    assert changes["parse"]["total_change"] > 0 > changes["main"]["total_change"]
    assert -90 < changes["render"]["total_change_percent"] < -60
    assert changes["render"]["total_stands_out"]
    pconv(*arguments, "--fail-if", "total>0%", "--fail-if", "function:render>0%")
