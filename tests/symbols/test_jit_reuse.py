"""Addresses that a JIT gave to several functions, where no clock says which of them ran."""
import collections
import itertools
import json
import random
import re
import shutil
import subprocess
import sys

import pytest

from support import pictures, pprof
from support.commands import convert, functions, pconv, psym, psym_json
from support.jitdump import JitDump
from support.perfdata import PerfData
from support.perfevent import BASIC, Event, Field
from support.pictures import MS
from support.recording import record
from support.texts import read, stacks
from support.toolchain import PROGRAMS

CODE = 0x7f1200000000
SIZE = 0x40
REUSED, BETWEEN, AFTER, MAIN = (CODE + 0x100 * n for n in range(4))
BOTH = "[ambiguous: new | old]"

# The entries in the order of writing. Two have an address to themselves, and so date the others.
LISTED = [(MAIN, SIZE, "main"), (REUSED, SIZE, "old"), (BETWEEN, SIZE, "between"),
          (REUSED, SIZE, "new"), (AFTER, SIZE, "after")]


def perf_map(folder, entries):
    path = folder / "perf-7.map"
    path.write_text("".join(f"{start:x} {size:x} {name}\n" for start, size, name in entries))
    return "--perf-map", path


def jitdump(folder, entries):
    """By these times all code is older than the samples, so believing them gives the last name."""
    dump = JitDump()
    for time, entry in enumerate(entries, 100):
        dump.load(time, *entry)
    return "--jitdump", dump.write(folder)


either_file = pytest.mark.parametrize("write", [perf_map, jitdump])


def process(event=Event()):
    data = PerfData(event)
    data.comm(7, "vm", exec=True, time=1)
    data.mmap(7, CODE, 0x100000, "//anon", time=2)
    return data


def recording(folder, chains, step=10 * MS, event=Event()):
    """A sample for each address, or list of addresses from the leaf on, evenly spread in time."""
    data = process(event)
    for number, chain in enumerate(chains):
        data.sample(7, chain if isinstance(chain, list) else [chain], time=MS + number * step)
    return data.write(folder / "perf.data")


def leaves(*arguments):
    return [functions(sample)[0] for sample in convert(*arguments).samples]


@either_file
@pytest.mark.parametrize("addresses, expected", [
    ([REUSED], [BOTH]),
    ([REUSED, AFTER, REUSED], [BOTH, "after", "new"]),
    ([REUSED, BETWEEN, REUSED], [BOTH, "between", BOTH]),
    ([MAIN, REUSED, MAIN], ["main", BOTH, "main"]),
    ([AFTER, MAIN, BETWEEN, REUSED], ["after", "main", "between", "new"])])
def test_a_sample_in_a_later_entry_proves_that_old_code_is_gone(tmp_path, write, addresses,
                                                                expected):
    assert leaves(recording(tmp_path, addresses), *write(tmp_path, LISTED)) == expected


@either_file
def test_a_caller_proves_as_much_as_a_leaf(tmp_path, write):
    path = recording(tmp_path, [[REUSED, MAIN + 8], [REUSED, AFTER + 8]])
    assert leaves(path, *write(tmp_path, LISTED)) == [BOTH, "new"]


@either_file
@pytest.mark.parametrize("prefix, suffix, expected", [
    ("JS:*", " /a.js:1:1", ["old", "old", BOTH]), ("", "", [BOTH, "old", BOTH])])
def test_v8s_code_that_still_runs_is_not_yet_overwritten(tmp_path, write, prefix, suffix, expected):
    """Other runtimes list pieces inside a block that lives on, so there it proves nothing."""
    listed = [(CODE, 2 * SIZE, f"{prefix}old{suffix}"), (CODE, SIZE, f"{prefix}new{suffix}")]
    path = recording(tmp_path, [CODE, CODE + SIZE, CODE])
    assert leaves(path, *write(tmp_path, listed)) == expected


@either_file
def test_one_proof_leads_to_the_next(tmp_path, write):
    """Where x still runs, b is yet to come. What ran before that is a, and so c had not come."""
    listed = [(start, size, f"JS:*{name} /a.js:1:1") for start, size, name in [
        (CODE, SIZE, "gone"), (CODE + 0x100, 2 * SIZE, "x"), (CODE, 2 * SIZE, "a"),
        (CODE + 0x100, SIZE, "b"), (CODE, SIZE, "c")]]
    path = recording(tmp_path, [CODE + SIZE, CODE, CODE + 0x100, CODE + 0x100 + SIZE])
    assert leaves(path, *write(tmp_path, listed)) == ["a", "a", "x", "x"]


@either_file
def test_samples_without_times_prove_nothing(tmp_path, write):
    path = recording(tmp_path, [REUSED, AFTER, REUSED], event=Event(fields=BASIC & ~Field.TIME))
    assert collections.Counter(leaves(path, *write(tmp_path, LISTED))) == {BOTH: 2, "after": 1}


@either_file
def test_neither_do_a_bpf_tools_counts(tmp_path, write):
    text = f"@[\n    {REUSED:#x}\n]: 3\n@[\n    {AFTER:#x}\n]: 5\n"
    assert stacks(read(text, *write(tmp_path, LISTED))) == {BOTH: 3, "after": 5}


@either_file
def test_a_forked_child_is_not_dated_by_its_parent(tmp_path, write):
    data = process()
    data.fork(7, 8, time=MS)
    for number, (pid, address) in enumerate([(7, AFTER), (7, REUSED), (8, REUSED)], 1):
        data.sample(pid, [address], time=10 * MS * number)
    option, path = write(tmp_path, LISTED)
    assert leaves(data.write(tmp_path / "perf.data"), option,
                  f"7:{path}" if write is perf_map else path) == ["after", "new", BOTH]


@either_file
@pytest.mark.parametrize("names, expected", [
    (["JS:^f /a.js:1:1", "JS:*f /a.js:1:1"], "f"),
    (["b", "a", "b"], "[ambiguous: a | b]"),
    (["JS:*f /b.js:2:1", "JS:*f /a.js:1:1"], "[ambiguous: f a.js:1 | f b.js:2]"),
    (["JS:* /a.js:5:1", "JS:*f /a.js:1:1"], "[ambiguous: (anonymous) a.js:5 | f]"),
    (["_ZN3jit3runEv", "z"], "[ambiguous: jit::run() | z]"),
    (list("fedcba"), "[ambiguous: a | b | c | d | 2 more]"),
    (["hidden"] + ["f"] * 200, "[ambiguous: f | others]")])
def test_the_name_lists_the_functions_that_remain(tmp_path, write, names, expected):
    source = write(tmp_path, [(CODE, SIZE, name) for name in names])
    assert leaves(recording(tmp_path, [CODE]), *source) == [expected]
    assert psym_json(*source, hex(CODE))[0]["frames"][0]["function"] == expected


def with_line_tables(folder, names):
    dump = JitDump()
    for number, name in enumerate(names, 1):
        dump.lines(100 * number, CODE, [(CODE, 10 * number, b"/a.lua")])
        dump.load(100 * number, CODE, SIZE, name)
    return "--jitdump", dump.write(folder)


def as_traces(folder, names):
    return perf_map(folder, [(CODE, SIZE, f"TRACE-{number}${name}${10 * number}")
                             for number, name in enumerate(names, 1)])


@pytest.mark.parametrize("write", [with_line_tables, as_traces])
@pytest.mark.parametrize("names, expected", [
    (["f"], ("f", 10)), (["f", "f"], ("f", None)), (["old", "new"], (BOTH, None))])
def test_a_line_that_is_in_doubt_is_left_out(tmp_path, write, names, expected):
    source = write(tmp_path, names)
    (sample,) = convert(recording(tmp_path, [CODE]), *source).samples
    (answer,) = psym_json(*source, hex(CODE))
    for frame in sample["frames"][0], answer["frames"][0]:
        assert (frame["function"], frame.get("line")) == expected


def from_collapsed(path):
    return [line.rsplit(" ", 1) for line in path.read_text().splitlines()]


def from_pprof(path):
    return [(";".join(reversed(s.names)), s.value[0]) for s in pprof.read(path).sample]


def from_svg(path):
    return pictures.self_weights(pictures.Graph(path).counts()).items()


def from_speedscope(path):
    document = pictures.load(path)
    return pictures.speedscope_samples(document, document["profiles"][0])


def from_json_lines(path):
    return [(";".join(reversed(functions(sample))), sample["count"])
            for sample in map(json.loads, path.read_text().splitlines())]


def from_top(path):
    return [(row["name"], row["self"]) for row in pictures.load(path)["rows"] if row["self"]]


@either_file
@pytest.mark.parametrize("form, reader", [
    ("jsonl", from_json_lines), ("collapsed", from_collapsed), ("pprof", from_pprof),
    ("flamegraph", from_svg), ("speedscope", from_speedscope), ("top-json", from_top)])
def test_every_output_tells_the_proven_from_the_doubtful(tmp_path, write, form, reader):
    path = recording(tmp_path, [REUSED] * 3 + [AFTER] + [REUSED] * 2)
    pconv(path, *write(tmp_path, LISTED), "--weight", "samples", "-t", form, "-o", tmp_path / "out")
    counts = collections.Counter()
    for stack, count in reader(tmp_path / "out"):
        counts[stack.rpartition(";")[2]] += int(count)
    assert counts == {BOTH: 3, "after": 1, "new": 2}


@either_file
def test_a_doubtful_frame_counts_as_unnamed(tmp_path, write):
    path = recording(tmp_path, [REUSED] * 3 + [AFTER] + [REUSED] * 2, event=Event(period=100))
    report = convert(path, *write(tmp_path, LISTED)).report
    assert (report["weight"]["unnamed"], report["weight"]["total"]) == (300, 600)


def psym_names(*arguments):
    answers = psym_json(*arguments, *map(hex, [REUSED, BETWEEN]))
    return [answer["frames"][0]["function"] for answer in answers]


@either_file
def test_psym_takes_the_last_function_only_when_asked(tmp_path, write):
    source = write(tmp_path, LISTED)
    assert psym_names(*source) == [BOTH, "between"]
    assert BOTH in psym(*source, hex(REUSED)).stdout
    assert psym_names(*source, "--at", "latest") == ["new", "between"]
    assert [(int(s["address"], 16), s["size"], s["function"]) for s in psym_json(*source)] == LISTED


@pytest.mark.parametrize("write, expected", [(jitdump, "old"), (perf_map, BOTH)])
def test_a_moment_decides_only_in_a_jitdump(tmp_path, write, expected):
    assert psym_names(*write(tmp_path, LISTED), "--at", 102) == [expected, "between"]


def test_a_running_process_has_its_latest_code(tmp_path):
    script = """import ctypes, mmap
memory = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
print(ctypes.addressof(ctypes.c_char.from_buffer(memory)), flush=True)
open(0).read()"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as child:
        start = int(child.stdout.readline())
        _, path = perf_map(tmp_path, [(start, SIZE, "old"), (start, SIZE, "new")])
        (answer,) = psym_json("--pid", child.pid, "--perf-map", f"{child.pid}:{path}", hex(start))
    assert answer["frames"][0]["function"] == "new"


def simulate(seed, spelling):
    """A JIT that frees whatever its new code touches. Gives its entries, and what ran where."""
    chance, listed, live, ran = random.Random(seed), [], [], []
    for number in range(120):
        start, size = CODE + 16 * chance.randrange(300), 16 * chance.randint(1, 8)
        live = [code for code in live if code[0] + code[1] <= start or start + size <= code[0]]
        live.append((start, size, f"f{number}"))
        listed.append((start, size, spelling.format(f"f{number}")))
        for _ in range(chance.randrange(20)):
            start, size, name = chance.choice(live[-3:] if chance.randrange(2) else live)
            ran.append((start + chance.randrange(size), name))
    return listed, ran


def may_be(shown, name):
    """Whether what is shown names this function, or leaves room for it."""
    listed = re.fullmatch(r"\[ambiguous: (.*)\]", shown)
    return shown == name or bool(listed and (name in listed[1].split(" | ")
                                             or listed[1].endswith((" more", " others"))))


def plainly_proven(listed, ran, lag):
    """The samples at reused addresses whose last entry had been written `lag` samples before.

    pconv keeps times to a millisecond or a thousandth of the recording, which the lag allows for.
    """
    entries = [[n for n, (start, size, _) in enumerate(listed) if start <= address < start + size]
               for address, _ in ran]
    written = list(itertools.accumulate((numbers[0] for numbers in entries), max))
    return [n for n in range(lag, len(ran))
            if len(entries[n]) > 1 and entries[n][-1] <= written[n - lag]]


@either_file
@pytest.mark.parametrize("spelling", ["{}", "JS:*{} /a.js:1:1"])
@pytest.mark.parametrize("seed, step", enumerate([MS // 100, MS // 4, MS, 100 * MS]))
def test_a_simulated_jit_never_gets_a_wrong_name(tmp_path, write, spelling, seed, step):
    listed, ran = simulate(seed, spelling)
    shown = leaves(recording(tmp_path, [address for address, _ in ran], step),
                   *write(tmp_path, listed))
    pairs = list(zip(shown, ran, strict=True))
    assert [(got, name) for got, (_, name) in pairs if not may_be(got, name)] == []
    proven = plainly_proven(listed, ran, lag=2 + max(MS // step, len(ran) // 1000))
    assert proven and [shown[n] for n in proven] == [ran[n][1] for n in proven]


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_nodes_functions_never_get_each_others_samples(tmp_path, flag):
    if not shutil.which("node"):
        pytest.skip("node is not installed")
    command = ["node", flag, "--expose-gc", "--no-turbo-inlining", "--no-compilation-cache",
               "--no-concurrent-recompilation", "--no-concurrent-osr", PROGRAMS / "phases.js"]
    samples = convert(record(tmp_path / "perf.data", command, cwd=tmp_path)).samples
    pid = samples[0]["pid"]
    if flag == "--perf-prof":
        source = "--jitdump", tmp_path / f"jit-{pid}.dump"
    else:
        source = "--perf-map", shutil.move(f"/tmp/perf-{pid}.map", tmp_path)
    ran = [(sample["frames"][0], sample["comm"]) for sample in samples
           if sample["frames"][0]["kind"] == "jit" and sample["comm"].startswith("work")]
    shown = [(leaf.get("function", ""), turn) for leaf, turn in ran]
    assert [(got, turn) for got, turn in shown
            if re.search(r"\bwork\d", got) and not may_be(got, turn)] == []
    right = [turn for got, turn in shown if may_be(got, turn)]
    assert len(set(right)) == 16 and len(right) > len(shown) / 2

    # The run shows something only if taking the last entries would have gone wrong.
    latest = psym_json(*source, "--at", "latest", *(leaf["address"] for leaf, _ in ran))
    assert any(re.fullmatch(r"work\d+", frame["function"]) and frame["function"] != turn
               for answer, (_, turn) in zip(latest, ran) for frame in answer["frames"])
