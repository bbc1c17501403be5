"""Stacks of perf record -g, whose walk along frame pointers skips callers and can go astray.

A stack is written as one string, leaf first and up to main, with * after an inferred frame.
"""
import collections
import functools
import os
import platform
import re

import pytest

from support import pprof, stepping, toolchain
from support.commands import convert, functions, pconv, run
from support.perfevent import Event
from support.recording import large_buffer, record
from support.walking import as_walked

GAP, CUT = "[unknown caller]", "[truncated]"
ADVICE = "--call-graph dwarf"
FRAMES = "-O2 -g -fno-omit-frame-pointer -momit-leaf-frame-pointer"
CROSS_GCC = "aarch64-linux-gnu-gcc"
COMPILERS = {
    "x86_64-gcc": "gcc -fcf-protection=none",
    "x86_64-gcc-ibt": "gcc -fcf-protection=full -Wl,-z,ibtplt",
    "x86_64-clang": "clang",
    "aarch64-gcc": CROSS_GCC,
    "aarch64-gcc-signed": f"{CROSS_GCC} -mbranch-protection=standard",
    "aarch64-clang": "clang --target=aarch64-linux-gnu",
}
AARCH64 = [name for name in COMPILERS if name.startswith("aarch64")]

every_build = pytest.mark.parametrize("build", COMPILERS)
Seen = collections.namedtuple("Seen", "truth walked shown")


def program_of(build, flags=FRAMES):
    if build.startswith("x86_64") and platform.machine() != "x86_64":
        pytest.skip("this machine has no compiler for x86-64")
    compiler = f"{COMPILERS[build]} {flags}"
    library = toolchain.build(f"{compiler} -shared -fPIC frames_library.c")
    # Binding at the start keeps the dynamic linker out of the stacks.
    return toolchain.build(f"{compiler} -Wl,-z,now frames.c frames_by_hand.S {library}")


@functools.cache
def trace_of(build):
    return stepping.Trace(build.partition("-")[0], program_of(build), "main", "1", "2")


def up_to_main(names):
    return re.sub(r"(?<!\S)(main\*?) .*", r"\1", " ".join(names))


def written(sample):
    """The C library's names depend on its version and its debug package, so all are one here."""
    def name(frame):
        if os.path.basename(frame.get("module", "")).startswith("libc."):
            return "libc"
        return re.sub(".*@plt$", "stub", frame.get("function", "unnamed"))
    return up_to_main(name(frame) + "*" * frame.get("inferred", False)
                      for frame in sample["frames"])


def namer(trace):
    """Writes a chain of addresses with the names that readelf gives."""
    ranges = []
    for path, bias in trace.mappings:
        is_libc = os.path.basename(path).startswith("libc.")
        code = toolchain.code_segment(path)
        ranges += [(bias + s.start, s.size, s.name)
                   for s in ([] if is_libc else toolchain.symbols(path))]
        ranges.append((bias + code.address, code.size, "libc" if is_libc else "stub"))

    @functools.cache
    def name(address):
        return next((name for start, size, name in ranges if 0 <= address - start < size), "data")
    return lambda chain: up_to_main(name(at - (depth > 0)) for depth, at in enumerate(chain))


@functools.cache
def all_steps(trace, has_link_register):
    write, samples = namer(trace), convert(trace.recording(has_link_register)).samples
    assert len(samples) == len(trace.steps)
    return [Seen(write(step.truth), write(step.walked), written(sample))
            for step, sample in zip(trace.steps, samples)]


def steps_of(build, has_link_register=False):
    """What each instruction of the cases gave. Those of main itself are left out."""
    return [step for step in all_steps(trace_of(build), has_link_register) if "case_" in step.truth]


def shown_for(build, truth, **how):
    return {step.shown for step in steps_of(build, **how) if step.truth == truth}


@every_build
def test_the_caller_of_a_leaf_is_put_back(build):
    assert {step for step in steps_of(build) if step.truth == "leaf case_leaf main"} == {
        ("leaf case_leaf main", "leaf main", "leaf case_leaf* main")}
    assert shown_for(build, "leaf roomy case_large_frame main") == {
        "leaf roomy* case_large_frame main"}
    assert shown_for(build, "leaf recurse recurse recurse case_recursion main") == {
        "leaf recurse* recurse recurse case_recursion main"}


@every_build
@pytest.mark.parametrize("callee, caller", [("brief", "case_prologue"),
                                            ("roomy", "case_large_frame"),
                                            ("library_entry", "case_library")])
def test_the_caller_is_put_back_in_a_prologue_and_an_epilogue(build, callee, caller):
    truth = f"{callee} {caller} main"
    steps = [step for step in steps_of(build) if step.truth == truth]
    skipped = (truth, f"{callee} main", f"{callee} {caller}* main")
    assert steps[0] == steps[-1] == skipped
    assert set(steps) == {skipped, (truth, truth, truth)}


@every_build
def test_the_caller_of_memcpy_is_put_back(build):
    assert shown_for(build, "stub case_memcpy main") == {"stub case_memcpy* main"}
    assert shown_for(build, "libc case_memcpy main") == {"libc case_memcpy* main"}


@every_build
def test_a_call_is_followed_through_a_stub_into_a_library(build):
    assert shown_for(build, "private_leaf library_entry case_library main") == {
        "private_leaf library_entry* case_library main"}
    assert shown_for(build, "library_leaf case_library main") == {
        "library_leaf case_library* main"}


@every_build
def test_an_indirect_call_leaves_a_gap(build):
    assert shown_for(build, "leaf pointed_at case_pointer main") == {
        f"leaf {GAP} case_pointer main"}
    assert shown_for(build, "leaf called_back keeps_no_frame case_frameless_caller main") == {
        f"leaf {GAP} keeps_no_frame case_frameless_caller* main"}


@every_build
def test_a_leaf_that_is_called_through_a_pointer_gets_its_caller(build):
    assert shown_for(build, "leaf case_pointer_to_leaf main") == {
        "leaf case_pointer_to_leaf* main"}


@every_build
def test_a_tail_call_is_followed_where_it_leads_to_one_function(build):
    assert shown_for(build, "leaf jumped_to case_tail_call main") == {
        "leaf jumped_to* case_tail_call main"}
    assert shown_for(build, "leaf case_tail_call_to_leaf main") == {
        "leaf case_tail_call_to_leaf* main"}


@every_build
@pytest.mark.parametrize("caller", ["jumped_to", "rival"])
def test_a_choice_of_tail_calls_leaves_a_gap(build, caller):
    assert shown_for(build, f"leaf {caller} case_either_tail_call main") == {
        f"leaf {GAP} case_either_tail_call main"}


@every_build
def test_a_tail_call_through_a_pointer_leaves_a_gap(build):
    """The two stacks are recorded alike, so either name would be wrong for one of them."""
    for caller in ("jumps_through_pointer", "pointed_at"):
        assert shown_for(build, f"leaf {caller} case_tail_call_through_pointer main") == {
            f"leaf {GAP} case_tail_call_through_pointer main"}


@every_build
def test_a_chain_is_cut_where_it_turns_to_garbage(build):
    """The words that follow are numbers in one call, and the starts of functions in the other."""
    truth = "leaf called_back borrows_frame_pointer case_garbage main"
    astray = {step.walked for step in steps_of(build) if step.truth == truth}
    assert len(astray) == 2 and not any(walked.endswith("main") for walked in astray)
    assert shown_for(build, truth) == {f"leaf {GAP} borrows_frame_pointer {CUT}"}
    assert f"borrows_frame_pointer {CUT}" in shown_for(
        build, "borrows_frame_pointer case_garbage main")


@every_build
def test_a_whole_chain_is_left_alone(build):
    whole = [step for step in steps_of(build) if step.walked == step.truth]
    assert len(whole) > 100
    assert {step for step in whole if step.shown != step.truth} == set()


def agrees(shown, truth):
    """Whether the stack is the true one, but for what its marks say is missing."""
    # The C library calls main through a pointer, so main itself may be in a gap.
    shown = re.sub(f"({re.escape(GAP)}) libc( libc)*( _start)?$", r"\1", shown)
    pattern = (shown.replace("*", "") + " ").replace(f"{GAP} ", r"(\S+ )*")
    return re.fullmatch(pattern.replace(f"{CUT} ", ".+"), truth + " ")


def unmarked_faults(steps):
    """docs/unwinding.md owns up to the two frames that can be lost without a mark."""
    return {step for step in steps if not any(
        agrees(step.shown, truth) for truth in (
            step.truth, re.sub("^recurse recurse", "recurse", step.truth),
            re.sub("^called_back keeps_no_frame", "called_back", step.truth)))}


@every_build
def test_no_instruction_gets_a_wrong_stack(build):
    assert len(steps_of(build)) > 400
    assert unmarked_faults(steps_of(build)) == set()


@pytest.mark.parametrize("build", AARCH64)
def test_the_link_register_gives_what_would_be_inferred_or_missing(build):
    for truth in ("leaf case_leaf main", "libc case_memcpy main", "stub case_memcpy main",
                  "leaf pointed_at case_pointer main", "leaf rival case_either_tail_call main"):
        assert shown_for(build, truth, has_link_register=True) == {truth}
    assert unmarked_faults(steps_of(build, has_link_register=True)) == set()


def test_a_prologue_without_a_symbol():
    """The cross compiler's C library is stripped, and strtol jumps to a private function."""
    steps = [step for step in all_steps(trace_of("aarch64-gcc"), False)
             if step.truth == "libc main"]
    assert {step.walked == step.truth for step in steps} == {False, True}
    assert unmarked_faults(steps) == set()


@pytest.mark.parametrize("machine, go_name, has_link_register", [
    ("x86_64", "amd64", False), ("aarch64", "arm64", False), ("aarch64", "arm64", True)])
def test_go(tmp_path, machine, go_name, has_link_register):
    run("go", "build", "-ldflags=-B 0x" + "61" * 20, "-o", tmp_path / "frames", "frames.go",
        cwd=toolchain.PROGRAMS, env={**os.environ, "GOARCH": go_name})
    trace = stepping.Trace(machine, tmp_path / "frames", "main.outer")
    steps = {Seen(*(stack.replace("main.", "").partition(" outer")[0] for stack in step))
             for step in all_steps(trace, has_link_register)
             if " main.inner " in step.truth}
    assert {step.truth for step in steps} == {"hot inner", "leaf hot inner"}
    assert any(step.walked != step.truth for step in steps)
    assert {step for step in steps if step.shown.replace("*", "") != step.truth} == set()


@pytest.mark.parametrize("build", ["x86_64-gcc", "aarch64-gcc"])
def test_a_chain_that_stops_at_once_is_marked(build):
    trace = trace_of(build)
    write = namer(trace)
    in_leaf = next(step for step in trace.steps if write(step.truth) == "leaf case_leaf main")

    done = convert(trace.recording(steps=[in_leaf._replace(walked=in_leaf.walked[:1])]))
    assert functions(done.samples[0]) == ["leaf", CUT]
    assert done.samples[0]["frames"][1] == {"function": CUT, "kind": "marker"}
    assert done.report["samples"]["truncated"] == 1 and ADVICE in done.stderr

    done = convert(trace.recording(steps=[in_leaf]))
    assert CUT not in functions(done.samples[0])
    assert done.report["samples"]["truncated"] == 0 and ADVICE not in done.stderr


@pytest.mark.parametrize("build", ["x86_64-gcc", "aarch64-gcc"])
def test_an_inferred_frame_has_a_file_and_no_line(build):
    samples = convert(trace_of(build).recording()).samples
    leaf, caller, main, *_ = next(sample["frames"] for sample in samples
                                  if written(sample) == "leaf case_leaf* main")
    source = (toolchain.PROGRAMS / "frames.c").read_text().splitlines()
    assert source[main["line"] - 1].strip() == "case_leaf();"
    assert os.path.basename(caller["file"]) == "frames.c" and "line" not in caller
    assert "inferred" not in leaf and "inferred" not in main


@pytest.mark.parametrize("build", ["x86_64-gcc", "aarch64-gcc"])
def test_every_output_has_the_same_stacks(tmp_path, build):
    trace = trace_of(build)
    write = namer(trace)
    # Formats differ in how they show the C library's unnamed frames, which is beside the point.
    steps = [step for step in trace.steps if re.match("leaf |brief |borrows", write(step.truth))]
    recording = trace.recording(steps=steps)
    expected = collections.Counter(up_to_main(name or "" for name in functions(sample))
                                   for sample in convert(recording).samples)
    assert {"leaf case_leaf main", f"leaf {GAP} case_pointer main",
            f"borrows_frame_pointer {CUT}"} < set(expected)

    pconv(recording, "-o", tmp_path / "out.pprof")
    profile, found = pprof.read(tmp_path / "out.pprof"), collections.Counter()
    for sample in profile.sample:
        found[up_to_main(sample.names)] += sample.value[profile.types.index("samples/count")]
    assert found == expected

    found = collections.Counter()
    for line in pconv(recording, "-t", "collapsed").stdout.splitlines():
        stack, weight = line.rsplit(" ", 1)
        _comm, *names = stack.split(";")
        found[up_to_main(reversed(names))] += int(weight) / Event().period
    assert found == expected


def live_program(flags=FRAMES):
    """On AArch64 perf adds the link register, and the steps above cover that."""
    return program_of("x86_64-gcc", flags)


def test_a_live_recording(tmp_path):
    done = convert(record(tmp_path / "perf.data", [live_program(), 1500, 10000]))
    found = {written(sample) for sample in done.samples}
    assert {"leaf case_leaf* main", "brief case_prologue* main",
            "private_leaf library_entry* case_library main", "leaf jumped_to* case_tail_call main",
            f"leaf {GAP} case_pointer main", f"leaf {GAP} case_either_tail_call main",
            f"leaf {GAP} borrows_frame_pointer {CUT}"} <= found
    assert not {"leaf main", "brief main", "library_leaf main"} & found
    assert ADVICE in done.stderr
    assert done.report["samples"]["truncated"] == sum(
        functions(sample)[-1] == CUT for sample in done.samples)


def test_a_live_recording_of_memcpy(tmp_path):
    """With this length, the copy is long beside the loops."""
    done = convert(record(tmp_path / "perf.data", [live_program(), 100000, 250]))
    found = collections.Counter(written(sample) for sample in done.samples)
    # main's own calls of strtol are far too short for a second sample.
    assert found["libc case_memcpy* main"] > 1 >= found["libc main"]


def test_a_live_recording_without_frame_pointers(tmp_path):
    program = live_program("-O2 -g -fomit-frame-pointer")
    done = convert(record(tmp_path / "perf.data", [program, 300, 10000]))
    in_leaf = [written(sample) for sample in done.samples if functions(sample)[0] == "leaf"]
    assert len(in_leaf) > 10 and all(stack.endswith(CUT) for stack in in_leaf)
    assert ADVICE in done.stderr


def test_live_stacks_agree_with_those_unwound_from_copies(tmp_path):
    copied = record(tmp_path / "copied.data", [live_program(), 5000, 1000], "--call-graph",
                    "dwarf,16384", large_buffer(), pipe=True)
    (tmp_path / "walked.data").write_bytes(as_walked(copied.read_bytes()))
    unwound, mended = convert(copied).samples, convert(tmp_path / "walked.data").samples
    assert len(unwound) == len(mended)
    steps = [Seen(written(truth), None, written(ours)) for truth, ours in zip(unwound, mended)
             if re.search("case_.* main$", written(truth))]
    assert sum("*" in step.shown for step in steps) > 10
    assert unmarked_faults(steps) == set()
