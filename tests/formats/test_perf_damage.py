"""Cut, unfinished and damaged recordings: keep what is readable, say where, never crash."""
import random
import re
import struct
import subprocess
from dataclasses import replace

import pytest

from support import perfdata
from support.commands import BUILD, convert, pconv
from support.perfdata import COMPRESSED, COMPRESSED2, KERNEL_TEXT
from support.perfevent import BRANCH_CALL_STACK, USUAL, Event, Field, Read
from support.scenes import APP, APP_ID, CPU_CLOCK, FAULTS, LIB_PATH, addresses, app, convert_bytes

either_mode = pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])

# Where the header keeps these.
HEADER_SIZE, ATTR_SIZE, ATTRS_OFFSET, ATTRS_SIZE, DATA_OFFSET, DATA_SIZE = range(8, 56, 8)


def numbered(*events, count=10):
    """A recording, and its sample records. Sample n is at APP + n."""
    data = app(*events)
    return data, [data.sample(7, [APP + n], stack=b"stack") for n in range(count)]


def numbers(result):
    return [addresses(sample)[0] - APP for sample in result.samples]


def patched(content, offset, layout, *values):
    content = bytearray(content)
    struct.pack_into("<" + layout, content, offset, *values)
    return content


def word(content, offset):
    return struct.unpack_from("<Q", content, offset)[0]


def mentions(message, offsets):
    return any(int(number) in offsets for number in re.findall(r"\b\d+\b", message))


def salvage(content, offsets=None):
    """The numbers of the samples kept, once the warning and --strict's refusal are checked."""
    # Without symbols there is nothing but the damage to warn of.
    result = convert_bytes(content, "--no-symbolize")
    assert result.report["warnings"] and "crafted.data" in result.stderr
    assert offsets is None or mentions(result.stderr, offsets), result.stderr
    assert pconv("-", "--strict", input=content, text=False, status=1).stdout == b""
    return numbers(result)


@either_mode
def test_sound_file_brings_no_warning(pipe):
    result = convert_bytes(numbered()[0].to_bytes(pipe), "--no-symbolize", "--strict")
    assert (numbers(result), result.report["warnings"]) == (list(range(10)), [])


@pytest.mark.parametrize("pipe, into", [
    (False, 0), (False, 3), (False, 8), (False, 60), (True, 3), (True, 8), (True, 60)])
def test_cut_file_yields_its_whole_records(pipe, into):
    data, records = numbered()
    content = data.to_bytes(pipe)
    assert salvage(content[:content.index(records[6]) + into]) == list(range(6))


@pytest.mark.parametrize("compress", [None, COMPRESSED, COMPRESSED2])
def test_unfinished_file_is_read_to_its_end(compress):
    data, _ = numbered(count=50)
    assert salvage(data.to_bytes(compress=compress, finished=False)) == list(range(50))


def test_unfinished_file_that_ends_inside_a_record():
    assert salvage(numbered()[0].to_bytes(finished=False)[:-5]) == list(range(9))


@pytest.mark.parametrize("kept", [0, 20, -4], ids=["no-table", "in-table", "in-section"])
def test_cut_features_cost_no_samples(kept):
    content = numbered()[0].to_bytes()
    table = word(content, DATA_OFFSET) + word(content, DATA_SIZE)
    assert salvage(content[:table + kept if kept >= 0 else kept]) == list(range(10))


def test_cut_payload():
    data, _ = numbered()
    data.auxtrace(bytes(4096))
    assert salvage(data.to_bytes(pipe=True)[:-100]) == list(range(10))


def whole_within(data, records, size):
    """The numbers of the samples that lie wholly in the first bytes of the record stream."""
    stream = b"".join(data.records)
    return [n for n, record in enumerate(records) if stream.index(record) + len(record) <= size]


def compressed_records(content, kind):
    """The offsets of a pipe's records of one kind."""
    at = 16
    while at < len(content):
        found, _, size = struct.unpack_from("<IHH", content, at)
        if found == kind:
            yield at
        at += size


@pytest.mark.parametrize("kind", [COMPRESSED, COMPRESSED2])
@pytest.mark.parametrize("into", [0, 20], ids=["between-chunks", "in-chunk"])
def test_cut_compressed_stream(kind, into):
    data, records = numbered(count=100)
    content = data.to_bytes(pipe=True, compress=kind)
    fourth = list(compressed_records(content, kind))[3]
    assert salvage(content[:fourth + into]) == whole_within(data, records, 3 * 1024)


@pytest.mark.parametrize("kind, at, value", [
    (COMPRESSED, 8, 2**64 - 1), (COMPRESSED2, 16, 2**64 - 1), (COMPRESSED2, 8, 2**40),
], ids=["bad-block", "bad-block-2", "bad-length"])
def test_damaged_compressed_stream(kind, at, value):
    data, records = numbered(count=100)
    content = data.to_bytes(pipe=True, compress=kind)
    fourth, fifth = list(compressed_records(content, kind))[3:5]
    kept = salvage(patched(content, fourth + at, "Q", value), range(fourth, fifth))
    assert kept == whole_within(data, records, 3 * 1024)


def test_cut_file_in_a_directory_spares_the_others(tmp_path):
    path = numbered()[0].write_directory(tmp_path / "perf.data", files=2)
    # Three records precede the samples, so data.0 holds the odd ones.
    (path / "data.0").write_bytes((path / "data.0").read_bytes()[:-5])
    result = convert(path, "--no-symbolize")
    assert numbers(result) == list(range(9))
    assert "data.0" in result.stderr
    pconv(path, "--strict", status=1)


@either_mode
@pytest.mark.parametrize("size", [0, 7, 0xfff8])
def test_bad_record_size_ends_the_reading(pipe, size):
    data, records = numbered()
    content = data.to_bytes(pipe)
    at = content.index(records[6])
    assert salvage(patched(content, at + 6, "H", size), [at]) == list(range(6))


@pytest.mark.parametrize("length", [96, 2**31, 2**61, 2**64 - 1], ids=hex)
@pytest.mark.parametrize("field, layout, at", [
    (Field.CALLCHAIN, "Q", 56), (Field.RAW, "I", 80), (Field.BRANCH_STACK, "Q", 80),
    (Field.STACK_USER, "Q", 80), (Field.AUX, "Q", 80),
], ids=["callchain", "raw", "branches", "stack", "aux"])
def test_length_that_overruns_a_sample_costs_that_sample(field, layout, at, length):
    data, records = numbered(Event(fields=USUAL | field))
    content = data.to_bytes()
    start = content.index(records[6])
    length = min(length, 256**struct.calcsize(layout) - 1)
    kept = salvage(patched(content, start + at, layout, length), range(start, start + at + 9))
    assert kept == [0, 1, 2, 3, 4, 5, 7, 8, 9]


@pytest.mark.parametrize("kind", [
    "SAMPLE", "MMAP", "MMAP2", "COMM", "FORK", "LOST", "KSYMBOL", "CALLCHAIN_DEFERRED"])
def test_record_too_short_for_its_kind_is_passed_over(kind):
    data, _ = numbered()
    stub = data.record(getattr(perfdata, kind), data.pack("I", 7))
    data.sample(7, [APP + 10])
    content = data.to_bytes()
    at = content.index(stub)
    assert salvage(content, range(at, at + len(stub) + 1)) == list(range(11))


@pytest.mark.parametrize("feature, body", [
    (perfdata.FEATURE_OSRELEASE, struct.pack("<I", 3 * 10**9) + b"six\0"),
    (perfdata.FEATURE_EVENT_DESC, struct.pack("<II", 2**32 - 1, 128) + b"too short"),
    (perfdata.FEATURE_EVENT_DESC, struct.pack("<II", 1, 2**32 - 8) + b"too short"),
    (perfdata.FEATURE_BUILD_ID, struct.pack("<IHH", 0, 2, 0) + b"an entry of no size" * 4),
    (perfdata.FEATURE_BUILD_ID, struct.pack("<IHH", 0, 2, 4000) + b"an entry too long" * 4),
    (perfdata.FEATURE_CLOCK_DATA, b"too short"),
], ids=["string", "event-count", "attr-size", "empty-build-id", "long-build-id", "clock"])
def test_bad_feature_section_costs_no_samples(feature, body):
    data, _ = numbered()
    data.features[feature] = body
    content = data.to_bytes()
    at = content.index(body)
    assert salvage(content, range(at, at + len(body) + 1)) == list(range(10))


@pytest.mark.parametrize("field, value", [(0, 2**40), (0, 2**64 - 4), (8, 3 * 10**9)])
def test_feature_section_outside_the_file(field, value):
    content = numbered()[0].to_bytes()
    second_entry = word(content, DATA_OFFSET) + word(content, DATA_SIZE) + 16
    content = patched(content, second_entry + field, "Q", value)
    offsets = [second_entry, second_entry + field, word(content, second_entry)]
    assert salvage(content, offsets) == list(range(10))


@pytest.mark.parametrize("offset, value", [
    (0, 0), (HEADER_SIZE, 0), (HEADER_SIZE, 40), (ATTR_SIZE, 0), (ATTR_SIZE, 24),
    (ATTR_SIZE, 2**63), (ATTRS_OFFSET, 2**40), (ATTRS_OFFSET, 2**64 - 8), (ATTRS_SIZE, 0),
    (ATTRS_SIZE, 144 * 2**40),
])
def test_unusable_header_fails(tmp_path, offset, value):
    path = tmp_path / "bad.data"
    path.write_bytes(patched(numbered()[0].to_bytes(), offset, "Q", value))
    assert "bad.data" in pconv(path, "-o", tmp_path / "out.pprof", status=1).stderr
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("size", [0, 5, 8, 16, 103, 150])
def test_file_cut_before_its_data_fails(tmp_path, size):
    path = tmp_path / "bad.data"
    path.write_bytes(numbered()[0].to_bytes()[:size])
    assert "bad.data" in pconv(path, status=1).stderr


def test_recording_without_samples_fails_only_under_strict():
    assert salvage(app().to_bytes()) == []


def everything():
    """A little of each thing that has a length or an id in it."""
    data = app(replace(CPU_CLOCK, fields=USUAL | Field.READ, read_format=Read.GROUP | Read.ID),
               replace(FAULTS, fields=2**24 - 1 & ~Field.READ, user_regs=7, intr_regs=1,
                       branch_type=BRANCH_CALL_STACK))
    data.build_id(LIB_PATH, APP_ID)
    data.clock_data(10**18, 10**9)
    data.ksymbol(0xffffffffc0000000, 64, "bpf_prog")
    data.fork(7, 8)
    for n in 1, 2:
        data.sample(8, kernel=[KERNEL_TEXT], cookie=n, counts=[(101, n), (201, 2 * n)])
        data.deferred(8, n, [APP + n])
        data.sample(7, [APP], [0xffffffffc0000010], event=1, branches=[(APP, APP)], stack=b"stack")
    data.auxtrace(bytes(16))
    data.lost(1)
    data.exit(8)
    return data


@pytest.mark.parametrize("container", [
    {}, {"pipe": True}, {"compress": COMPRESSED}, {"pipe": True, "compress": COMPRESSED2},
], ids=["file", "pipe", "compressed", "compressed-pipe"])
def test_random_damage_never_crashes(tmp_path, container):
    sound, chance = everything().to_bytes(**container), random.Random(4)
    path = tmp_path / "damaged.data"
    for attempt in range(80):
        content = bytearray(sound)
        if attempt % 4 == 0:
            del content[chance.randrange(len(content)):]
        else:
            for _ in range(chance.randint(1, 8)):
                at = chance.randrange(8, len(content) - 8)
                noise = chance.choice([chance.randbytes(1), b"\x80", bytes(8), b"\xff" * 8])
                content[at:at + len(noise)] = noise
        path.write_bytes(content)
        done = subprocess.run([BUILD / "bin/pconv", path, "-o", tmp_path / "out.pb",
                               "-o", tmp_path / "out.jsonl", "-o", tmp_path / "out.folded"],
                              capture_output=True, timeout=60)
        assert done.returncode in (0, 1), (attempt, done.stderr)
        # The sanitizers also exit with 1.
        assert not re.search(b"Sanitizer|runtime error", done.stderr), (attempt, done.stderr)
