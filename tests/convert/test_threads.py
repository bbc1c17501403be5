"""The same bytes at any thread count, from inputs that keep every phase's threads busy."""
import random

import pytest

from support import recording, toolchain
from support.commands import pconv

ENDINGS = "pprof folded svg speedscope.json trace.json.gz jsonl.zst otlp".split()


def converted(path, threads, endings):
    outputs = [path.with_name(f"{threads}.{ending}") for ending in endings]
    report = path.with_name("report")
    pconv(path, "-j", threads, "--report", report, *(f"-o{output}" for output in outputs))
    return [output.read_bytes() for output in [*outputs, report]]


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
