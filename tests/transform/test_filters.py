"""Selecting samples and frames, the top table, and waits, on recordings that are made up."""
import json

import pytest

from support import scenes
from support.commands import convert, functions, pconv
from support.perfevent import Event
from support.scenes import APP, CPU_CLOCK, WORKLOAD_COLLAPSED, column, kernel_stack

SWITCH, SWITCH_OUT, PREEMPTED = 14, 1 << 13, 1 << 14
SWITCHES = Event("context-switches", config=3, period=1)


@pytest.fixture
def workload(tmp_path):
    return scenes.save(scenes.workload(), tmp_path)


def collapsed(*arguments):
    return pconv(*arguments, "-t", "collapsed").stdout.splitlines()


@pytest.mark.parametrize("words, lines", [
    ("--pid 7", [0, 1, 2, 3]), ("--tid 8", [2, 3]), ("--tid 1,5-7", [0, 1]),
    ("--comm worker", [2, 3]), ("--where comm=app --where comm=worker --where tid=7", [0, 1]),
    ("--focus sys_w", [2, 3]), ("--ignore ^copy$", [0, 2]), ("--focus (?i)LIBC", [1, 2, 3]),
    ("--focus copy --ignore read", [3]), ("--cpu 0", [0, 1, 2, 3]),
])
def test_selecting(workload, words, lines):
    assert collapsed(*workload, *words.split()) == [WORKLOAD_COLLAPSED.splitlines()[n]
                                                    for n in lines]


def test_time_counts_from_the_first_sample(workload):
    assert column(convert(*workload, "--time", "0.000001,0.000003").samples, "weight") == [
        200, 250, 300]
    assert column(convert(*workload, "--time", "0.000004,").samples, "weight") == [50, 100]


def test_hiding_charges_the_nearest_frame_that_is_left(workload):
    assert collapsed(*workload, "--hide", "copy|libc|entry") == [
        "app;[app] 100", "app;[app];sys_read 550", "worker;sys_write 350"]
    done = convert(*workload, "--show", "sys_")
    assert set(map(tuple, map(functions, done.samples))) == {("sys_read",), ("sys_write",)}
    assert (done.report["samples"]["read"], done.report["samples"]["kept"]) == (6, 5)


@pytest.mark.parametrize("words, told", [
    ("--pid 9", "pids: 7"), ("--comm x", "app, worker"), ("--time 5,6", "0 to 0.000 s"),
    ("--where a=b", "labels: none"), ("--focus nothing", "copy, sys_write"),
    ("--cpu 3", "up to 0")])
def test_a_filter_that_leaves_nothing_says_what_there_was(workload, words, told):
    assert told in pconv(*workload, *words.split()).stderr
    pconv(*workload, *words.split(), "--strict", status=1)


@pytest.mark.parametrize("words", ["--pid x", "--time 2,1", "--time 1", "--focus (", "--where a",
                                   "--fail-if total", "--fail-if samples<5%", "--by nothing"])
def test_wrong_values(workload, words):
    assert words.split()[1] in pconv(*workload, *words.split(), status=2).stderr


@pytest.mark.parametrize("words, expected", [
    ("--limit 2", [("copy", 600, 600, 4), ("sys_write", 300, 350, 1)]),
    ("--sort total --limit 2", [("[libc.so]", 0, 900, 0), ("entry", 0, 900, 0)]),
    ("--by module", [("[kernel.kallsyms]", 900, 900, 5), ("app", 100, 650, 1),
                     ("libc.so", 0, 900, 0)]),
    ("--by thread --sort name", [("app (tid 7)", 650, 650, 4), ("worker (tid 8)", 350, 350, 2)]),
])
def test_top(workload, words, expected):
    table = json.loads(pconv(*workload, "-t", "top-json", *words.split()).stdout)
    assert column(table["rows"], "name", "self", "total", "self_samples") == expected
    assert [row["self_percent"] for row in table["rows"]] == [row[1] / 10 for row in expected]
    lines = pconv(*workload, *words.split()).stdout.splitlines()[2:]
    assert all(row[0] in line and f"{row[1] / 10:.2f}%" in line
               for row, line in zip(expected, lines))


def test_top_by_file_and_line(tmp_path):
    path = tmp_path / "py.folded"
    path.write_text("f (a.py:1);g (b.py:5) 3\nf (a.py:2);g (b.py:6) 4\nf (a.py:2) 2\n")

    def rows(by):
        return json.loads(pconv(path, "-t", "top-json", "--by", by).stdout)["rows"]
    assert column(rows("file"), "name", "self", "total") == [("b.py", 7, 7), ("a.py", 2, 9)]
    assert column(rows("line"), "name", "line", "self", "total") == [
        ("g", 6, 4, 4), ("g", 5, 3, 3), ("f", 2, 2, 6), ("f", 1, 0, 3)]


def switching():
    """Waits of 500 and 70 ns with stacks, and of 9000 ns after a CPU sample but no other."""
    data = scenes.app(CPU_CLOCK, SWITCHES)

    def wait(start, end, misc=0):
        data.kernel_record(SWITCH, b"", 7, SWITCH_OUT | misc, time=data.now + start)
        data.kernel_record(SWITCH, b"", 7, time=data.now + end)
    data.sample(7, [APP + 1], kernel_stack("sys_read"), event=1, time=data.now + 90)
    wait(100, 600)
    data.sample(7, [APP + 2], kernel_stack("copy"), event=1, time=data.now + 690)
    wait(700, 770, PREEMPTED)
    data.sample(7, [APP + 3], period=200, time=data.now + 990)
    wait(1000, 10000)
    return data


def test_waits_take_their_length_from_switches_and_their_stack_from_their_own_sample(tmp_path):
    arguments = scenes.save(switching(), tmp_path)
    waits = convert(*arguments, "--off-cpu", "--event", "off-cpu").samples
    assert [(s["weight"], s["labels"]["state"], functions(s)[0]) for s in waits] == [
        (500, "blocked", "sys_read"), (70, "preempted", "copy"),
        (9000, "blocked", "[off-cpu, stack unknown]")]
    assert collapsed(*arguments, "--wall") == [
        "app;[app] 200", "app;[app];copy 70", "app;[app];sys_read 500",
        "app;[off-cpu, stack unknown] 9000"]


def test_perfs_own_off_cpu_event(tmp_path):
    data = scenes.app(CPU_CLOCK, Event("offcpu-time", config=10, period=1))
    data.sample(7, [APP + 3], period=200)
    data.sample(7, [APP + 1], event=1, period=7000, time=2**64 - 2**32)
    arguments = scenes.save(data, tmp_path)
    assert collapsed(*arguments, "--off-cpu") == ["app;[app] 7000"]
    assert collapsed(*arguments, "--wall") == ["app;[app] 7200"]


def test_a_recording_without_switches_gets_the_command(workload):
    assert "--switch-events" in pconv(*workload, "--off-cpu", status=1).stderr


@pytest.mark.parametrize("window, expected", [("0.1,0.2", 10**8), (",0.25", 15 * 10**7),
                                              ("0.45,", 5 * 10**7)])
def test_a_wait_counts_for_its_part_in_the_window(window, expected):
    text = "".join(json.dumps({"event": "off-cpu", "unit": "nanoseconds", "count": 1, "time": end,
                               "weight": length, "frames": [{"function": "wait"}]}) + "\n"
                   for end, length in [(10**9, 1), (15 * 10**8, 4 * 10**8)])
    assert pconv("-", "--time", window, "-t", "collapsed", input=text).stdout == (
        f"wait {expected}\n")
