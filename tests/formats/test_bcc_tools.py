"""The layouts of each tool of bcc and libbpf-tools, and what is none of theirs or bpftool's."""
import json
import shutil
import subprocess
import sys

import pytest

from support import bpf
from support.commands import TESTDATA, convert, functions, pconv, run
from support.texts import fields, kinds, read, stacks

PROFILE = "Sampling at 49 Hertz of all threads by user + kernel stack for 5 secs.\n\n"
ENTRY = "entry_SYSCALL_64_after_hwframe"
TRACER = ["bpf_prog_26ce0159c83ff26f_sched_switch", "bpf_trace_run4"]
TASK = "-                app (8)"


def record(*lines, value=25):
    return "".join(f"    {line}\n" for line in lines) + f"        {value}\n\n"


@pytest.mark.parametrize("tracer", [TRACER, ["unknown", "bpf_trace_run4", "__traceiter_x"]])
def test_offcputime_without_a_greeting(tracer):
    conversion = read(record("main", TASK) + record(*tracer, "__schedule", ENTRY, "read", TASK))
    assert stacks(conversion, event="off-cpu", unit="microseconds", tid=8, pid=None) == {
        "main": 25, f"read;{ENTRY};__schedule": 25}
    assert not conversion.report["warnings"]


def test_a_sampled_bpf_program_keeps_its_time():
    (sample,) = read(PROFILE + record(*TRACER, "__schedule", TASK)).samples
    assert functions(sample) == [*TRACER, "__schedule"]


@pytest.mark.parametrize("greeting, lines, expected", [
    (PROFILE, ["copy+0x1 [kernel]", "xfs_read+0x2 [xfs]", "vfs_read+0x3 [kernel]", "f+0x4 [a]"],
     "kkkn"),
    (PROFILE, ["asm_exc_mine+0x1 [app]", "main+0x3 [app]"], "nn"),
    (PROFILE, ["asm_parse_line", "system_call_wrapper", "main"], "nnn"),
    (PROFILE, ["copy_[k]", "vfs_read_[k]", "read"], "kkn"),
    (PROFILE, ["copy", "[Missed User Stack]"], "km"),
    (PROFILE.replace("user + ", ""), ["copy", "vfs_read"], "kk"),
])
def test_whose_frames(greeting, lines, expected):
    (sample,) = read(greeting + record(*lines, TASK)).samples
    assert "".join(kind[0] for kind in kinds(sample)) == expected
    assert not any(name.endswith("_[k]") for name in functions(sample))


@pytest.mark.parametrize("text", [
    record("target:          pool 2", "ffffffff810df082 try_to_wake_up+0x1",
           "ffffffff81a000e0 kthread+0x2", "waker:           feeder 1"),
    "\n\ttarget:          pool 2\n\tffffffffc00009ce bpf_prog_78f6c7a40beeb712_sched_wakeup\n"
    "\tffffffff810df082 try_to_wake_up\n\tffffffff81a000e0 kthread\n"
    "\t          waker: feeder 1\n\t25\n"], ids=["bcc", "libbpf"])
@pytest.mark.parametrize("greeting", ["Tracing blocked time (us) by kernel stack\n", ""])
def test_wakeuptime(greeting, text):
    assert stacks(read(greeting + text), unit="microseconds", comm="pool 2", tid=None,
                  labels={"waker": "feeder 1"}) == {"kthread;try_to_wake_up": 25}


def test_offwaketime_has_two_kernel_stacks():
    (sample,) = read(record("waker:  b 9", "write", "-", "try_to_wake_up", "--       --",
                            "schedule", "-", "read", "target:  a 8")).samples
    assert fields(sample, "function", "kind") == [
        ("write", "native"), ("try_to_wake_up", "kernel"), ("--", "marker"),
        ("schedule", "kernel"), ("read", "native")]


def leaks(frames, *sizes):
    return "Attaching to pid 70, Ctrl+C to quit.\n" + "".join(
        "[9:5:1] Top 10 stacks with outstanding allocations:\n\taddr = 55d0 size = 100\n"
        f"\t{size} bytes in {size // 100} allocations from stack\n{frames}" for size in sizes)


BCC_FRAMES = "\t\t0x000055dbd091a3ae\tleak+0xe [w]\n\t\t0x000055dbd091a1ba\tmain+0x8a [w]\n"


@pytest.mark.parametrize("frames", [
    BCC_FRAMES, "\t\tleak+0xe [w]\n\t\tmain+0x8a [w]\n",
    "\t0 [<000055dbd091a3ae>] leak+0xe [/srv/w]\n\t1 [<000055dbd091a1ba>] main+0x8a [/srv/w]\n",
    "\t0 [<000055dbd091a3ae>] leak+0xe /src/w.c:3\n\t1 [<000055dbd091a1ba>] main+0x8a\n",
], ids=["bcc", "combined", "libbpf", "blazesym"])
def test_memleak_counts_its_last_report(frames):
    conversion = read(leaks(frames, 1200, 3100))
    assert stacks(conversion, event="inuse_space", unit="bytes", pid=70) == {"main;leak": 3100}
    assert stacks(conversion, event="inuse_objects") == {"main;leak": 31}
    assert json.loads(pconv("-", "-t", "top-json", input=leaks(frames, 900)).stdout)["total"] == 900


def test_memleak_that_is_cut_or_has_more_stacks():
    text = leaks(BCC_FRAMES, 1200, 3100)[:-12]
    assert stacks(convert("-", input=text.encode()), unit="bytes") == {"main;leak": 1200}
    pconv("-", "--strict", input=text, status=1)
    assert "-T" in read(leaks(BCC_FRAMES, 100).replace("Top 10", "Top 1")).stderr


def test_the_delimiter_is_no_frame():
    conversion = read(f"a;main;read;-;{ENTRY};copy 3\na;main 2\na;f;- 1\n"
                      f"a;read;-;{ENTRY};--;wake;-;write;b 4\n")
    assert {";".join(f"{name}:{kind[0]}" for name, kind in fields(sample, "function", "kind"))
            for sample in conversion.samples} == {
        f"copy:k;{ENTRY}:k;read:n;main:n;a:n", "main:n;a:n", "f:n;a:n",
        f"b:n;write:n;wake:k;--:m;{ENTRY}:k;read:n;a:n"}
    assert stacks(read("main;-;negate 3\n")) == {"main;-;negate": 3}


def test_a_cut_inside_the_last_stack_is_damage():
    text = PROFILE + record("read", TASK) + record("write", TASK, value=1200)
    for end in range(text.rindex("write") + 1, len(text) - 1):
        pconv("-", "--strict", input=text[:end], status=1)
    assert stacks(convert("-", input=text[:-4].encode())) == {"read": 25}


def test_a_stack_without_its_number_joins_no_other():
    text = PROFILE + f"    read\n    {TASK}\n" + record("write", TASK)
    conversion = convert("-", input=text.encode())
    assert stacks(conversion) == {"write": 25}
    assert "line 3" in conversion.stderr


@pytest.mark.parametrize("ending", ["txt", "json"])
def test_a_cut_inside_bpftools_last_entry_is_damage(ending):
    dumps = TESTDATA / "dumps"
    options = ["--bpf-stacks", dumps / f"stacks.{ending}", "--bpf-key", bpf.KEY_LAYOUT]
    text = (dumps / f"bare_counts.{ending}").read_text().split("Found")[0].rstrip()
    for cut in range(1, 40):
        pconv("-", "--strict", *options, input=text[:-cut], status=1)
        pconv("-", "--strict", *options, input=text[:-cut] + "\n", status=1)


@pytest.mark.parametrize("text", [
    "sizes:\n    small\n    12\n    large\n    30\n",
    "Sampling at the river\nwas cold\n",
    'Tracing 3 functions for "vfs_*"... Hit Ctrl-C to end.\nFUNC  COUNT\nvfs_read  three\n',
    "key: colour\nvalue: red\n", '[{"key": "colour", "value": "red"}]\n'])
def test_other_text_is_not_claimed(text):
    message = pconv("-", input=text, status=1).stderr
    assert "stack" not in message and "bpftool" not in message


@pytest.mark.parametrize("tool", ["offcputime", "wakeuptime"])
def test_real_libbpf_tools(tool):
    if reason := bpf.refusal():
        pytest.skip(f"the kernel forbids BPF: {reason}")
    program = shutil.which(tool, path="/usr/sbin")
    if not program:
        pytest.skip("libbpf-tools is not installed")
    with subprocess.Popen([sys.executable, "-c", "import time\nwhile 1: time.sleep(.01)"]) as child:
        try:
            text = run(program, "-p", str(child.pid), "1").stdout
        finally:
            child.kill()
    samples = read(text).samples
    printed = sum(int(line) for line in text.splitlines() if line.strip().isdigit())
    assert sum(sample["weight"] for sample in samples) == printed > 0
    assert {(sample["event"], sample["unit"], sample.get("tid")) for sample in samples} == {
        ("off-cpu", "microseconds", child.pid if tool == "offcputime" else None)}
    # Deeper frames are of whatever the timer interrupted, which may be another test's BPF program.
    assert not any(name and name.startswith("bpf_") for s in samples for name in functions(s)[:1])
