"""speedscope files and Chrome traces, without a browser."""
import json
import random
from decimal import Decimal

import pytest

from support.browser import ask_node
from support.commands import TESTDATA, convert, pconv
from support.pictures import (HOSTILE, MS, hostile_stacks, load, sample, save, self_weights,
                              speedscope_samples, trace_slices, write)

MAIN, WORKER = dict(pid=7, tid=7, comm="app"), dict(pid=7, tid=8, comm="worker")
THREADS = [
    sample("main;late", time=104 * MS, **MAIN),
    sample("main;early", time=101 * MS, **MAIN),
    sample("main;early", time=102 * MS, **MAIN),
    sample("run;job", 5 * MS, time=103 * MS, **WORKER),
    sample("main", time=103 * MS, **MAIN),
    sample("run;job", 5 * MS, time=200 * MS, **WORKER),
]


def slices_of(folder, content, *options):
    (slices,) = trace_slices(write(folder, content, "out.json", *options)).values()
    return slices


def test_speedscope_has_threads_in_time_order_and_the_busiest_first(tmp_path):
    document = load(write(tmp_path, THREADS, "out.speedscope.json"))
    assert [(p["name"], p["unit"], p["startValue"], p["endValue"], speedscope_samples(document, p))
            for p in document["profiles"]] == [
        ("worker (tid 8)", "nanoseconds", 0, 10 * MS, [("run;job", 10 * MS)]),
        ("app (tid 7)", "nanoseconds", 0, 4 * MS,
         [("main;early", 2 * MS), ("main", MS), ("main;late", MS)])]


def test_speedscope_has_a_frame_for_each_function(tmp_path):
    samples = [sample([{"function": "f", "file": file, "line": line}])
               for file, line in [("/a.c", 3), ("/a.c", 4), ("/b.c", 9)]]
    assert load(write(tmp_path, samples, "out.speedscope"))["shared"]["frames"] == [
        {"name": "f", "file": "/a.c", "line": 3}, {"name": "f", "file": "/b.c", "line": 9}]
    frames = load(write(tmp_path, samples, "out.speedscope", "--lines"))["shared"]["frames"]
    assert [frame["line"] for frame in frames] == [3, 4, 9]


@pytest.mark.parametrize("content, options, unit, total", [
    ("a 1.25\nb 0.5\n", ["--unit", "seconds"], "seconds", Decimal("1.75")),
    ("a 4096\n", ["--unit", "bytes"], "bytes", 4096),
    ("a 3\n", [], "none", 3),
    ([sample("a", count=2)], ["--weight", "samples"], "none", 2)])
def test_speedscope_has_true_units(tmp_path, content, options, unit, total):
    (profile,) = load(write(tmp_path, content, "out.speedscope", *options))["profiles"]
    assert (profile["unit"], profile["endValue"], sum(profile["weights"])) == (unit, total, total)


@pytest.mark.parametrize("content, options", [
    (THREADS, ["--title", "a \"title\""]), (THREADS, ["--focus", "nothing"]),
    (hostile_stacks(), []), ((TESTDATA / "demo.data").read_bytes(), ["--debug-dir", TESTDATA])],
    ids=["threads", "empty", "hostile", "recording"])
def test_speedscopes_schema_holds(tmp_path, content, options):
    path = write(tmp_path, content, "out.speedscope", *options)
    assert ask_node("schema.js", path) == [] and load(path)["profiles"]


def test_the_schema_check_can_fail(tmp_path):
    path = write(tmp_path, THREADS, "out.speedscope")
    path.write_text(path.read_text().replace("nanoseconds", "cycles"))
    assert ask_node("schema.js", path)


def test_hostile_names_stay_text(tmp_path):
    frames = load(write(tmp_path, hostile_stacks(), "out.speedscope"))["shared"]["frames"]
    assert {frame["name"] for frame in frames} == {"main", *HOSTILE.values()}
    assert {piece.stack for piece in slices_of(tmp_path, hostile_stacks())} == {
        "main", *(f"main;{name}" for name in HOSTILE.values())}


@pytest.mark.parametrize("output", ["out.speedscope", "out.json"])
def test_negative_weights_are_refused(tmp_path, output):
    done = pconv(save(tmp_path, [sample("a"), sample("b", -5)]), "-o", tmp_path / output, status=1)
    assert "negative" in done.stderr and not (tmp_path / output).exists()


def test_a_sample_covers_the_time_before_it(tmp_path):
    assert trace_slices(write(tmp_path, THREADS, "out.json")) == {
        (7, 7): [("main", 100 * MS, 104 * MS), ("main;early", 100 * MS, 102 * MS),
                 ("main;late", 103 * MS, 104 * MS)],
        (7, 8): [("run", 98 * MS, 103 * MS), ("run;job", 98 * MS, 103 * MS),
                 ("run", 195 * MS, 200 * MS), ("run;job", 195 * MS, 200 * MS)]}


@pytest.mark.parametrize("event", [{}, {"event": "cycles", "unit": "count", "weight": 12345}],
                         ids=["time", "cycles"])
def test_idle_time_stays_empty_and_jitter_does_not(tmp_path, event):
    jitter = random.Random(1).randrange
    samples = [{**sample("spin", time=(1000 + 520 * burst + step) * MS + jitter(50000)), **event}
               for burst in range(3) for step in range(1, 21)]
    assert [(round(piece.start / MS), round(piece.end / MS))
            for piece in slices_of(tmp_path, samples)] == [(1000, 1020), (1520, 1540), (2040, 2060)]


@pytest.mark.parametrize("time", [0, 5000 * MS])
def test_deep_stacks_at_one_moment_nest_and_keep_their_weight(tmp_path, time):
    stacks = {";".join(f"f{level}" for level in range(depth)): depth for depth in (300, 1, 299, 40)}
    slices = slices_of(tmp_path, [sample(*pair, time=time) for pair in stacks.items()])
    assert self_weights((piece.stack, piece.end - piece.start) for piece in slices) == stacks


def test_input_without_times_is_laid_out_by_weight(tmp_path):
    slices = slices_of(tmp_path, "m;b 30\nm;a 10\n", "--unit", "microseconds")
    assert [(piece.stack, piece.start - slices[0].start, piece.end - piece.start)
            for piece in slices] == [("m", 0, 40000), ("m;b", 0, 30000), ("m;a", 30000, 10000)]


def test_threads_without_ids_do_not_fall_on_those_that_have_them(tmp_path):
    samples = [sample("a", 3 * MS, comm="nameless"), sample("b", 2 * MS, pid=1, tid=1),
               sample("c", MS, pid=1, comm="x"), sample("d", MS // 2, pid=1, tid=3),
               sample("e", MS // 4, pid=1)]
    threads = trace_slices(write(tmp_path, samples, "out.json"))
    assert sorted([piece.stack for piece in slices] for slices in threads.values()) == [
        ["a"], ["b"], ["c"], ["d"], ["e"]]


def test_devtools_finds_the_threads_and_their_calls(tmp_path):
    found = ask_node("devtools.js", write(tmp_path, THREADS, "out.json"))
    assert (found["bounds"]["min"], found["bounds"]["max"]) == (98000, 200000)
    assert sorted(found["threads"], key=lambda thread: thread["tid"]) == [
        {"pid": 7, "tid": 7, "name": "app", "process": "app", "roots": [
            ["main", 100000, 4000, [["early", 100000, 2000, []], ["late", 103000, 1000, []]]]]},
        {"pid": 7, "tid": 8, "name": "worker", "process": "app", "roots": [
            ["run", start, 5000, [["job", start, 5000, []]]] for start in (98000, 195000)]}]


def test_devtools_nests_a_recording_as_perf_does(tmp_path):
    """Its times have fractions of a microsecond, which DevTools adds up in floating point."""
    pconv(TESTDATA / "demo.data", "--debug-dir", TESTDATA, "--no-inline", "-o", tmp_path / "t.json")
    (thread,) = ask_node("devtools.js", tmp_path / "t.json")["threads"]

    def totals(nodes, above=""):
        for name, _, duration, children in nodes:
            yield above + name, round(duration * 1000)
            yield from totals(children, f"{above}{name};")
    lines = (TESTDATA / "demo.stacks").read_text().splitlines()
    assert self_weights(totals(thread["roots"])) == {
        stack: int(count) * 250000 for stack, count in map(str.split, lines)}


@pytest.mark.parametrize("start", [5000000000123, 1700000000123456789], ids=["uptime", "epoch"])
def test_ends_meet_starts_in_floating_point_and_times_come_back(tmp_path, start):
    samples = [sample(f"m;f{n % 3}", 1001001, time=start + 1001001 * n) for n in range(300)]
    path = write(tmp_path, samples, "out.json")
    slices = [event for event in json.loads(path.read_text())["traceEvents"]
              if event["name"].startswith("f")]
    assert [piece["ts"] + piece["dur"] for piece in slices[:-1]] == [
        piece["ts"] for piece in slices[1:]]
    assert [(back["time"], back["weight"]) for back in convert(path).samples] == [
        (item["time"], item["weight"]) for item in samples]
