"""Whole stacks with no flags, whether or not the code keeps frame pointers."""
import os
import pathlib
import struct
import subprocess

import pytest

from support import recording, toolchain
from support.commands import convert, functions, run
from support.events import hottest, kept_up, prec, share_whole


@pytest.fixture(autouse=True)
def allowed(tmp_path, monkeypatch):
    recording.require(kernel=False)
    monkeypatch.chdir(tmp_path)


def mixed():
    return toolchain.build("gcc -O1 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls "
                           "mixed_frames.c")


def stacks_of_leaf(*arguments):
    done = convert("perf.data", *arguments)
    stacks = [functions(sample) for sample in done.samples if functions(sample)[0] == "leaf"]
    assert len(stacks) > 100
    return stacks


def unpacked_records():
    content = pathlib.Path("perf.data").read_bytes()
    at, size = struct.unpack_from("QQ", content, 40)
    end, packed = at + size, b""
    while at < end:
        kind, _, size = struct.unpack_from("IHH", content, at)
        packed += content[at + 8:at + size] if kind == 81 else b""
        at += size
    # The stream has no end, which zstd complains of after writing it all.
    return subprocess.run(["zstd", "-dc"], input=packed, capture_output=True).stdout


@pytest.mark.parametrize("depth", [3, 100])
def test_the_chain_goes_on_where_the_copy_ends(depth):
    prec(mixed(), depth)
    expected = ["leaf", "inner", "outer", *["descend"] * depth, "main"]
    for stack in stacks_of_leaf():
        assert stack[:len(expected)] == expected and "[truncated]" not in stack


def test_a_stack_beyond_both_is_marked():
    if int(open("/proc/sys/kernel/perf_event_max_stack").read()) > 300:
        pytest.skip("the kernel follows more frames than the program has")
    prec(mixed(), 300)
    for stack in stacks_of_leaf():
        assert stack[:3] == ["leaf", "inner", "outer"] and stack[-1] == "[truncated]"
        assert set(stack[3:-1]) == {"descend"}


def test_the_mark_of_the_join_never_shows():
    prec(mixed(), 100)
    done = convert("perf.data", "--no-symbolize")
    assert max(len(sample["frames"]) for sample in done.samples) > 100
    assert not any("[chain]" in functions(sample) for sample in done.samples)


def test_another_recorders_copy_is_joined_too():
    """perf leaves out the chain beside a copy, so prec's sparse copies are made into plain ones."""
    prec(mixed(), 100)
    expected = stacks_of_leaf()
    records, plain, at = unpacked_records(), b"", 0
    while at < len(records):
        kind, misc, size = struct.unpack_from("IHH", records, at)
        body, at = records[at + 8:at + size], at + size
        if kind == 9 and b"STK1" in body:
            annex = body.index(b"STK1")
            kept = struct.unpack_from("I", body, annex + 12)[0]
            words, place = [0x55] * 8192, 0
            for word, gap in zip(struct.unpack_from(f"{kept}Q", body, annex + 16),
                                 struct.unpack_from(f"{kept}H", body, annex + 16 + 8 * kept)):
                place += gap
                words[place] = word
            body = body[:annex - 8] + struct.pack("1026Q", 8192, *words[:1024], 8192)
        plain += struct.pack("IHH", kind, misc, 8 + len(body)) + body
    content = bytearray(pathlib.Path("perf.data").read_bytes()[:struct.unpack_from(
        "Q", pathlib.Path("perf.data").read_bytes(), 40)[0]])
    content[48:56], content[72:80] = struct.pack("Q", len(plain)), bytes(8)
    pathlib.Path("perf.data").write_bytes(content + plain)
    assert stacks_of_leaf() == expected


def test_the_programs_data_stays_out_and_the_file_is_small():
    said = prec(mixed(), 100).stderr
    records = unpacked_records()
    assert b"STK1" in records and b"password" not in records and kept_up(said)
    assert os.path.getsize("perf.data") < 1000 * len(convert("perf.data").samples)
    prec("--call-graph", "dwarf", mixed(), 100)
    assert b"password" in pathlib.Path("perf.data").read_bytes()


def test_none_has_only_the_leaf():
    prec("--call-graph", "none", mixed(), 3)
    assert {tuple(stack) for stack in stacks_of_leaf()} == {("leaf",)}


def test_a_rust_release_build():
    rustc = toolchain.runtime("rust", "rustc")
    run(rustc, "-Copt-level=3", "-o", "sorting", toolchain.PROGRAMS / "sorting.rs")
    prec("./sorting")
    samples = convert("perf.data").samples
    assert share_whole(samples) >= 0.99 and hottest(samples) == "sorting::weigh"
    assert all("sorting::main" in functions(sample) for sample in samples
               if functions(sample)[0] == "sorting::weigh")


def test_go_on_its_system_stack_keeps_its_goroutines_frames():
    prec("--duration", 1, "go", "build", "-a", "-o", "/dev/null", "fmt")
    samples = convert("perf.data").samples
    switched = [names for names in map(functions, samples) if "runtime.systemstack" in names]
    assert share_whole(samples) > 0.97 and len(switched) > 10
    assert sum(names[-1] == "runtime.goexit" for names in switched) > 0.5 * len(switched)
