"""Stacks from registers and copies of the stack."""
import os
import platform
import re
import shutil
import subprocess

import pytest

from support import snapshot, toolchain
from support.commands import TESTDATA, convert, functions, run
from support.perfdata import PerfData
from support.recording import large_buffer, record
from support.snapshot import INLINED_STACK, Snapshot, own_functions

AWKWARD = "gcc -O2 -g -fomit-frame-pointer -fno-builtin -fcf-protection=none awkward.c"
CROSS_ROOT = "/usr/aarch64-linux-gnu"


def unwound(folder, command, size=8192, *options):
    return convert(record(folder / "perf.data", command, "--call-graph", f"dwarf,{size}",
                          large_buffer(), "-k", "mono", cwd=folder), *options)


def stacks_through(done, function):
    found = [own_functions(sample) for sample in done.samples if function in functions(sample)]
    assert len(found) > 10
    return found


def test_a_stack_deeper_than_its_copy_is_marked(tmp_path):
    program = toolchain.build(AWKWARD)
    done = unwound(tmp_path, [program, "deep"])
    stacks = stacks_through(done, "spin")
    assert {(stack[0], *set(stack[1:-1]), stack[-1]) for stack in stacks} == {
        ("spin", "recurse", "[truncated]")}
    assert done.report["samples"]["truncated"] >= len(stacks)
    assert "--call-graph dwarf,65528" in done.stderr and "% of stacks truncated" in done.stderr
    marker = [s for s in done.samples if "spin" in functions(s)][0]["frames"][-1]
    assert marker == {"function": "[truncated]", "kind": "marker"}

    stacks = stacks_through(unwound(tmp_path, [program, "deep"], 65528), "spin")
    assert set(map(tuple, stacks)) == {("spin", *["recurse"] * 51, "main", "_start")}


def test_an_interrupted_address_is_exact(tmp_path):
    stacks = stacks_through(unwound(tmp_path, [toolchain.build(AWKWARD), "signal"], 32768), "spin")
    assert set(map(tuple, stacks)) == {("spin", "spin_and_leave", "trap", "main", "_start")}


def test_the_vdso(tmp_path):
    done = unwound(tmp_path, [toolchain.build(AWKWARD), "vdso"])
    in_vdso = [s for s in done.samples if s["frames"][0].get("module") == "[vdso]"]
    assert len(in_vdso) > 10
    assert {tuple(own_functions(s)[-3:]) for s in in_vdso} == {("read_clock", "main", "_start")}


@pytest.mark.parametrize("flags", ["", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold",
                                   "-Wl,-z,now", "-fcf-protection=full -Wl,-z,ibtplt"])
def test_plt_stubs(tmp_path, flags):
    if "ibt" in flags and platform.machine() != "x86_64":
        pytest.skip("only x86-64 has this kind of stub")
    done = unwound(tmp_path, [toolchain.build(f"{AWKWARD} {flags}"), "stub"])
    # The first call goes on into the loader, and a sample may land there.
    assert {tuple(stack) for stack in stacks_through(done, "call_stub")
            if not stack[-4:][0].startswith("_dl_runtime_resolve")} == {
        ("labs@plt", "call_stub", "main", "_start"), ("call_stub", "main", "_start")}
    assert all("call_stub" in functions(s) for s in done.samples if "labs@plt" in functions(s))


@pytest.mark.parametrize("flags", ["", "-ldflags=-s -w"])
def test_go(tmp_path, flags):
    run("go", "build", *filter(None, [flags]), "-o", tmp_path / "busy", "busy.go",
        cwd=toolchain.PROGRAMS)
    stacks = stacks_through(unwound(tmp_path, [tmp_path / "busy"]), "main.mix")
    assert {tuple(stack[stack.index("main.mix"):]) for stack in stacks} == {
        ("main.mix", "main.step", "main.loop", "main.main", "runtime.main", "runtime.goexit")}


def test_a_jits_unwinding_records(tmp_path):
    if platform.machine() != "x86_64":
        pytest.skip("the JIT writes x86-64 code")
    done = unwound(tmp_path, [toolchain.build("gcc -O2 -g -fno-ipa-icf -fno-optimize-sibling-calls "
                                              "tiny_jit.c"), "--no-frame-pointer"])
    assert {tuple(stack) for stack in stacks_through(done, "second")} == {
        ("second", "call_second", "main", "_start"),
        ("second", "call_moved_second", "main", "_start")}


def test_python_with_perf_jit(tmp_path):
    python = toolchain.runtime("python3.13", "python3.13")
    if subprocess.run([python, "-X", "perf_jit", "-c", ""], cwd=tmp_path).returncode:
        pytest.skip(f"{python} has no -X perf_jit")
    done = unwound(tmp_path, [python, "-X", "perf_jit", TESTDATA / "python/fib.py"], 32768,
                   "--fold-runtime")
    os.remove(f"/tmp/jit-{done.samples[0]['pid']}.dump")
    for stack in stacks_through(done, "key"):
        callers = stack[stack.index("key"):]
        assert "builtin_sorted" in callers and callers[-3:] == ["main", "<module>", "_start"]


def aarch64(flags, *arguments):
    program = toolchain.build(
        f"aarch64-linux-gnu-gcc -O2 -g -fomit-frame-pointer {flags} snapshot.c")
    return Snapshot(program, *arguments, machine="aarch64", root=CROSS_ROOT,
                    runner=["qemu-aarch64", "-cpu", "max", "-L", CROSS_ROOT])


def stack_words(taken):
    return [int.from_bytes(taken.stack[at:at + 8], "little")
            for at in range(0, len(taken.stack), 8)]


@pytest.mark.parametrize("flags", ["", "-mbranch-protection=standard",
                                   "-fno-asynchronous-unwind-tables -fno-unwind-tables"])
def test_aarch64(tmp_path, flags):
    taken = aarch64(flags)
    if "branch" in flags:
        start, size, *_ = taken.maps[0]
        assert any(word >> 48 and word % 2**48 - start in range(size)
                   for word in stack_words(taken)), "no return address is signed"
    assert own_functions(convert(taken.recording(tmp_path)).samples[0]) == INLINED_STACK


def test_an_aarch64_signal_frame(tmp_path):
    """qemu keeps the trampoline in a page of its own. A kernel has it in the vDSO, without CFI."""
    taken = aarch64("", "signal")
    vdso = tmp_path / "vdso.so"
    run("aarch64-linux-gnu-gcc", "-shared", "-nostdlib", "-Wl,--build-id,-e0", "-x", "assembler",
        "-", "-o", vdso, input=".globl sigreturn\n.type sigreturn, %function\nnop\n"
        "sigreturn: mov x8, 139\nsvc 0\n.size sigreturn, 8\n")
    trampoline = taken.sort_returns_to
    at = toolchain.starts(vdso)["sigreturn"]
    taken.maps.append([trampoline - at, at + 8, 0, str(vdso), toolchain.build_id(vdso)])
    assert own_functions(convert(taken.recording(tmp_path)).samples[0]) == [
        *INLINED_STACK[:-2], "sigreturn", "main", "_start"]


def test_code_without_rules_falls_back_on_its_frame_pointer(tmp_path):
    program = toolchain.build("clang -O2 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer "
                              "-fno-asynchronous-unwind-tables -fno-unwind-tables snapshot.c")
    (sample,) = convert(Snapshot(program).recording(tmp_path)).samples
    assert own_functions(sample) == snapshot.PHYSICAL_STACK


def test_a_program_linked_by_mold(tmp_path):
    program = toolchain.build("gcc -O2 -g -fomit-frame-pointer -fuse-ld=mold snapshot.c")
    assert "mold" in run("readelf", "-p", ".comment", program).stdout
    (sample,) = convert(Snapshot(program).recording(tmp_path)).samples
    assert own_functions(sample) == INLINED_STACK


def test_rules_after_the_terminator_that_bolt_leaves(tmp_path):
    """BOLT 16 ends the rules of the code that it has moved, and then appends all the old ones."""
    if not shutil.which("llvm-bolt-16") or platform.machine() != "x86_64":
        pytest.skip("no BOLT 16 for x86-64")
    program = tmp_path / "bolted"
    run("llvm-bolt-16", toolchain.build("gcc -O2 -fomit-frame-pointer -Wl,-q snapshot.c"),
        "-o", program, "-reorder-blocks=reverse", "-skip-funcs=compare,sort")
    moved, kept, *_ = (
        {int(start, 16) for start in re.findall(r"FDE .* pc=(\w+)", part)}
        for part in run("readelf", "-wf", program).stdout.split("ZERO terminator"))
    starts = toolchain.starts(program)
    assert starts["main"] in moved and {starts["compare"], starts["sort"]} <= kept - moved
    (sample,) = convert(Snapshot(program).recording(tmp_path)).samples
    assert own_functions(sample) == snapshot.PHYSICAL_STACK


def test_every_cut_of_the_copy_gives_the_start_of_the_stack(tmp_path):
    taken = Snapshot(toolchain.build("gcc -O2 -g -fomit-frame-pointer snapshot.c"))
    depths = set()
    for size in range(1, len(taken.stack), 72):
        stack = own_functions(convert(taken.recording(tmp_path, stack_size=size)).samples[0])
        assert stack in (INLINED_STACK, [*INLINED_STACK[:len(stack) - 1], "[truncated]"])
        depths.add(len(stack))
    assert len(depths) > 3


def test_a_callchain_at_the_kernels_limit_is_marked(tmp_path):
    data = PerfData()
    data.sample(7, [0x1000] * 126)
    data.sample(7, [0x1000] * 127)
    done = convert(data.write(tmp_path / "perf.data"))
    assert [functions(sample)[-1] for sample in done.samples] == [None, "[truncated]"]
    assert "perf_event_max_stack" in done.stderr
