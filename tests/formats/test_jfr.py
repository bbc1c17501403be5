"""JFR files that the JDK records during the test, and crafted ones in async-profiler's manner."""
import re

import pytest

from support import jfr
from support.commands import convert, functions, pconv, run
from support.jfr import TYPES, Chunk
from support.toolchain import PROGRAMS

MS = 10 ** 6
MAIN = ("app/Main", "main", "([Ljava/lang/String;)V", 3, "Interpreted")
WORK = ("app/Main", "work", "(I)J", 12, "JIT compiled")


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jfr")
    run("javac", "-d", folder, PROGRAMS / "Shop.java")
    run("java", "-XX:StartFlightRecording=filename=shop.jfr,settings=profile", "Shop", cwd=folder)
    return folder / "shop.jfr"


def test_stacks_equal_those_of_jfr_print(recording):
    expected = jfr.printed_stacks(jfr.printed_events(recording))
    assert jfr.converted_stacks(convert(recording, "--strict").samples) == expected
    assert {"cpu", "alloc", "lock", "sleep"} <= {event for event, _, _ in expected}
    assert {"interpreter", "jit", "marker"} <= {
        kind for _, _, frames in expected for _, _, kind in frames}


def test_weights_and_threads_are_the_recordings(recording):
    done, printed = convert(recording), jfr.printed_events(recording)

    def weights(event):
        return sorted((item["unit"], item["weight"]) for item in done.samples
                      if item["event"] == event)
    count = re.search(r"jdk.ExecutionSample +(\d+)", run("jfr", "summary", recording).stdout)[1]
    assert weights("cpu") == [("nanoseconds", 10 * MS)] * int(count)
    assert weights("alloc") == sorted(("bytes", event["weight"]) for event in printed
                                      if event["event"] == "alloc")
    waits = sorted(float(event["duration"][2:-1]) * 1e9 for event in printed
                   if event["event"] == "lock")
    assert [weight for _, weight in weights("lock")] == pytest.approx(waits, abs=2)
    # The JDK gives no thread for a sample of one that is still being attached.
    assert {"main", "Kassiererin für 店"} <= {item.get("comm") for item in done.samples}
    assert any(item["labels"]["class"] == "[J" for item in done.samples if item["event"] == "alloc")
    assert "stackdepth" in done.stderr and done.report["samples"]["truncated"]


def test_the_table_shows_cpu_time_and_lines(recording):
    lines = pconv(recording, "--by", "line", "--show", "Shop.total").stdout.splitlines()
    assert lines[0].startswith("cpu: ") and re.search(
        r"long Shop.total\(int\)  line 1[56]$", lines[2])


def test_joined_recordings_add_up(recording, tmp_path):
    (tmp_path / "twice.jfr").write_bytes(recording.read_bytes() * 2)
    once = jfr.converted_stacks(convert(recording).samples)
    assert jfr.converted_stacks(convert(tmp_path / "twice.jfr", "--strict").samples) == once + once


def read(folder, *chunks, cut=0, options=()):
    content = b"".join(chunk.content() for chunk in chunks)
    (folder / "in.jfr").write_bytes(content[:len(content) - cut])
    return convert(folder / "in.jfr", *options)


def summary(done):
    return [(item["event"], item["unit"], item["count"], item["weight"],
             item.get("labels", {}).get("state")) for item in done.samples]


def test_each_chunk_has_its_own_types_and_constants(tmp_path):
    first = Chunk()
    first.sample(5, first.stack(WORK, MAIN))
    reordered = {**TYPES, "jdk.ExecutionSample": "*StackTrace stackTrace, java.lang.String note, "
                                                 "*Thread sampledThread, long startTime"}
    second = Chunk(dict(reversed(reordered.items())), first_id=300)
    second.event("jdk.ExecutionSample", second.stack(MAIN), "new",
                 second.constant("Thread", "compiler", 9, b"\0"), 8)
    assert [(item["time"] - 17 * 10 ** 17, item["tid"], item["comm"], functions(item))
            for item in read(tmp_path, first, second).samples] == [
        (5000, 7, "main", ["long app.Main.work(int)", "void app.Main.main(java.lang.String[])"]),
        (8000, 9, "compiler", ["void app.Main.main(java.lang.String[])"])]


def test_a_sample_weighs_the_period_of_its_time_or_only_counts(tmp_path):
    chunk = Chunk()
    for time in 10, 200:
        chunk.sample(time, chunk.stack(MAIN))
    assert summary(read(tmp_path, chunk)) == [("cpu", "count", 1, 1, None)] * 2
    chunk.setting("period", "1 ms", time=100)
    chunk.setting("period", "20 ms", time=20)
    assert [item["weight"] for item in read(tmp_path, chunk).samples] == [20 * MS, MS]


@pytest.mark.parametrize("settings, state, expected", [
    ({"event": "cpu", "interval": "0"}, "STATE_RUNNABLE", ("cpu", "nanoseconds", 1, 10 * MS, None)),
    ({"event": "itimer", "interval": "500"}, "STATE_DEFAULT", ("cpu", "nanoseconds", 1, 500, None)),
    ({"event": "wall", "interval": "0"}, "STATE_SLEEPING",
     ("wall", "nanoseconds", 1, 50 * MS, "blocked")),
    ({"event": "cpu", "wall": "700"}, "STATE_RUNNABLE", ("wall", "nanoseconds", 1, 700, "running")),
    ({"event": "cpu", "wall": "700"}, "STATE_DEFAULT", ("cpu", "nanoseconds", 1, 10 * MS, None)),
    ({"event": "cache-misses", "interval": "99"}, "", ("cache-misses", "count", 1, 99, None))])
def test_async_profilers_options_say_what_was_sampled(tmp_path, settings, state, expected):
    chunk = Chunk()
    chunk.sample(1, chunk.stack(MAIN), state)
    for name, value in settings.items():
        chunk.setting(name, value)
    assert summary(read(tmp_path, chunk)) == [expected]


def test_one_wall_event_stands_for_many_samples(tmp_path):
    chunk = Chunk()
    chunk.setting("event", "wall")
    chunk.setting("interval", "1000")
    chunk.sample(1, chunk.stack(MAIN), "STATE_SLEEPING", samples=40)
    assert summary(read(tmp_path, chunk, options=["--wall"])) == [
        ("wall", "nanoseconds", 40, 40000, "blocked")]


def test_native_kernel_and_inlined_frames(tmp_path):
    chunk = Chunk()
    chunk.sample(1, chunk.stack(
        ("", "vfs_write_[k]", "()L;", 0, "Kernel"), ("", "/lib/libz.so", "()L;", 0, "Native"),
        ("libjvm.so", "Heap::grow", "()L;", 0, "C++"), (*WORK[:4], "Inlined"), WORK,
        (*MAIN[:4], "Inlined"), truncated=True))
    assert [(frame.get("function"), frame.get("module"), frame["kind"], frame.get("inlined", False))
            for frame in read(tmp_path, chunk).samples[0]["frames"]] == [
        ("vfs_write", None, "kernel", False), (None, "/lib/libz.so", "native", False),
        ("Heap::grow", "libjvm.so", "native", False),
        ("long app.Main.work(int)", None, "jit", True),
        ("long app.Main.work(int)", None, "jit", False),
        ("void app.Main.main(java.lang.String[])", None, "jit", True),
        ("[truncated]", None, "marker", False)]


def test_a_cut_file_keeps_its_whole_chunks_and_counts_the_rest(tmp_path):
    chunk = Chunk()
    for time in range(3):
        chunk.sample(time, chunk.stack(MAIN))
    done = read(tmp_path, chunk, chunk, cut=5)
    assert sorted(len(item["frames"]) for item in done.samples) == [0, 0, 0, 1, 1, 1]
    assert re.search(r"cut short or unfinished at offset \d+; the stacks of 3 samples", done.stderr)
    assert "offset" in pconv(tmp_path / "in.jfr", "--strict", status=1).stderr


def test_damage_among_the_events_spares_those_before_it(tmp_path):
    chunk = Chunk()
    chunk.sample(1, chunk.stack(MAIN))
    chunk.events.append(b"\0lost")
    done = read(tmp_path, chunk)
    assert [len(item["frames"]) for item in done.samples] == [1]
    assert f"damaged at offset {chunk.content().index(b'lost') - 1}" in done.stderr


def test_types_that_contain_themselves_end(tmp_path):
    chunk = Chunk({**TYPES, "Void": "", "Loop": "Loop a, Loop b", "Many": "Void[] all",
                   "jdk.ExecutionSample": "Loop loop", "jdk.ThreadPark": "Many many"})
    chunk.event("jdk.ExecutionSample", 1)
    chunk.event("jdk.ThreadPark", 2 ** 62)
    done = read(tmp_path, chunk)
    assert not done.samples and "damaged" in done.stderr


def test_the_format_before_openjdk_is_refused_by_name(tmp_path):
    (tmp_path / "old.jfr").write_bytes(b"FLR\0\0\0\0\x09" + bytes(80))
    assert "JFR of version 0.9" in pconv(tmp_path / "old.jfr", status=1).stderr
