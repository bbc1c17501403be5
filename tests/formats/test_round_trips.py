"""Seeded random profiles: every emitter keeps the weight, and every reader gets the stacks back."""
import random
from collections import Counter

import pytest

from support import pprof
from support.commands import convert, functions, pconv
from support.jfr import Chunk
from support.pictures import (Graph, load, sample, save, self_weights, speedscope_samples,
                              trace_slices)

NAMES = ["main", "run", "ns::f<a, b>(int)", "go/x.(*T).m", "with space", "größe", "関数", "q\"\\",
         "a&b]]>", "Profile"]
OUTPUTS = {"collapsed": "out.folded", "pprof": "out.pprof", "jsonl": "out.jsonl",
           "speedscope": "out.speedscope", "chrome": "out.json", "firefox": "out.firefox.json",
           "otlp": "out.otlp"}


def random_samples(seed):
    """Times, where there are any, may be equal, step back, or lie closer than a sample lasts."""
    dice = random.Random(seed)
    has_times, has_threads = seed % 2, seed // 2 % 2
    event = [{}, {"event": "alloc", "unit": "bytes"}][not has_times and seed // 4 % 2]
    samples, stack, time = [], [], 10 ** dice.randrange(7, 16)
    for _ in range(dice.randrange(1, 200)):
        stack = stack[:dice.randrange(len(stack) + 1)]
        stack += dice.choices(NAMES, k=dice.randrange(not stack, 4))
        time += dice.choice([0, -700, 1, 999, 250000, 10 ** 9])
        tid = dice.randrange(10, 14)
        samples.append({**sample(stack, dice.randrange(1, 10 ** dice.randrange(1, 8))), **event,
                        **({"time": time} if has_times else {}),
                        **({"pid": tid // 2 * 2, "tid": tid, "comm": f"t{tid}"}
                           if has_threads else {})})
    return samples


def add_up(pairs):
    weights = Counter()
    for stack, weight in pairs:
        weights[stack] += weight
    return dict(weights)


def stacks_of(samples):
    return add_up((";".join(functions(item)[::-1]), item["weight"]) for item in samples)


@pytest.fixture(params=range(16))
def samples(request, tmp_path):
    samples = random_samples(request.param)
    pconv(save(tmp_path, samples), "--group-by", "none", "--start-time", 1700000000,
          *(word for name in OUTPUTS.values() for word in ("-o", tmp_path / name)))
    return samples


def test_every_emitter_keeps_the_weight(samples, tmp_path):
    expected = stacks_of(samples)
    total = sum(expected.values())

    lines = (tmp_path / "out.folded").read_text().splitlines()
    assert {line.rpartition(" ")[0]: int(line.split()[-1]) for line in lines} == expected

    assert add_up((";".join(item.names[::-1]), item.value[-1])
                  for item in pprof.read(tmp_path / "out.pprof").sample) == expected

    document = load(tmp_path / "out.speedscope")
    assert add_up(pair for profile in document["profiles"]
                  for pair in speedscope_samples(document, profile)) == expected
    assert sum(profile["endValue"] for profile in document["profiles"]) == total

    scale = load(tmp_path / "out.json")["otherData"]["pconv"]["nanosecondsPerUnit"]
    assert self_weights((piece.stack, (piece.end - piece.start) / scale)
                        for slices in trace_slices(tmp_path / "out.json").values()
                        for piece in slices) == expected

    pconv(tmp_path / "input", "-t", "top-json", "-o", tmp_path / "top")
    table = load(tmp_path / "top")
    assert table["total"] == sum(row["self"] for row in table["rows"]) == total


@pytest.mark.parametrize("format", OUTPUTS)
def test_stacks_come_back(samples, tmp_path, format):
    back = convert(tmp_path / OUTPUTS[format], "--strict").samples
    # pprof has a count beside each weight.
    assert stacks_of(item for item in back
                     if format != "pprof" or item["event"] != "samples") == stacks_of(samples)


def as_jfr(samples):
    chunk = Chunk()
    for item in samples:
        stack = chunk.stack(*(("", name, "()L;", 0, "C++") for name in functions(item)))
        for _ in range(item["weight"]):
            chunk.sample(1, stack)
    return chunk.content()


def as_dtrace(samples):
    return "".join("\n" + "".join(f"{'':14}app`{name}+0x1\n" for name in functions(item))
                   + f"{item['weight']:17}\n" for item in samples)


def as_go_text(samples):
    return "goroutine profile: total 1\n" + "".join(
        f"{item['weight']} @ 0x1\n" + "".join(f"#\t0x1\t{name}+0x1\ta.go:1\n"
                                              for name in functions(item)) for item in samples)


def as_jemalloc(samples):
    return "heap_v2/1\n  t*: 0: 0 [0: 0]\n" + "".join(
        f"@ {' '.join(hex(0x1008 + 16 * NAMES.index(name)) for name in functions(item))}\n"
        f"  t*: {item['weight']}: 0 [0: 0]\n" for item in samples) + "\nMAPPED_LIBRARIES:\n"


@pytest.mark.parametrize("encode", [as_jfr, as_dtrace, as_go_text, as_jemalloc])
@pytest.mark.parametrize("seed", range(4))
def test_formats_that_are_only_read_give_their_stacks(tmp_path, seed, encode):
    samples = [{**item, "weight": 1 + item["weight"] % 5} for item in random_samples(seed)]
    names = save(tmp_path, "".join(f"{0x1000 + 16 * n:x} 10 {name}\n"
                                   for n, name in enumerate(NAMES)), "names")
    path = save(tmp_path, encode(samples))
    back = convert(path, "--strict", "--no-demangle", "--perf-map", names)
    assert stacks_of(back.samples) == stacks_of(samples)


@pytest.mark.parametrize("shape", [[], ["--flamechart"], ["--reverse", "--inverted"]], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_a_flame_graph_draws_every_stack(tmp_path, seed, shape):
    samples = [{**item, "count": 1 + item["weight"] % 5} for item in random_samples(seed)]
    pconv(save(tmp_path, samples), "--weight", "samples", "--group-by", "none", *shape,
          "--width", 10000, "-o", tmp_path / "out.svg")
    order = 1 if "--reverse" in shape else -1
    assert self_weights(Graph(tmp_path / "out.svg").counts()) == add_up(
        (";".join(functions(item)[::order]), item["count"]) for item in samples)
