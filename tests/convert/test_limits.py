"""Past a limit comes a refusal that names it. Short of one, nothing is slow or recurses.

Each runs in 1 GB of addresses, a stack of 1 MB and a bounded CPU time that no linear pass nears.
"""
import functools
import gzip
import json
import resource
import struct

import pytest

from support import toolchain
from support.commands import BUILD, run
from support.jitdump import JitDump
from support.perfdata import COMPRESSED, PerfData
from support.perfevent import Event
from support.protobuf import message, pprof_bytes, varint
from support.recording import record
from support.scenes import APP, app

MIB = 1 << 20
MANY = 200000


@functools.cache
def is_sanitized():
    """A sanitizer's shadow memory needs terabytes of addresses."""
    return b"__sanitizer_" in (BUILD / "bin/pconv").read_bytes()


def confine():
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    resource.setrlimit(resource.RLIMIT_STACK, (MIB, MIB))
    if not is_sanitized():
        resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB, 1024 * MIB))


def confined(folder, content, *options, status=0, command="pconv"):
    path = folder / "input"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    try:
        return run(BUILD / "bin" / command, "-j2", *options, path, cwd=folder, status=status,
                   preexec_fn=confine)
    finally:
        path.unlink()


def zstd_of(byte, size):
    """Blocks that each stand for 128 KiB of one byte. The frame is left open."""
    block = ((128 << 10) << 3 | 2).to_bytes(3, "little") + byte
    return b"\x28\xb5\x2f\xfd\x00\x38" + block * (size >> 17)


def compressed_recording():
    data, stream = PerfData(), zstd_of(b"\0", 4096 * MIB)
    for at in range(0, len(stream), 4096):
        data.record(COMPRESSED, stream[at:at + 4096])
    return data.to_bytes()


def line_of_forks(count):
    data = app()
    for pid in range(8, 8 + count):
        data.fork(pid - 1, pid)
        data.mmap(pid, pid << 32, 0x1000, "//anon")
    data.sample(7 + count, [APP + 1])
    return data.to_bytes()


def call_chain(depth, samples):
    nodes = [{"id": n, "parent": n - 1, "callFrame": {"functionName": "f"}} for n in range(depth)]
    return json.dumps({"nodes": nodes, "samples": samples, "timeDeltas": [1] * len(samples)})


def opened_frames(depth, then=()):
    events = [{"type": "O", "frame": 0, "at": 0}] * depth + [*then]
    return json.dumps({"shared": {"frames": [{"name": "f"}]}, "profiles": [{"events": events}]})


def sample(**fields):
    return json.dumps({"event": "e", "weight": 1, "frames": [], **fields}) + "\n"


def pprof_of(more, name="f", lines=1):
    """With one type, and one location of one function."""
    return pprof_bytes(lambda s: [
        (1, message((1, s("t")), (2, s("count")))),
        (5, message((1, 1), (2, s(name)))),
        (4, message((1, 1), *[(4, message((1, 1)))] * lines)), *more(s)])


def stack(depth, *labels):
    return 2, message((1, varint(1) * depth), (2, 1), *((3, message(*label)) for label in labels))


def pairs_of_pairs(start, levels):
    """C++ types, of which each is a pair of the one before."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:levels]
    return start + "1PIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)


@pytest.mark.parametrize("make, named", [
    (lambda: "a;b 1\n" + "x;" * 40 * MIB + " 1\n", "limit of 64 MiB"),
    (lambda: sample() + sample(comm="x" * 65 * MIB), "limit of 64 MiB"),
    (lambda: "a;b 1\na;" + "x" * (MIB + 1) + " 1\n", "limit of 1 MiB"),
    (lambda: "f;" * MIB + "f 1\n", "limit of 1048576 frames"),
    (lambda: sample(frames=[{"function": "f", "inlined": True, "address": "0x1"}] * 1025),
     "limit of 1024"),
    (lambda: sample(labels={"k": list(range(257))}), "limit of 256"),
    (lambda: "".join(sample(event=f"e{n}") for n in range(4097)), "limit of 4096"),
    (lambda: PerfData(*[Event(None)] * 4097).to_bytes(), "limit of 4096"),
    (lambda: '{"traceEvents": ' + "[" * MIB, "limit of 10000"),
    (lambda: json.dumps([{"ph": "X", "ts": 1, "dur": 1}] * 10001), "limit of 10000"),
    (lambda: sample() + '{"a": [\n' * 2000 + "1,\n" * MIB, "limit of 16 passes"),
    (lambda: line_of_forks(1001), "limit of 1000"),
    (lambda: opened_frames(0, ({"type": "O", "frame": 0, "at": n} for n in range(50000))),
     "limit of 256 MiB and 16 times"),
    (lambda: opened_frames(20000, ({"type": "OC"[n % 2], "frame": 0, "at": n}
                                   for n in range(50000))), "100 for each byte"),
    (lambda: gzip.compress(opened_frames(0, ({"type": "O", "frame": 0, "at": n} for n in range(
        50000))).encode() + b" " * 100 * MIB, 6), "limit of 256 MiB and 16 times"),
    (lambda: pprof_of(lambda s: [stack(2000)], lines=1024), "limit of 1048576 frames"),
    (lambda: pprof_of(lambda s: map(stack, range(1000)), lines=1024), "32 for each address"),
    (lambda: pprof_of(lambda s: [stack(20000)], name="x" * 100000), "one stack"),
    (lambda: pprof_of(lambda s: [
        stack(1, [(1, s("comm")), (2, s("x" * MIB))])] * MANY), "1 GiB and 100 times"),
    (lambda: pprof_of(lambda s: [(1, message((1, s("x" * (MIB - 9)))))] * 4000), "distinct names"),
    (lambda: zstd_of(b"\n", 4096 * MIB), "limit of 1 GiB and 500 times"),
    (compressed_recording, "limit of 1 GiB and 5000 times"),
    (lambda: f"a {2**62}\nb {2**62}\n", "63 bits"),
    (lambda: f"a {2**62}\nb -{2**62}\na {2**62}\n", "63 bits"),
    (lambda: f"a {2**62}\nb 0.5\n", "63 bits"),
    (lambda: sample(count=2**62) + sample(count=-2**62) + sample(count=2**62), "63 bits"),
], ids="""line value name depth inlining labels events attrs nesting slices passes forks
    stored-stacks spelled-out-stacks padding inlined-depth inlined-frames spelled-out-names
    used-names stored-names expansion perf-expansion sum signed-sum scaled-sum counts""".split())
def test_a_refusal_names_the_limit(tmp_path, make, named):
    said = confined(tmp_path, make(), "-o", "out.pprof", status=1).stderr
    assert named in said and "input: " in said and not list(tmp_path.iterdir())


def test_counts_of_processors_that_overflow(tmp_path):
    (tmp_path / "stacks").write_text("[]")
    values = [{"cpu": cpu, "value": 2**62} for cpu in (0, 1)]
    done = confined(tmp_path, json.dumps([{"key": {"stack": 1}, "values": values}]),
                    "--bpf-stacks", "stacks", status=1)
    assert "63 bits" in done.stderr


def test_a_pprof_larger_than_memory(tmp_path):
    with open(tmp_path / "big.pb", "wb") as file:
        file.truncate(1 << 40)
    done = run(BUILD / "bin/pconv", "-f", "pprof", file.name, status=1, preexec_fn=confine)
    assert "half the memory" in done.stderr


def test_a_pprof_that_unpacks_to_more_than_memory(tmp_path):
    if is_sanitized():
        pytest.skip("a sanitizer leaves no way to bound the memory")
    content = pprof_of(lambda s: [stack(1)]) + message((4, b"")) * 20 * MIB
    assert "half the memory" in confined(tmp_path, content, status=1).stderr


def test_many_labels_in_the_costliest_order(tmp_path):
    content = pprof_of(lambda s: [
        stack(1, [(1, s("z")), (3, n + 1)], *([(1, s(f"k{key:03}"))] for key in range(255)))
        for n in range(1000)])
    last = json.loads(confined(tmp_path, content, "-t", "jsonl").stdout.splitlines()[-1])
    assert list(last["labels"]) == [f"k{key:03}" for key in range(255)] + ["z"]


def test_a_perf_map_larger_than_memory_costs_only_its_names(tmp_path):
    with open(tmp_path / "perf-7.map", "wb") as file:
        file.truncate(1 << 40)
    data = app()
    data.sample(7, [APP + 1], period=5)
    done = confined(tmp_path, data.to_bytes(), "-t", "collapsed")
    assert done.stdout == "app;[app] 5\n" and "half the memory" in done.stderr


@pytest.mark.parametrize("output", "folded pprof svg speedscope jsonl otlp".split())
def test_a_deep_stack_needs_no_deep_stack(tmp_path, output):
    confined(tmp_path, call_chain(MANY, [MANY - 1]), "--start-time", 1, "-o", f"out.{output}")
    if output not in ("svg", "otlp"):
        back = run(BUILD / "bin/pconv", tmp_path / f"out.{output}", "-t", "collapsed").stdout
        assert back == "f;" * (MANY - 1) + "f 1000\n"
    else:
        assert (tmp_path / f"out.{output}").stat().st_size > MANY


def test_the_longest_line_of_forks(tmp_path):
    assert confined(tmp_path, line_of_forks(1000), "-t", "collapsed").stdout.startswith("app;[app]")


def test_nested_mappings(tmp_path):
    data = app()
    for n in range(MANY // 2):
        data.mmap(7, 0x10000000 + 16 * n, 32 * (MANY - n), f"/no/such/{n % 2}")
        data.sample(7, [0x10000000 + 8 * n], period=1)
    done = confined(tmp_path, data.to_bytes(), "-t", "collapsed")
    assert done.stdout == f"app;[0] {MANY // 4}\napp;[1] {MANY // 4}\n"


def test_one_process_that_execs_again_and_again(tmp_path):
    data = app()
    data.records += [data.comm(7, "again", exec=True)] * 2 * MANY
    data.sample(7, [APP + 1], period=1)
    assert confined(tmp_path, data.to_bytes(), "-t", "collapsed").stdout == "again;[unknown] 1\n"


@pytest.mark.parametrize("words", [["-t", "chrome"], ["-t", "collapsed", "--group-by", "process"]])
def test_many_processes_whose_main_threads_never_ran(tmp_path, words):
    text = "".join(f"w {n}/{MANY + n} 1.000000: 1 cycles:\n\t10 f (/a)\n\n" for n in range(MANY))
    written = confined(tmp_path, text, *words).stdout
    assert written.count("process_name" if "chrome" in words else "\n") == MANY


@pytest.mark.parametrize("option", ["--perf-map", "--jitdump"])
def test_nested_jit_code(tmp_path, option):
    entries = [(0x1000 + n, 2 * (MANY - n), f"f{n}") for n in range(MANY)]
    content = "".join(f"{start:x} {size:x} {name}\n" for start, size, name in entries)
    if option == "--jitdump":
        content = JitDump().content + b"".join(
            struct.pack("<IIQ2I4Q16s", 0, 72, 1, 7, 7, start, start, size, 0, name.encode())
            for start, size, name in entries)
    question = ["--json", "1005", f"{0x1000 + 2 * MANY - 8:x}", option]

    def names(*options):
        done = confined(tmp_path, content, *options, *question, command="psym")
        return [json.loads(line)["frames"][0]["function"] for line in done.stdout.splitlines()]

    assert names("--at", "latest") == ["f5", "f7"]
    assert names() == [f"[ambiguous: f0 | f1 | f2 | f3 | {more} more]" for more in (2, 4)]


def test_a_name_that_demangles_to_gigabytes_stays_mangled(tmp_path):
    name = pairs_of_pairs("_Z1f", 36)
    short = pairs_of_pairs("_Z1f", 2)
    done = confined(tmp_path, f"{name} 1\n{short} 1\n", "--demangle", "-t", "collapsed")
    assert done.stdout == f"{name} 1\n{toolchain.demangle([short])[short]} 1\n"
    assert "P<P<P<int, int>" in done.stdout


def demangled(folder, name):
    return confined(folder, f"{name} 1\n", "--demangle", "-t", "collapsed").stdout[:-len(" 1\n")]


@pytest.mark.parametrize("name", [pairs_of_pairs("_Z1fDpFv", 36) + "E",
                                  "_RNvMINvC1a1bFGzzzzzzzzz_EuEu1f"], ids=["pack", "binder"])
def test_a_name_that_would_take_years_stays_mangled(tmp_path, name):
    assert demangled(tmp_path, name) == name


@pytest.mark.parametrize("name, shown", [
    ("_RNvCsaFGbcd_7DGEMM_x3CFG", "DGEMM_x::CFG"),
    ("_Z4spanIJiEEv1PDpT_" + "S0_" * 17, f"void span<int>(P, int{', P' * 17})")])
def test_names_that_only_look_so_are_demangled(tmp_path, name, shown):
    assert demangled(tmp_path, name) == shown


@pytest.mark.parametrize("flags", ["", "-Wl,--no-eh-frame-hdr", "-fno-asynchronous-unwind-tables"])
def test_a_register_number_that_would_take_gigabytes(tmp_path, flags):
    program = toolchain.build(f"gcc -O0 -g {flags} odd_register.c")
    recording = record(tmp_path / "perf.data", [program], "--call-graph", "dwarf,512")
    assert ";main;spin " in confined(tmp_path, recording.read_bytes(), "-t", "collapsed").stdout


def test_memory_follows_the_distinct_stacks(tmp_path):
    """Three million samples whose times run backwards, without round markers."""
    data = app()
    data.records += [data.sample(7, [APP + n], period=1, time=2 * 10**9 - n)
                     for n in range(100)] * 30000
    room = (64 * MIB, 64 * MIB) if not is_sanitized() else resource.getrlimit(resource.RLIMIT_AS)
    done = run(BUILD / "bin/pconv", "-j1", "-", "-t", "collapsed", input=data.to_bytes(),
               text=False, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, room))
    assert done.stdout == b"app;[app] 3000100\n"
