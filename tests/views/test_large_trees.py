"""Trees that are too large to be built whole, and tables that several threads sum."""
import json
import random
from collections import Counter

import pytest

from support.commands import pconv
from support.pictures import Graph

FLAME_GRAPH_KEEPS = 50000


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    """perf script's text, in which a function has several addresses, and the weight by stack."""
    pick, weights, lines = random.Random(0), Counter(), []
    for number in range(130000):
        stack = tuple(f"f{min(pick.randrange(9), pick.randrange(9))}"
                      for _ in range(pick.randrange(1, 10)))
        weights[stack] += 1 + number % 3
        lines.append(f"app 7 1.{number:06}: {1 + number % 3:10} cycles:\n")
        lines += [f"\t{0x1000 * int(name[1]) + pick.randrange(1, 9):16x} {name} (/app)\n"
                  for name in reversed(stack)] + ["\n"]
    path = tmp_path_factory.mktemp("large") / "script.txt"
    path.write_text("".join(lines))
    return path, weights


def totals_of(weights):
    totals = Counter()
    for stack, weight in weights.items():
        for depth in range(len(stack)):
            totals[stack[:depth + 1]] += weight
    return totals


@pytest.mark.parametrize("reverse", [False, True])
def test_collapsed_text_has_each_stack_once_and_in_order(profile, reverse):
    path, weights = profile
    written = pconv(path, "-j3", "-t", "collapsed", "--group-by", "none", *["--reverse"] * reverse)
    assert written.stdout.splitlines() == sorted(
        f"{';'.join(stack[::-1 if reverse else 1])} {weight}" for stack, weight in weights.items())


def test_a_flame_graph_keeps_the_widest_boxes_with_their_whole_weight(profile, tmp_path):
    path, weights = profile
    pconv(path, "-j3", "--group-by", "none", "-o", tmp_path / "out.svg")
    totals = totals_of(weights)
    least = sorted(totals.values())[-FLAME_GRAPH_KEEPS - 1] + 1
    data = json.loads(Graph(tmp_path / "out.svg").root.find("*[@id='data']").text)
    kept, stack = {}, ()
    for at in range(data["fields"], len(data["boxes"]), data["fields"]):
        depth, face, _, width = data["boxes"][at:at + 4]
        stack = (*stack[:depth - 1], data["faces"][face][0])
        kept[stack] = width
    assert kept == {stack: total for stack, total in totals.items() if total >= least}
    assert not data["isWhole"]


def test_a_flame_graph_of_very_many_narrow_calls_keeps_their_weight(tmp_path):
    lines = [f"main;g{n % 7};f{n} {2 if n % 100 else 5}\n" for n in range(300000)]
    pconv("-", "-o", tmp_path / "out.svg", input="".join(lines))
    data = json.loads(Graph(tmp_path / "out.svg").element("data").text)
    boxes = [data["boxes"][at:at + 6] for at in range(0, len(data["boxes"]), 6)]
    assert Counter(width for depth, _, _, width, *_ in boxes if depth == 3) == {5: 3000}
    assert sum(samples for depth, *_, samples in boxes if depth == 2) == 609000


def test_a_table_counts_recursion_once_on_any_number_of_threads(profile):
    path, weights = profile
    own, total = Counter(), Counter()
    for stack, weight in weights.items():
        own[stack[-1]] += weight
        total.update(dict.fromkeys(stack, weight))
    for threads in 1, 3:
        rows = json.loads(pconv(path, "-j", threads, "-t", "top-json").stdout)["rows"]
        assert {row["name"]: (row["self"], row["total"]) for row in rows} == {
            name: (own[name], total[name]) for name in total}
