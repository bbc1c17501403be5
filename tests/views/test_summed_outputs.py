"""The flame graph and collapsed text have the stacks that JSON Lines has, for every kind of input.

They are written without a timeline, and so take another path through the library. The helper
`convert` makes the same check of pprof, in each test that uses it.
"""
from collections import Counter
from decimal import Decimal

import pytest

from support import scenes
from support.commands import TESTDATA, convert, pconv
from support.pictures import Graph
from support.summed import plain_name

WIDTH = 10**6
INPUTS = [
    "demo.data --debug-dir .", "demo.data --debug-dir . --no-inline", "demo.data --no-symbolize",
    "demo.data pipe.data compressed.data threads.data --debug-dir .",
    "demo.data --debug-dir . --hide quicksort --ignore verify",
    "group.data --debug-dir . --event cpu-clock:u", "python/perf.data",
    "python/perf.data --fold-runtime",
    *(str(path.relative_to(TESTDATA)) for path in sorted(TESTDATA.glob("runtimes/*/perf.data"))),
    "dumps/bpftrace.txt --event @plain", "dumps/bpftrace.json --event @perf",
    "dumps/counts.json --bpf-stacks dumps/stacks.json --maps dumps/bpftool.maps --debug-dir dumps",
    "dumps/node.cpuprofile", "dumps/py-spy.folded", "dumps/py-spy.speedscope.json",
    "dumps/py-spy.trace.json", "release-0.1/demo.pprof", "release-0.1/demo.jsonl.gz"]


def comparable(caption):
    """Unnamed frames are shown as their module in brackets, and ";" separates frames."""
    name = plain_name(caption).replace(";", ":")
    return "?" if not name or name[0] + name[-1] == "[]" else name


def own_weights(arguments):
    weights = Counter()
    for sample in convert(*arguments, cwd=TESTDATA).samples:
        names = [comparable(frame.get("function")) for frame in reversed(sample["frames"])]
        weights[tuple(names or ["?"])] += Decimal(str(sample["weight"]))
    return +weights


def assert_boxes_agree(arguments, folder):
    weights = own_weights(arguments)
    total = sum(weights.values())
    expected = Counter()
    for stack, weight in weights.items():
        for depth in range(1, len(stack) + 1):
            expected[stack[:depth]] += float(weight / total)
    pconv(*arguments, "--group-by", "none", "--width", WIDTH, "--min-width", 0,
          "-o", folder / "out.svg", cwd=TESTDATA)
    graph, shares = Graph(folder / "out.svg"), Counter()
    for stack, box in graph.paths():
        shares[tuple(map(comparable, stack))] += box.width / graph["all"].width
    assert expected and shares == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("words", INPUTS)
def test_each_box_is_as_wide_as_its_stacks_weigh(words, tmp_path):
    assert_boxes_agree(words.split(), tmp_path)


def test_processes_that_map_one_file_at_different_addresses(tmp_path):
    data = scenes.workload()
    data.comm(9, "other", exec=True)
    data.mmap(9, 2 * scenes.APP, 0x10000, scenes.APP_PATH, 0x1000, build_id=scenes.APP_ID)
    data.sample(9, [2 * scenes.APP + 0x50], scenes.kernel_stack("odd;name", "entry"), period=70)
    assert_boxes_agree(scenes.save(data, tmp_path), tmp_path)


# Collapsed input is written back as it was spelled, which other tests check.
@pytest.mark.parametrize("words", [words for words in INPUTS if ".folded" not in words])
def test_collapsed_text_has_the_same_totals(words):
    text = pconv(*words.split(), "--group-by", "none", "-t", "collapsed", cwd=TESTDATA).stdout
    weights = Counter()
    for line in text.splitlines():
        stack, weight = line.rsplit(" ", 1)
        weights[tuple(map(comparable, stack.split(";")))] += Decimal(weight)
    assert +weights == own_weights(words.split())
