"""The same bytes at any thread count, from inputs that keep every phase's threads busy."""
import platform
import random
import shutil

import pytest

from support import recording, toolchain
from support.commands import pconv
from support.jitdump import JitDump
from support.perfdata import PerfData
from support.perfevent import Event

ENDINGS = "pprof folded svg speedscope.json trace.json.gz jsonl.zst otlp".split()


def converted(path, threads, endings):
    outputs = [path.with_name(f"{threads}.{ending}") for ending in endings]
    report = path.with_name("report")
    pconv(path, "-j", threads, "--report", report, *(f"-o{output}" for output in outputs))
    return [output.read_bytes() for output in [*outputs, report]]


def collapsed(path, threads):
    return pconv(path, "-j", threads, "-t", "collapsed", "--group-by", "none",
                 "--weight", "samples").stdout.splitlines()


@pytest.mark.parametrize("call_graph", ["fp", "dwarf,4096"])
def test_many_processes(tmp_path, call_graph):
    program = toolchain.build("g++ -O1 -g -pthread questions.cc")
    path = recording.record(
        tmp_path / "perf.data", ["sh", "-c", 'for n in $(seq 60); do "$0" work 4 4 | sort; done',
                                 program], "--call-graph", call_graph, "-c", 50000, kernel=True)
    assert path.stat().st_size > 1 << 20
    # Frames are shared between processes only where no output has a timeline.
    for endings in ENDINGS, ENDINGS[:3]:
        assert converted(path, 1, endings) == converted(path, 5, endings)


def library_of_callers(count):
    """`main` calls each of `count` functions that keep a frame, and each of those calls a leaf."""
    def function(name, *lines):
        return "\n".join([f".type {name}, @function", f"{name}:", ".cfi_startproc", *lines, "ret",
                          ".cfi_endproc", f".size {name}, . - {name}", ""])

    frame = ["push %rbp", ".cfi_def_cfa_offset 16", ".cfi_offset rbp, -16", "mov %rsp, %rbp",
             ".cfi_def_cfa_register rbp"]
    return toolchain.assemble(
        function("leaf", "nop") + "".join(function(f"f{n}", *frame, "call leaf")
                                          for n in range(count))
        + function("main", *frame, *(f"call f{n}" for n in range(count))), "-Wl,--eh-frame-hdr")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the library is written for x86-64")
def test_callers_are_put_back_in_more_files_than_are_kept_open(tmp_path):
    files, callers, prologue, call = 40, 100, 4, 5
    library, data = library_of_callers(callers), PerfData()
    at, code = toolchain.starts(library), toolchain.code_segment(library)
    biases = [0x7f0000000000 + (number << 20) for number in range(files)]
    for number, bias in enumerate(biases):
        copy = shutil.copy(library, tmp_path / f"{number}.so")
        data.mmap(7, bias + code.address, code.size, copy, code.offset,
                  build_id=toolchain.build_id(library))
    for n in range(callers):
        for bias in biases:
            returned_to = at["main"] + prologue + call * (n + 1)
            data.sample(7, [bias + at["leaf"], bias + returned_to])
    path = data.write(tmp_path / "perf.data")
    assert converted(path, 1, ENDINGS) == converted(path, 5, ENDINGS)
    assert collapsed(path, 5) == sorted(
        f"[truncated];main ({file}.so);f{n} ({file}.so);leaf ({file}.so) 1"
        for n in range(callers) for file in range(files))


@pytest.mark.parametrize("folder", [".", "elsewhere"])
def test_a_jitdump_that_is_read_during_the_first_pass(tmp_path, folder):
    code, count = 0x7f1200000000, 20000
    dump, data = JitDump(), PerfData(Event(flags=("use_clockid",)))
    (tmp_path / "elsewhere").mkdir()
    for n in range(count):
        dump.load(100 + n, code + 16 * n, 16, f"f{n}")
    dump.write(tmp_path / folder)
    data.mmap(7, code, 16 * count, "//anon", time=1)
    data.mmap(7, 0x500000, 0x1000, str(tmp_path / "elsewhere/jit-7.dump"), time=2)
    for n in range(count):
        data.sample(7, [code + 16 * n], time=count + 100 + n)
    path = data.write(tmp_path / "perf.data")
    assert collapsed(path, 3) == sorted(f"f{n} 1" for n in range(count))


def test_a_jvms_names_are_withheld_while_the_others_are_looked_up(tmp_path):
    """Methods lie 256 KiB apart. Code that the map lacks runs last, beside every third one."""
    pid, code, apart, methods = 4000001, 0x7f1200000000, 256 << 10, 3000
    starts = [code + apart * number for number in range(methods)]
    (tmp_path / f"perf-{pid}.map").write_text("".join(
        f"{start:x} 40 void App.m{number}()\n{start + 0x1000:x} 40 void App.end{number}()\n"
        for number, start in enumerate(starts)))
    data = PerfData()
    data.comm(pid, "java", exec=True, time=1)
    data.mmap(pid, 0x400000, 0x10000, "/no/such/jdk/libjvm.so", time=2)
    data.mmap(pid, code, apart * methods, "//anon", time=3)
    for time, address in enumerate([*starts, *(start + 0x800 for start in starts[::3])], 10):
        data.sample(pid, [address], time=time)
    path = data.write(tmp_path / "perf.data")
    named = {line.split(";")[-1].split("(")[0] for line in collapsed(path, 4) if "App" in line}
    assert named == {f"void App.m{number}" for number in range(methods) if number % 3}
    assert converted(path, 1, ENDINGS[:3]) == converted(path, 7, ENDINGS[:3])


def test_text_that_goes_on_bringing_new_names(tmp_path):
    """Each line shares callers with the one before, some of which are new to its thread."""
    lines = [f"main;{'x' * 200}{n // 900};caller{n // 7};leaf{n % 7} {n + 1}" for n in range(60000)]
    path = tmp_path / "input"
    path.write_text("\n".join(lines) + "\n")
    for threads in 1, 2, 5:
        assert pconv(path, "-t", "collapsed", "-j", threads).stdout.splitlines() == sorted(lines)


def test_text(tmp_path):
    path = tmp_path / "input"
    path.write_text("".join(f"main;{'x' * 200}{n % 701};leaf{n % 53} {n}\n" for n in range(40000)))
    assert converted(path, 1, ENDINGS[:3]) == converted(path, 5, ENDINGS[:3])


@pytest.mark.parametrize("weights, options", [
    ("{0}", []), ("{0}", ["--reverse"]), ("{0}", ["--min-width", "0.01%"]), ("1", []),
    ("{0} {1}", [])], ids=["uneven", "reversed", "wide", "tied", "compared"])
def test_a_flame_graph_with_more_frames_than_it_keeps(tmp_path, weights, options):
    """One branch has most of the stacks and another most of the weight, so shares are unlike."""
    chance = random.Random(1)
    lines = []
    for number in range(20000):
        branch, factor = ("heavy", 50) if number % 9 == 0 else ("bushy", 1)
        names = [f"f{int(chance.expovariate(0.4))}" for _ in range(chance.randrange(4, 14))]
        numbers = [int(factor * 10 * chance.paretovariate(1.5)) for _ in range(2)]
        lines.append(f"main;{branch};{';'.join(names)} {weights.format(*numbers)}\n")
    path = tmp_path / "input"
    path.write_text("".join(lines))
    alone, *shared = [pconv(path, "-t", "flamegraph", "-j", threads, *options, text=False).stdout
                      for threads in (1, 2, 5)]
    assert b'"isWhole":0' in alone.replace(b"&quot;", b'"') and shared == [alone, alone]
