"""Recordings made now, by this machine's perf and kernel, against perf script."""
import os
import shutil

import pytest

from support.commands import convert, functions, recorded_frames
from support.recording import host_kallsyms, perf_script, record
from support.toolchain import build, build_go, symbols

# Without optimization every function keeps its frame, so call chains are whole.
WORKLOAD = "gcc -g -O0 -pthread workload.c"


def paired(recording, conversion):
    """Each of our samples with perf's, once it is clear that both saw the same ones."""
    ours = sorted(conversion.samples, key=lambda s: (s["time"], s["tid"]))
    theirs = sorted(perf_script(recording), key=lambda s: (s.time, s.tid))
    assert theirs
    assert [(s["comm"], s["pid"], s["tid"], s["time"], s["weight"]) for s in ours] == [
        s[:5] for s in theirs]
    return list(zip(ours, theirs))


def comparable_frames(pairs):
    """perf looks return addresses up as they are, so it is wrong where one starts a function."""
    for ours, theirs in pairs:
        frames = recorded_frames(ours)
        # A chain may only be cut at a word that follows no call.
        for cut in theirs.frames[len(frames):][:1]:
            assert frames and (cut.module == "[unknown]" or not cut.offset)
        assert len(frames) <= len(theirs.frames)
        for depth, (frame, reference) in enumerate(zip(frames, theirs.frames)):
            if depth == 0 or reference.offset:
                yield frame, reference


def assert_agrees_with_perf(recording, conversion, program):
    # perf also makes names up: for PLT stubs, and for the space after symbols without a size.
    sized = {symbol.name for symbol in symbols(program)}
    names = [(frame.get("function"), reference.function)
             for frame, reference in comparable_frames(paired(recording, conversion))
             if reference.module == str(program) and reference.function in sized]
    assert names
    assert [pair for pair in names if pair[0] != pair[1]] == []


def as_perf_names(*arguments, **how):
    return convert(*arguments, "--no-inline", "--no-demangle", **how)


@pytest.mark.parametrize("options, pipe, verified", [
    ([], False, True),
    ([], True, False),
    (["--compression-level"], False, False),
    (["--compression-level"], True, False),
    (["--threads"], False, True),
    (["--buildid-mmap"], True, True),
], ids=["file", "pipe", "compressed", "compressed-pipe", "threads", "pipe-with-build-ids"])
def test_workload(options, pipe, verified, tmp_path):
    program = build(WORKLOAD)
    recording = record(tmp_path / "perf.data", [program], *options, pipe=pipe)
    conversion = (as_perf_names("-", input=recording.read_bytes()) if pipe
                  else as_perf_names(recording))
    assert_agrees_with_perf(recording, conversion, program)
    # A newer perf records build ids in every mode.
    assert conversion.module("program")["verified"] in (verified, True)

    # The child never calls exec, so it has only the mappings that it inherited.
    stacks = {(s["comm"], s["pid"] == s["tid"], *functions(s)[:3]) for s in conversion.samples}
    assert stacks >= {("program", True, "spin", "repeat", "main"),
                      ("program", True, "spin", "repeat", "in_child"),
                      ("worker", False, "spin", "repeat", "in_thread")}


def test_go(tmp_path):
    recording = record(tmp_path / "perf.data", [build_go()])
    assert_agrees_with_perf(recording, as_perf_names(recording), build_go())
    stacks = [functions(sample)[:3] for sample in convert(recording).samples]
    assert ["main.mix", "main.(*hasher).add", "main.spin"] in stacks


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
def test_kernel_frames(pipe, tmp_path):
    addresses = host_kallsyms()
    recording = record(tmp_path / "perf.data", [build(WORKLOAD)], pipe=pipe, kernel=True)
    pairs = paired(recording, as_perf_names(recording))
    names = {(frame.get("function"), reference.function)
             for frame, reference in comparable_frames(pairs)
             if reference.module == "[kernel.kallsyms]" and reference.function in addresses}
    assert names
    # Of several names for one address, either tool may pick any.
    assert [(ours, theirs) for ours, theirs in names
            if not addresses.get(ours, set()) & addresses[theirs]] == []


@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
def test_a_program_rebuilt_after_the_recording_gives_no_names(pipe, tmp_path):
    program = shutil.copy(build(WORKLOAD), tmp_path / "app")
    recording = record(tmp_path / "perf.data", [program], pipe=pipe)
    os.rename(shutil.copy(build(WORKLOAD + " -Dspin=spun"), tmp_path / "new"), program)
    conversion = convert(recording)
    module = conversion.module("app")
    assert module["named"] == 0 < module["unnamed"]
    assert str(program) in conversion.stderr


def test_a_program_replaced_during_the_recording_gives_no_names(tmp_path):
    """perf then lists the build id of the new file, which never ran."""
    program = shutil.copy(build(WORKLOAD), tmp_path / "app")
    other = shutil.copy(build(WORKLOAD + " -Dspin=spun"), tmp_path / "new")
    script = f"{program}; sleep 1; mv {other} {program}; {build(WORKLOAD)}"
    conversion = convert(record(tmp_path / "perf.data", ["sh", "-c", script]))
    assert conversion.module("app")["named"] == 0 < conversion.module("app")["unnamed"]
    assert conversion.module("program")["named"] > 0
