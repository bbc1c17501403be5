"""The forms a perf.data comes in, and the order of its records."""
import random
import struct

import pytest

from support import perfdata
from support.commands import convert, run
from support.perfdata import COMPRESSED, COMPRESSED2, KERNEL_TEXT, PerfData
from support.perfevent import HARDWARE, HW_CACHE, RAW, SOFTWARE, Event
from support.scenes import (APP, APP_ID, APP_PATH, CPU_CLOCK, FAULTS, LIB, LIB_PATH, addresses, app,
                            column, convert_bytes, places, samples_of)

either_order = pytest.mark.parametrize("order", "<>", ids=["little", "big"])
either_mode = pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
any_compression = pytest.mark.parametrize("compress", [None, COMPRESSED, COMPRESSED2])

# Enough for records to straddle many compressed blocks.
COUNT = 120


def busy(count=COUNT, **how):
    data = app(CPU_CLOCK, FAULTS, **how)
    data.fork(7, 9)
    for n in range(count):
        data.sample(9, [APP + n, LIB + 0x20], [KERNEL_TEXT + 0x30], event=n % 2, period=n + 1,
                    cpu=n % 3, tid=9, time=2**40 + n)
    return data


def assert_busy(samples, count=COUNT):
    assert column(samples, "event", "weight", "time", "pid", "tid", "cpu", "comm") == [
        (["cpu-clock", "page-faults"][n % 2], n + 1, 2**40 + n, 9, 9, n % 3, "app")
        for n in range(count)]
    for n, sample in enumerate(samples):
        assert addresses(sample) == [KERNEL_TEXT + 0x30, APP + n, LIB + 0x20]
        assert places(sample)[1:] == [(APP_PATH, 0x1000 + n), (LIB_PATH, 0x20)]
        assert sample["frames"][1]["build_id"] == APP_ID


@either_order
@either_mode
@any_compression
def test_every_container_holds_the_same_samples(order, pipe, compress):
    assert_busy(samples_of(busy(order=order), pipe=pipe, compress=compress))


@either_order
@pytest.mark.parametrize("container", [{}, {"compress": COMPRESSED}], ids=["plain", "compressed"])
def test_perf_reads_the_crafted_files_alike(tmp_path, order, container):
    """Keeps the builder honest: a misreading shared with pconv would go unseen otherwise."""
    path = busy(order=order).write(tmp_path / "perf.data", **container)
    script = run("perf", "script", "-i", path, "-G", "-F", "comm,tid,period,event,ip").stdout
    assert [line.split() for line in script.splitlines()] == [
        ["app", "9", str(n + 1), ["cpu-clock:", "page-faults:"][n % 2], f"{KERNEL_TEXT + 0x30:x}"]
        for n in range(COUNT)]


@either_mode
@any_compression
def test_standard_input_that_cannot_seek(pipe, compress):
    assert_busy(convert("-", "--strict", input=busy().to_bytes(pipe, compress)).samples)


@either_mode
def test_standard_input_redirected_from_a_file(tmp_path, pipe):
    with busy().write(tmp_path / "perf.data", pipe=pipe).open("rb") as file:
        assert_busy(convert("-", "--strict", stdin=file).samples)


@any_compression
@pytest.mark.parametrize("files", [1, 3, 12])
def test_threads_directory_is_merged_by_time(tmp_path, compress, files):
    path = busy().write_directory(tmp_path / "perf.data", files, compress)
    assert_busy(convert(path, "--strict").samples)


def test_threads_directory_with_empty_files(tmp_path):
    path = busy(2).write_directory(tmp_path / "perf.data", files=9)
    assert_busy(convert(path, "--strict").samples, 2)


@either_mode
@pytest.mark.parametrize("size", [64, 72, 80, 96, 104, 112, 120, 136, 144, 256])
def test_attrs_older_and_newer_than_ours(pipe, size):
    assert_busy(samples_of(busy(4, attr_size=size), pipe=pipe), 4)


@pytest.mark.parametrize("order, arch", [("<", "i686"), (">", "ppc")])
def test_32_bit_producer(order, arch):
    data = PerfData(Event("named-in-a-feature"), order=order, word_size=4, arch=arch)
    data.kernel_mmap(0xc0000000)
    data.mmap(7, 0xb7000000, 0x1000, APP_PATH)
    data.build_id(APP_PATH, APP_ID)
    data.sample(7, [0xb7000010], [0xc0000020])
    (sample,) = samples_of(data)
    assert sample["event"] == "named-in-a-feature"
    assert addresses(sample) == [KERNEL_TEXT + 0x20, 0xb7000010]
    assert column(sample["frames"], "kind", "build_id") == [("kernel", None), ("native", APP_ID)]


def test_compressed_record_whose_size_wrapped_to_zero():
    """Padding can bring a record to 65536 bytes, one more than its header can say."""
    data = busy(4)
    for seed in 1, 2:
        data.record(200, random.Random(seed).randbytes(40000))  # Bulk that does not compress.
    stream = b"".join(perfdata.zstd_blocks(b"".join(data.records), 17))
    first, rest = stream[:65517], stream[65517:]
    data.records = [data.pack("IHHQ", COMPRESSED2, 0, 0, len(first)) + first + bytes(3)]
    data.record(COMPRESSED2, data.pack("Q", len(rest)) + rest + bytes(-len(rest) % 8))
    data.features[perfdata.FEATURE_COMPRESSED] = data.pack("5I", 0, 1, 1, 4, 528384)
    assert_busy(convert_bytes(data.to_bytes()).samples, 4)


@either_mode
@pytest.mark.parametrize("kind", ["auxtrace", "tracing_data"])
def test_payload_beyond_a_records_size_is_skipped(pipe, kind):
    data = app()
    data.sample(7, [APP + 1])
    decoy = app().sample(7, [APP + 0xbad])
    getattr(data, kind)(decoy * 3)
    data.sample(7, [APP + 2])
    assert [addresses(s) for s in samples_of(data, pipe=pipe)] == [[APP + 1], [APP + 2]]


@either_mode
@any_compression
def test_unknown_records_are_skipped_and_reported_once(pipe, compress):
    data = app()
    for n in range(30):
        data.record(200, b"\xff" * n)  # Most of these leave what follows unaligned.
        data.sample(7, [APP + n])
    result = convert_bytes(data.to_bytes(pipe, compress), "--no-symbolize")
    assert [addresses(s) for s in result.samples] == [[APP + n] for n in range(30)]
    (warning,) = result.report["warnings"]
    assert "unknown" in warning


@either_order
@either_mode
def test_unknown_features_are_skipped(order, pipe):
    data = busy(4, order=order)
    data.features.update({9: b"\xff" * 13, 45: b"\xff" * 21, 200: b""})
    assert_busy(convert_bytes(data.to_bytes(pipe)).samples, 4)


def test_records_of_no_use_to_a_profile_pass_in_silence():
    data = app()
    throttle, switch, namespaces, cgroup = 5, 14, 16, 19
    for kind, size in (throttle, 24), (switch, 0), (namespaces, 16), (cgroup, 16):
        data.kernel_record(kind, bytes(size), 7)
    data.finish_round()
    data.sample(7, [APP])
    result = convert_bytes(data.to_bytes(), "--no-symbolize")
    assert (len(result.samples), result.report["warnings"]) == (1, [])


@either_order
@either_mode
@pytest.mark.parametrize("build_id, sized", [
    (APP_ID, True), (APP_ID, False), (APP_ID[:32], False), (APP_ID[:16], True),
    (APP_ID[:32] + "00000000", True),
], ids=["sha1", "sha1-unsized", "md5-unsized", "short", "ends-in-zeros"])
def test_build_id_table(order, pipe, build_id, sized):
    data = app(order=order)
    data.build_id("/no/such/other", "ee" * 20)
    data.build_id(LIB_PATH, build_id, sized=sized)
    data.sample(7, [LIB + 1])
    (sample,) = samples_of(data, pipe=pipe)
    assert sample["frames"][0]["build_id"] == build_id


@pytest.mark.parametrize("rounds", [False, True], ids=["no-markers", "markers"])
def test_samples_come_out_in_time_order(rounds):
    data = app()
    start = data.now + 1
    # Each round drains one CPU's buffer after another, so neighbouring rounds overlap.
    for times in [0, 2, 5, 1], [6, 9, 3, 4], [10, 7, 8]:
        for time in times:
            data.sample(7, [APP + time], time=start + time)
        if rounds:
            data.finish_round()
    samples = samples_of(data)
    assert column(samples, "time") == [start + n for n in range(11)]
    assert [addresses(s) for s in samples] == [[APP + n] for n in range(11)]


def test_equal_times_keep_the_files_order():
    data = app()
    offsets = random.Random(2).sample(range(1000), 100)
    for offset in offsets:
        data.sample(7, [APP + offset], time=data.now + 1, cpu=offset % 4)
    assert [addresses(s) for s in samples_of(data)] == [[APP + offset] for offset in offsets]


@any_compression
def test_records_take_effect_by_time_wherever_they_stand(compress):
    data = busy()
    random.Random(3).shuffle(data.records)
    assert_busy(samples_of(data, compress=compress))


CATALOGUE = {
    **{(HARDWARE, n): name for n, name in enumerate("""cycles instructions cache-references
        cache-misses branches branch-misses bus-cycles stalled-cycles-frontend
        stalled-cycles-backend ref-cycles""".split())},
    **{(SOFTWARE, n): name for n, name in enumerate("""cpu-clock task-clock page-faults
        context-switches cpu-migrations minor-faults major-faults alignment-faults
        emulation-faults dummy""".split())},
    (HW_CACHE, 0x00000): "L1-dcache-loads", (HW_CACHE, 0x10000): "L1-dcache-load-misses",
    (HW_CACHE, 0x00200): "L1-dcache-prefetches", (HW_CACHE, 0x10001): "L1-icache-load-misses",
    (HW_CACHE, 0x00102): "LLC-stores", (HW_CACHE, 0x10103): "dTLB-store-misses",
    (HW_CACHE, 0x00004): "iTLB-loads", (HW_CACHE, 0x10005): "branch-load-misses",
    (HW_CACHE, 0x10206): "node-prefetch-misses",
}


@either_mode
def test_events_without_a_name_get_perfs(pipe):
    data = app(*(Event(None, type, config) for type, config in CATALOGUE))
    for n in range(len(CATALOGUE)):
        data.sample(7, [APP], event=n)
    samples = samples_of(data, pipe=pipe)
    assert column(samples, "event") == list(CATALOGUE.values())
    timed = [s["event"] for s in samples if s.get("unit") == "nanoseconds"]
    assert timed == ["cpu-clock", "task-clock"]


def test_raw_events_are_named_after_their_config():
    data = app(Event(None, RAW, 0x1a8), Event(None, RAW, 0x3c))
    data.sample(7, [APP], event=0)
    data.sample(7, [APP], event=1)
    first, second = column(samples_of(data), "event")
    assert "1a8" in first and "3c" in second


@either_mode
def test_the_file_gives_the_name_and_the_attr_the_unit(pipe):
    data = app(Event("my-timer:u"), Event("cpu-clock-lookalike", HARDWARE))
    data.sample(7, [APP], event=0)
    data.sample(7, [APP], event=1)
    assert column(samples_of(data, pipe=pipe), "event", "unit") == [
        ("my-timer:u", "nanoseconds"), ("cpu-clock-lookalike", "count")]


def test_a_pipe_may_name_events_by_update_records():
    data = app(Event(None), Event(None, RAW, 0x3c))
    data.event_name("cpu_core/cycles/", event=1)
    data.sample(7, [APP], event=0)
    data.sample(7, [APP], event=1)
    assert column(samples_of(data, pipe=True), "event") == ["cpu-clock", "cpu_core/cycles/"]


def test_data_need_not_follow_the_attrs():
    """Sections are found by the header's offsets, which perf inject, for one, leaves gaps in."""
    content = bytearray(busy(4).to_bytes())
    offset, size = struct.unpack_from("<QQ", content, 24)
    struct.pack_into("<Q", content, 24, len(content))
    content += content[offset:offset + size]
    content[offset:offset + size] = b"\xff" * size
    assert_busy(convert_bytes(content, "--strict").samples, 4)
