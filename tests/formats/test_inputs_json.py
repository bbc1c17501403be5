"""speedscope, Chrome traces, V8's profiles and JSON Lines as inputs."""
import collections
import json

import pytest

from support.commands import TESTDATA, convert, functions, pconv
from support.texts import fields, read, stacks

DUMPS = TESTDATA / "dumps"
FRAMES = {"frames": [{"name": "main", "file": "a.c", "line": 3}, {"name": "mix"}, {"name": "é\"x"}]}


def read_json(document, *options):
    return read(json.dumps(document), *options)


@pytest.mark.parametrize("order", [list, reversed])
def test_speedscope_sampled(order):
    profile = {"type": "sampled", "name": "one", "unit": "milliseconds",
               "samples": [[0, 1], [0, 2], [0, 1]], "weights": [1.5, 2, 4]}
    document = {"shared": FRAMES, "profiles": [dict(order(list(profile.items())))]}
    conversion = read_json(dict(order(list(document.items()))))
    assert stacks(conversion, unit="milliseconds", labels={"profile": "one"}) == {
        "main;mix": 5.5, 'main;é"x': 2}
    assert fields(conversion.samples[0], "file", "line")[-1] == ("a.c", 3)


def test_speedscope_evented():
    events = [("O", 0, 10), ("O", 1, 12), ("C", 1, 17), ("C", 0, 18), ("O", 1, 50), ("C", 1, 51)]
    profile = {"type": "evented", "unit": "microseconds",
               "events": [dict(zip(("type", "frame", "at"), event)) for event in events]}
    conversion = read_json({"shared": FRAMES, "profiles": [profile]})
    assert stacks(conversion) == {"main": 3, "main;mix": 5, "mix": 1}


@pytest.mark.parametrize("samples, weights", [([[0], [9]], [1, 1]), ([[0], [1]], [1])])
def test_speedscope_that_contradicts_itself(samples, weights):
    text = json.dumps({"shared": FRAMES, "profiles": [{"samples": samples, "weights": weights}]})
    assert stacks(convert("-", input=text.encode()))["main"] == 1
    assert "in 1 places" in pconv("-", "--strict", input=text, status=1).stderr


def event(phase, name, time, tid=8, **more):
    return {"ph": phase, "name": name, "ts": time, "pid": 7, "tid": tid, **more}


SLICES = [event("X", "inner", 10, dur=2.5), event("X", "outer", 10, dur=10),
          event("B", "other", 11, tid=9), event("B", "late", 15), event("i", "mark", 16),
          event("E", "", 18), event("E", "", 31, tid=9),
          event("M", "thread_name", 0, args={"name": "worker"})]


@pytest.mark.parametrize("text", [
    json.dumps({"traceEvents": SLICES}), json.dumps(SLICES), json.dumps(SLICES)[:-1] + ",\n",
    json.dumps([event("I", "TracingStartedInBrowser", 1, args={"data": {"frames": []}}), *SLICES]),
    json.dumps({"traceEvents": [event("i", "load", 1, args={"profiles": 2}), *SLICES]}),
], ids=["object", "array", "unclosed", "DevTools", "other formats' keys"])
def test_chrome_slices(text):
    conversion = read(text)
    assert stacks(conversion, comm="worker", pid=7, tid=8, unit="nanoseconds") == {
        "outer;inner": 2500, "outer": 4500, "outer;late": 3000}
    assert stacks(conversion, tid=9) == {"other": 20000}


def node(id, name, **more):
    frame = {"functionName": name, "url": "file:///srv/a.js" * (id > 1), "lineNumber": id}
    return {"id": id, "callFrame": frame, **more}


def test_chrome_profile_chunks():
    def chunk(nodes, samples, deltas):
        data = {"cpuProfile": {"nodes": nodes, "samples": samples}, "timeDeltas": deltas}
        return event("P", "ProfileChunk", 900, tid=99, id="0x1", args={"data": data})
    conversion = read_json({"traceEvents": [
        event("P", "Profile", 100, id="0x1", args={"data": {"startTime": 100}}),
        chunk([node(1, "(root)"), node(2, "main", parent=1)], [2], [10]),
        chunk([node(3, "mix", parent=2)], [3, 2], [20, 30])]})
    assert [(functions(s), s["time"], s["weight"], s["tid"]) for s in conversion.samples] == [
        (["main"], 110000, 10000, 8), (["mix", "main"], 130000, 20000, 8),
        (["main"], 160000, 30000, 8)]


NODES = [node(1, "(root)", children=[2]), node(2, "main", children=[3], hitCount=1),
         node(3, "mix", hitCount=3)]


def test_cpuprofile_with_samples_out_of_order():
    conversion = read_json({"nodes": NODES, "startTime": 0, "endTime": 40,
                            "samples": [3, 2, 3], "timeDeltas": [10, -2, 7]})
    assert stacks(conversion) == {"main;mix": 15000, "main": 0}
    assert fields(conversion.samples[0], "file", "line") == [("/srv/a.js", 4), ("/srv/a.js", 3)]


def test_cpuprofile_with_only_hit_counts():
    conversion = read_json({"nodes": NODES, "startTime": 100, "endTime": 140})
    assert stacks(conversion) == {"main": 10000, "main;mix": 30000}


def test_cpuprofile_with_a_circle():
    text = json.dumps({"nodes": [node(2, "a", children=[3]), node(3, "b", children=[2])],
                       "samples": [3], "timeDeltas": [1]})
    assert "leads to the root" in pconv("-", "--strict", input=text, status=1).stderr


def test_real_node():
    profile = json.loads((DUMPS / "node.cpuprofile").read_text())
    names = {n["id"]: n["callFrame"]["functionName"] for n in profile["nodes"]}
    samples = convert(DUMPS / "node.cpuprofile", "--strict").samples
    assert len(samples) == len(profile["samples"])
    assert sum(sample["weight"] for sample in samples) == 1000 * sum(profile["timeDeltas"])
    spinning = [fields(s, "function", "file", "line")[:2] for s in samples
                if functions(s)[0] == "spin"]
    assert spinning and spinning == [
        [("spin", "/srv/demo/work.js", 1), ("outer", "/srv/demo/work.js", 7)]
    ] * sum(names[id] == "spin" for id in profile["samples"])


@pytest.mark.parametrize("name", ["folded", "speedscope.json", "trace.json"])
def test_real_py_spy(name):
    conversion = convert(DUMPS / f"py-spy.{name}", "--strict")
    totals = collections.Counter(stacks(conversion))
    assert totals["<module>;outer;spin"] > 0.7 * sum(totals.values())
    places = {tuple(fields(sample, "line", "kind")[1:]) for sample in conversion.samples
              if functions(sample) == ["spin", "outer", "<module>"]}
    assert places == {((11, "interpreter"), (14, "interpreter"))}


def test_real_py_spy_keeps_samples_without_frames():
    text = (DUMPS / "py-spy.folded").read_text()
    assert sum(stacks(read(text)).values()) == sum(
        int(line.split()[-1]) for line in text.splitlines())


PLACE = {"address": "0x55d0c0a011b5", "module": "/srv/app", "build_id": "9f3c", "offset": "0x11b5",
         "kind": "native"}
SAMPLE = {"event": "cpu-clock", "count": 2, "weight": 250000, "unit": "nanoseconds",
          "time": 1023779461000, "pid": 7, "tid": 8, "cpu": 0, "comm": "worker",
          "labels": {"trace": "ab", "size": 4096, "profiles": "x", "ph": "y"},
          "frames": [{"function": "read", "kind": "kernel"},
                     {"function": "step", "file": "/src/a.h", "line": 3, "inlined": True, **PLACE},
                     {"function": "mix", "file": "/src/a.c", "line": 9, **PLACE},
                     {"address": "0x7f0000001234", "kind": "native"},
                     {"function": "[truncated]", "kind": "marker"}]}


def test_jsonl_keeps_every_field():
    later = {**SAMPLE, "event": "alloc", "unit": "bytes", "weight": 0.25, "time": 2 * 10**12}
    assert read(f"{json.dumps(SAMPLE)}\n{json.dumps(later)}\n").samples == [SAMPLE, later]
    assert read(json.dumps([SAMPLE, later], indent=2)).samples == [SAMPLE, later]


def test_an_inferred_caller_is_marked_only_in_jsonl():
    hot = {"function": "hot", "address": "0x5010", "module": "/app", "offset": "0x10",
           "kind": "native"}
    leaf = {"function": "leaf", "kind": "native"}
    lines = [{"event": "e", "count": 1, "weight": weight, "unit": "count", "frames": [leaf, caller]}
             for weight, caller in [(2, hot), (3, {**hot, "inferred": True})]]
    text = "".join(json.dumps(line) + "\n" for line in lines)
    assert convert("-", input=text.encode()).samples == lines
    assert pconv("-", "-t", "collapsed", input=text).stdout == "hot;leaf 5\n"


def test_jsonl_goes_on_after_bad_lines():
    line = json.dumps(SAMPLE)
    text = "\n".join([line, line[:90], line, '{"event": "x"}', "oops", line])
    conversion = convert("-", input=text.encode())
    assert conversion.samples == [SAMPLE] * 3
    assert "skipped 3 lines" in conversion.stderr and "line 2:" in conversion.stderr


def test_json_that_is_cut_short():
    text = json.dumps({"traceEvents": [event("X", "a", 1, dur=1), event("X", "b", 5, dur=1)]})[:-9]
    assert stacks(convert("-", input=text.encode())) == {"a": 1000}
    assert "cut short" in pconv("-", "--strict", input=text, status=1).stderr


@pytest.mark.parametrize("form", ["speedscope", "chrome", "jsonl", "pprof"])
def test_own_output_reads_back_as_perf_saw_it(form):
    done = pconv(TESTDATA / "demo.data", "--debug-dir", TESTDATA, "--no-inline", "-t", form,
                 text=False)
    _, count, total = (TESTDATA / "demo.totals").read_text().split()
    rows = (line.rsplit(" ", 1) for line in (TESTDATA / "demo.stacks").read_text().splitlines())
    assert stacks(read(done.stdout), comm="demo") == {
        stack: int(number) * int(total) // int(count) for stack, number in rows}


@pytest.mark.parametrize("form", ["collapsed", "jsonl", "pprof", "speedscope", "chrome"])
def test_anonymous_functions_on_one_line(tmp_path, form):
    places = {2: (0, 19), 3: (0, 74), 4: (6, 2)}
    nodes = [{"id": id, "callFrame": {"functionName": "", "url": "file:///a.js", "lineNumber": line,
                                      "columnNumber": column}}
             for id, (line, column) in places.items()]
    root = {"id": 1, "callFrame": {"functionName": "(root)"}, "children": list(places)}
    profile = {"nodes": [root, *nodes], "samples": [2, 3, 4], "timeDeltas": [10] * 3,
               "startTime": 0, "endTime": 40}
    pconv("-", "-t", form, "-o", tmp_path / "out", input=json.dumps(profile))
    lines = pconv(tmp_path / "out", "-t", "collapsed").stdout.splitlines()
    assert sorted(line.rsplit(" ", 1)[0].split(";")[-1] for line in lines) == [
        "(anonymous a.js:1:20)", "(anonymous a.js:1:75)", "(anonymous a.js:7)"]
