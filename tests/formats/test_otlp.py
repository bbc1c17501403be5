"""The OTLP emitter. support/otlp.py checks the dictionary's rules on every read."""
import collections
import json
import os

import pytest

from support import otlp
from support.commands import TESTDATA, convert, pconv, run

DEMO = [TESTDATA / "demo.data", "--debug-dir", TESTDATA]
START = 1769860800 * 10**9  # 2026-01-31T12:00:00Z


def profiles(*arguments, text=None):
    return otlp.read(pconv(*arguments, "-t", "otlp", input=(text or "").encode(),
                           text=False).stdout)


def lines(*samples):
    return "".join(json.dumps({"event": "cpu-clock", "count": 1, "weight": 5, "unit": "nanoseconds",
                               "frames": [{"function": "f"}], **sample}) + "\n"
                   for sample in samples)


def test_a_recording_keeps_its_stacks_threads_and_build_ids():
    expected, build_ids = collections.Counter(), set()
    for sample in convert(*DEMO).samples:
        names = tuple(frame["function"] for frame in sample["frames"] if "function" in frame)
        expected[names, sample["tid"], sample["comm"]] += sample["weight"]
        build_ids |= {frame.get("build_id") for frame in sample["frames"]}
    weights, counts = profiles(*DEMO)
    assert (weights.type, counts.type) == ("cpu/nanoseconds", "samples/count")
    found = collections.Counter()
    for sample in weights.samples:
        owner = sample.attributes["thread.id"], sample.attributes["thread.name"]
        found[(tuple(sample.names), *owner)] += sum(sample.values)
    assert found == expected
    assert sum(sum(s.values) for s in counts.samples) == convert(*DEMO).report["samples"]["kept"]
    mapped = [place for s in weights.samples for place in s.locations if place.mapping]
    assert all(place.mapping.start <= place.address < place.mapping.limit for place in mapped)
    assert {place.mapping.attributes.get("process.executable.build_id.gnu")
            for place in mapped} | {None} == build_ids | {None}


def test_start_time_puts_each_sample_on_the_wall_clock():
    text = lines({"time": 7000}, {"time": 7400, "weight": 9}, {"time": 9000})
    assert profiles("-", text=text)[0].samples[0].values == [19]
    for selection, kept in ([], slice(3)), (["--time", "0.0000001,"], slice(1, 3)):
        weights, _ = profiles("-", "--start-time", "2026-01-31T12:00:00Z", *selection, text=text)
        (sample,) = weights.samples
        assert weights.start == START
        assert sample.values == [5, 9, 5][kept]
        assert sample.times == [START, START + 400, START + 2000][kept]


def test_the_times_of_two_inputs_are_not_related(tmp_path):
    (tmp_path / "a.jsonl").write_text(lines({"time": 5}, {"time": 6}))
    weights, _ = profiles(tmp_path / "a.jsonl", tmp_path / "a.jsonl", "--start-time", "100")
    assert [(s.values, s.times) for s in weights.samples] == [([20], [])]


def test_labels_become_attributes_and_links():
    trace, span = "ab" * 16, "0c" * 8
    linked, half, other = profiles("-", text=lines(
        {"labels": {"trace_id": trace, "span_id": span, "zero": 0}},
        {"labels": {"trace_id": trace}, "pid": 3},
        {"labels": {"kind": ["a", "b"], "thread.name": "mine"}, "comm": "c"}))[0].samples
    assert (linked.link.trace_id.hex(), linked.link.span_id.hex()) == (trace, span)
    assert linked.attributes == {"zero": 0}
    assert (half.link, half.attributes) == (None, {"trace_id": trace, "process.pid": 3})
    assert (sorted(other.attributes["kind"]), other.attributes["thread.name"]) == (
        ["a", "b"], "mine")


def test_each_event_has_profiles_and_the_main_one_leads():
    faults = {"event": "faults", "unit": "count"}
    found = profiles("-", text=lines({}, faults, faults))
    assert [(p.type, p.attributes["pconv.event"], p.samples[0].values) for p in found] == [
        ("faults/count", "faults", [10]), ("samples/count", "faults", [2]),
        ("cpu/nanoseconds", "cpu-clock", [5]), ("samples/count", "cpu-clock", [1])]


def test_fractions_and_bytes_that_are_not_text():
    raw = pconv("-", "-t", "otlp", input=b"main;caf\xff\xfe 1.25\n", text=False).stdout
    (only,) = otlp.read(raw)
    assert only.samples[0].values[0] / only.attributes["pconv.scale"] == 1.25
    assert only.samples[0].names[0].startswith("caf") and only.samples[0].names[1] == "main"


@pytest.mark.skipif("OTLP_SCHEMA" not in os.environ,
                    reason="OTLP_SCHEMA does not name a checkout of opentelemetry-proto v1.11.0")
def test_protoc_knows_every_field_by_the_upstream_schema():
    labels = ["--label", "trace_id=" + "1" * 32, "--label", "span_id=" + "2" * 16]
    raw = pconv(*DEMO, *labels, "--start-time", "100", "-t", "otlp", text=False).stdout
    text = run("protoc", "--decode=opentelemetry.proto.profiles.v1development.ProfilesData",
               "opentelemetry/proto/profiles/v1development/profiles.proto", input=raw, text=False,
               cwd=os.environ["OTLP_SCHEMA"]).stdout.decode()
    assert not [line for line in text.splitlines() if line.strip()[0].isdigit()]
    assert text.count("timestamps_unix_nano:") == 2 * convert(*DEMO).report["samples"]["kept"]
    assert text.count("link_index: 1") == text.count(" samples {")
    again = run("protoc", "--encode=opentelemetry.proto.profiles.v1development.ProfilesData",
                "opentelemetry/proto/profiles/v1development/profiles.proto", input=text.encode(),
                text=False, cwd=os.environ["OTLP_SCHEMA"]).stdout
    assert pconv("-", "-t", "collapsed", input=again, text=False).stdout == pconv(
        *DEMO, "-t", "collapsed", text=False).stdout
