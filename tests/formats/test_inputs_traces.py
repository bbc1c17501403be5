"""Chrome traces and V8's profiles, as tools write them and at their most irregular."""
import collections
import json

import pytest

from support.commands import TESTDATA, convert, pconv, run
from support.texts import read, stacks


def event(phase, name, time, tid=8, **more):
    return {"ph": phase, "name": name, "ts": time, "pid": 7, "tid": tid, **more}


def trace(*events):
    return read(json.dumps(events))


def nodes(*names):
    return [{"id": 1, "callFrame": {"functionName": "(root)"},
             "children": list(range(2, len(names) + 2))},
            *({"id": id, "callFrame": {"functionName": name, "url": "a.js", "lineNumber": 0}}
              for id, name in enumerate(names, 2))]


def start(time, id=1, tid=8):
    return event("P", "Profile", time, tid, id=id, args={"data": {"startTime": time}})


def chunk(time, listed, samples, deltas, id=1, tid=99, **more):
    data = {"cpuProfile": {"nodes": listed, "samples": samples}, "timeDeltas": deltas, **more}
    return event("P", "ProfileChunk", time, tid, id=id, args={"data": data})


def test_each_cpuprofile_event_has_its_own_nodes():
    def whole(tid, name, delta):
        profile = {"nodes": nodes(name), "startTime": 0, "samples": [2], "timeDeltas": [delta]}
        return event("I", "CpuProfile", 9, tid, args={"data": {"cpuProfile": profile}})
    conversion = trace(whole(1, "draw", 1), whole(2, "crunch", 2), whole(1, "later", 4))
    assert stacks(conversion, tid=1) == {"draw": 1000, "later": 4000}
    assert stacks(conversion, tid=2) == {"crunch": 2000}


def test_an_id_that_is_used_again():
    conversion = trace(start(10), start(11, tid=9), chunk(20, nodes("a"), [2], [1], tid=8),
                       chunk(21, nodes("b"), [2], [2], tid=9),
                       start(30), chunk(40, nodes("c"), [2], [4]))
    assert stacks(conversion, tid=8) == {"a": 1000, "c": 4000}
    assert stacks(conversion, tid=9) == {"b": 2000}


def test_chunks_out_of_order_and_a_child_that_comes_later():
    root, first, second = nodes("a", "b")
    conversion = trace(chunk(30, [second], [3], [5]), start(10), chunk(20, [root, first], [2], [1]))
    assert [(s["frames"][0]["function"], s["time"], s["tid"]) for s in conversion.samples] == [
        ("a", 11000, 8), ("b", 16000, 8)]


def test_deltas_in_two_places_count_once():
    first = chunk(20, nodes("a", "b"), [2], [1])
    first["args"]["data"]["cpuProfile"]["timeDeltas"] = [1]
    assert stacks(trace(start(10), first, chunk(30, [], [3], [7]))) == {"a": 1000, "b": 7000}


def test_two_profilers_of_one_thread():
    conversion = trace(start(10), start(15, id=2), chunk(90, nodes("a"), [2, 2], [10, 10]),
                       chunk(91, nodes("a"), [2, 2], [10, 10], id=2))
    assert stacks(conversion) == {"a": 25000}
    assert "covers their time: 1" in conversion.stderr


@pytest.mark.parametrize("first, second, expected", [
    ((0, 10.002), (10.001, 5000), {"a": 10001, "b": 5000000}),
    ((0, 11), (10, 5000), {"a": 10000, "b": 5000000}),
    ((0, 10), (4, 6.001), {"a": 4000, "a;b": 6000}),
    ((0, 10), (5, 10), {"a": 5000, "a;b": 5000, "b": 5000}),
], ids=["by a nanosecond", "by a microsecond", "child", "truly"])
def test_slices_that_overlap(first, second, expected):
    conversion = trace(event("X", "a", first[0], dur=first[1]),
                       event("X", "b", second[0], dur=second[1]))
    assert stacks(conversion) == expected
    assert ("outlast" in conversion.stderr) == (len(expected) == 3)


@pytest.mark.parametrize("edges, expected, note", [
    ("Ba0 Eb5 Bb5 Ea9", {"a": 9}, ""),
    ("Ba0 Bb4 Ea4 Eb9", {"a": 4, "b": 5}, ""),
    ("Eb3 Ea9 Bb1 Ba0", {"a": 7, "a;b": 2}, ""),
    ("Ba0 Bb1 Ea5 Ba5 Eb7 Ea9", {"a": 3, "a;b": 6}, ""),
    ("E0 B0 Ba2 E3", {"a": 1}, ""),
    ("Ba0 Ez4", {"a": 4}, ""),
    ("Ez0 Ba1 Ez2 Ea5", {"a": 4}, "passed over: 2"),
    ("Ba0 Bb2 Eb5", {"a": 2, "a;b": 3}, "or the trace: 1"),
])
def test_begins_and_ends(edges, expected, note):
    conversion = trace(*(event(edge[0], edge[1:-1], int(edge[-1])) for edge in edges.split()))
    assert stacks(conversion) == {stack: 1000 * time for stack, time in expected.items()}
    assert note in conversion.stderr and bool(note) == ("warning" in conversion.stderr)


def test_a_slice_without_a_duration_had_not_ended():
    assert stacks(trace(event("X", "a", 0), event("X", "b", 2, dur=3))) == {"a": 2000, "a;b": 3000}


def test_other_events_are_counted():
    conversion = trace(event("X", "a", 0, dur=1), *(event(phase, "x", 1) for phase in "beisCO"))
    assert "2 async, 1 instant, 1 flow, 1 counter, 1 other" in conversion.stderr


@pytest.mark.parametrize("order", [list, reversed])
def test_top_level_samples(order):
    samples = [{"ts": "5", "tid": 8, "sf": 1.0, "weight": "3"}, {"ts": 6, "tid": 8, "sf": "0"},
               {"ts": 7, "tid": 9, "stack": ["main", "idle"], "weight": 2}]
    frames = {"1": {"name": "mix", "parent": 0}, "0": {"name": "main"}}
    parts = [("traceEvents", []), ("samples", samples), ("stackFrames", frames)]
    conversion = read(json.dumps(dict(order(parts))))
    assert stacks(conversion, tid=8) == {"main;mix": 3, "main": 1}
    assert stacks(conversion, tid=9, time=7000) == {"main;idle": 2}


def test_a_sample_without_its_stack_frame():
    text = json.dumps({"traceEvents": [], "samples": [{"ts": 1, "sf": 4}], "stackFrames": {}})
    assert "1 samples have no entry" in pconv("-", "--strict", input=text, status=1).stderr


@pytest.mark.parametrize("times, expected", [
    ({"startTime": 10.5, "samples": [2, 3], "timestamps": [10500002, 10500005]}, (2, 3)),
    ({"startTime": 10, "samples": [2, 3], "timestamps": [10500002, 10500005]}, (3, 3)),
    ({"startTime": 10, "samples": [2, 3], "timestamps": [10500001, 10500002, 10500005]}, (1, 3)),
    ({"startTime": 10, "endTime": 14}, (1000000, 3000000)),
], ids=["timestamps", "whole seconds", "the start is listed", "hits"])
def test_nested_nodes(times, expected):
    mix = {"functionName": "mix", "url": "a.js", "lineNumber": 4, "id": 3, "hitCount": 3}
    main = {"children": [mix], "functionName": "main", "id": 2, "hitCount": 1}
    root = {"functionName": "(root)", "hitCount": 0, "children": [main], "id": 1}
    conversion = read(json.dumps({**times, "head": root}))
    assert stacks(conversion) == {"main": 1000 * expected[0], "main;mix": 1000 * expected[1]}
    assert {s["frames"][0].get("line") for s in conversion.samples} == {None, 4}


def test_hot_lines_of_a_real_profile():
    path = TESTDATA / "dumps/node.cpuprofile"
    ticks = collections.Counter()
    for node in json.loads(path.read_text())["nodes"]:
        if node["callFrame"]["functionName"] == "spin":
            ticks.update({entry["line"]: entry["ticks"] for entry in node["positionTicks"]})
    leaves = (sample["frames"][0] for sample in convert(path, "--lines").samples)
    assert collections.Counter(f["line"] for f in leaves if f["function"] == "spin") == ticks


def test_hot_lines_of_chunks():
    conversion = trace(start(10), chunk(20, nodes("a"), [2], [1]),
                       chunk(30, [], [2, 2], [1, 1], lines=[7, 0]))
    assert [sample["frames"][0]["line"] for sample in conversion.samples] == [1, 7, 1]


def test_a_profile_without_hot_lines_says_so():
    text = json.dumps({"nodes": nodes("a"), "samples": [2], "timeDeltas": [1]})
    assert "first line" in pconv("-", "--lines", input=text).stderr
    assert "first line" not in pconv("-", input=text).stderr


def test_clangs_totals_are_not_added(tmp_path):
    (tmp_path / "a.cc").write_text("#include <map>\nstd::map<int, int> m;")
    run("clang++", "-ftime-trace", "-c", "a.cc", cwd=tmp_path)
    events = json.loads((tmp_path / "a.json").read_text())["traceEvents"]
    (whole,) = [e["dur"] for e in events if e["name"] == "ExecuteCompiler"]
    conversion = convert(tmp_path / "a.json", "--strict")
    assert sum(stacks(conversion).values()) == 1000 * whole
    assert f"{sum(e['name'].startswith('Total ') for e in events)} of clang's" in conversion.stderr


@pytest.mark.parametrize("document", [
    {"meta": {"startTime": 1}, "shared": {"stringArray": []},
     "threads": [{"samples": {"stack": [0]}, "frameTable": {}}]},
    {"meta": {"startTime": 1}, "threads": [{"samples": [{"stack": 0, "frames": []}]}]},
    {"profiles": [{"name": "default", "type": "shell"}]},
    {"startTime": 1, "samples": [1, 2]},
    [{"ph": 7.2, "ts": 1}],
    {"traceEvents": 3},
    {"nodes": [{"id": 1, "children": []}]},
    {"head": {"callFrame": {"functionName": "(root)"}, "selfSize": 0, "children": []}},
])
def test_other_json_is_refused(document):
    assert not pconv("-", input=json.dumps(document), status=1).stdout


@pytest.mark.parametrize("events", ["O0 O1 C0 C1", "O0 O1 C1"])
def test_speedscope_events_that_do_not_pair(events):
    listed = [{"type": word[0], "frame": int(word[1]), "at": at}
              for at, word in enumerate(events.split())]
    text = json.dumps({"shared": {"frames": [{"name": "a"}, {"name": "b"}]},
                       "profiles": [{"type": "evented", "events": listed}]})
    assert "unpaired" in pconv("-", "--strict", input=text, status=1).stderr
