"""OTLP as other agents send it. test_round_trips.py reads back what pconv writes."""
import json
import shutil
import struct

import pytest

from support import toolchain
from support.commands import TESTDATA, convert, functions, pconv
from support.pictures import save
from support.protobuf import message, varint

TIME = 17 * 10 ** 17
STRINGS = ["", "samples", "count", "cpu", "nanoseconds", "app", "process.executable.build_id.gnu",
           "profile.frame.type", "thread.name", "handler", "a.py"]


def packed(numbers):
    return b"".join(map(varint, numbers))


def agents_message(values=(), times=(TIME, TIME + 5), is_old=False, mapping=(), address=64,
                   build_id="ab" * 20, attributes=(3,)):
    """As the eBPF profiler has it: Python calls native code, which has only an address."""
    def attribute(key, text):
        return 6, message((1, key), (2, message((1, text.encode()))))
    lists = [(2 if is_old else 4, packed(values)), (3 if is_old else 2, packed(attributes)),
             (5, struct.pack(f"<{len(times)}Q", *times))]
    profile = message((1, message((1, 1), (2, 2))), (5, message((1, 3), (2, 4))), (6, 50),
                      (2, message((1, 1), *[pair for pair in lists if pair[1]])))
    resource = message((1, message((1, b"process.pid"), (2, message((3, 7))))),
                       (1, message((1, b"service.name"), (2, message((1, b"shop"))))))
    dictionary = message(
        *[(table, b"") for table in (1, 2, 3, 4, 6, 7)], *[(5, text.encode()) for text in STRINGS],
        attribute(6, build_id), attribute(7, "cpython"), attribute(8, "worker"),
        (1, message(*enumerate(mapping, 1), (4, 5), (5, packed([1])))),
        (3, message((1, 9), (3, 10))), (2, message((1, 1), (2, address))),
        (2, message((3, message((1, 1), (2, 12))), (4, packed([2])))),
        (7, message((1, packed([1, 2])))))
    return message((1, message((1, resource), (2, message((2, profile))))), (2, dictionary))


def essence(done):
    return [(item["event"], item["count"], item["weight"], item.get("time"), item["pid"],
             item.get("comm"), item["labels"]) for item in done.samples]


def test_counts_with_a_period_are_cpu_time(tmp_path):
    done = convert(save(tmp_path, agents_message()), "--strict")
    assert essence(done) == [("cpu", 1, 50, time, 7, "worker", {"service.name": "shop"})
                             for time in (TIME, TIME + 5)]
    assert [[frame.get(key) for key in ("function", "line", "kind", "build_id")]
            for frame in done.samples[0]["frames"]] == [[None, None, "native", "ab" * 20],
                                                        ["handler", 12, "interpreter", None]]


@pytest.mark.parametrize("values, times", [((3,), ()),
                         ((1, 2), (TIME, TIME + 5)), ((), (TIME,) * 2)])
def test_both_numberings_of_a_samples_fields_read_alike(tmp_path, values, times):
    old, new = (essence(convert(save(tmp_path, agents_message(values, times, is_old,
                                                              attributes=(3,) * 3))))
                for is_old in (True, False))
    assert old == new and sum(count for _, count, *_ in new) == (sum(values) or 2)


def test_samples_that_fit_both_numberings_are_refused(tmp_path):
    path = save(tmp_path, agents_message(times=[TIME]))
    assert "fit both OTLP 1.9 and 1.10" in pconv(path, status=1).stderr


@pytest.mark.parametrize("has_bounds", [True, False])
@pytest.mark.parametrize("flags", ["-no-pie", "-fuse-ld=lld"])
def test_addresses_are_named_by_build_id(tmp_path, flags, has_bounds):
    program = toolchain.build(f"gcc -g calls.c {flags}")
    build_id, code = toolchain.build_id(program), toolchain.code_segment(program)
    lead = code.address % 4096
    end = (code.address + code.size + 4095) // 4096 * 4096
    mapping = (code.address - lead, end, code.offset - lead) * has_bounds
    path = save(tmp_path, agents_message(mapping=mapping, build_id=build_id,
                                         address=toolchain.starts(program)["probed"]))
    (tmp_path / "store").mkdir()
    shutil.copy(program, tmp_path / f"store/{build_id}.debug")
    assert functions(convert(path, "--debug-dir", tmp_path / "store").samples[0]) == [
        "probed", "handler"]


@pytest.mark.parametrize("has_lengths", [False, True])
def test_a_file_of_several_messages_keeps_those_before_a_cut(tmp_path, has_lengths):
    one = struct.pack(">I", len(agents_message())) * has_lengths + agents_message()
    assert len(convert(save(tmp_path, one * 3), "--strict").samples) == 6
    done = convert(save(tmp_path, (one * 3)[:-9]))
    assert len(done.samples) == 4 and f"offset {2 * len(one)} is cut short" in done.stderr
    assert "cut short" in pconv(save(tmp_path, one[:-9]), status=1).stderr


def test_lines_of_json(tmp_path):
    document = {
        "resourceProfiles": [{"scopeProfiles": [{"profiles": [{
            "sampleType": {"typeStrindex": 1, "unitStrindex": 2},
            "samples": [{"stackIndex": 1, "linkIndex": 1, "values": ["70"]},
                        {"stackIndex": 9}]}]}]}],
        "dictionary": {"stringTable": ["", "off_cpu", "nanoseconds", "poll"],
                       "functionTable": [{}, {"nameStrindex": 3}],
                       "linkTable": [{}, {"traceId": "0f" * 16, "spanId": "a1" * 8}],
                       "locationTable": [{}, {"lines": [{"functionIndex": 1}]}],
                       "stackTable": [{}, {"locationIndices": [1]}]}}
    done = convert(save(tmp_path, (json.dumps(document) + "\n") * 2), "--off-cpu")
    assert [(item["event"], item["weight"], functions(item), item["labels"])
            for item in done.samples] == [
        ("off-cpu", 70, ["poll"], {"trace_id": "0f" * 16, "span_id": "a1" * 8})] * 2
    assert "skipped 1 samples" in done.stderr


def test_a_recording_comes_back_with_its_counts_and_frames(tmp_path):
    def essence(samples):
        return sorted((item["time"] - samples[0]["time"], item["event"], item["count"],
                       item["weight"], item["tid"], item["comm"],
                       [[frame.get(key) for key in ("function", "line", "inlined", "offset")]
                        for frame in item["frames"][:1]], functions(item)) for item in samples)
    demo = [TESTDATA / "demo.data", "--debug-dir", TESTDATA, "--start-time", 100]
    pconv(*demo, "-o", tmp_path / "out.otlp")
    assert essence(convert(tmp_path / "out.otlp").samples) == essence(convert(*demo).samples)


def test_a_message_from_before_tables_of_stacks_is_refused_by_its_version(tmp_path):
    old = message((1, message((2, message((2, message((2, message((2, 1))))))))))
    assert "older than version 1.8" in pconv(save(tmp_path, old), status=1).stderr
