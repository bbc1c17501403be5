"""Who calls whom: -t tree and --peek."""
import json
import random
import re

import pytest

from support.commands import TESTDATA, pconv, run
from support.pictures import MS, sample, save

STACKS = """main;parse;read 30
main;parse;parse;parse;read 10
main;parse 5
main;send;read 20
main;send;pack;send;pack 25
idle 10
"""


def tree(path, *options):
    """Each row as (its level, its name with any remark, its total)."""
    heading, columns, *rows = pconv(path, "-t", "tree", *options).stdout.splitlines()
    left = columns.index("function")
    return [((len(row[left:]) - len(row[left:].lstrip())) // 2, row[left:].strip(), row.split()[0])
            for row in rows]


def peeked(path, pattern, *options):
    rows = json.loads(pconv(path, "-t", "top-json", "--peek", pattern, *options).stdout)["rows"]
    return {row["name"]: [{call["name"]: call["weight"] for call in row[side]}
                          for side in ("callers", "callees")] for row in rows}


def test_the_tree_is_heaviest_first_and_merges_a_function_that_calls_itself(tmp_path):
    assert tree(save(tmp_path, STACKS)) == [
        (0, "main", "90"), (1, "parse  (recursive)", "45"), (2, "read", "40"), (1, "send", "45"),
        (2, "pack", "25"), (3, "send", "25"), (4, "pack", "25"), (2, "read", "20"),
        (0, "idle", "10")]


def test_the_reversed_tree_leads_from_the_leaves_to_their_callers(tmp_path):
    assert tree(save(tmp_path, STACKS), "--reverse", "--min-width", "30%") == [
        (0, "read", "60"), (1, "parse  (recursive)", "40"), (2, "main", "40")]


def test_a_large_tree_is_pruned_to_a_screen_or_two_and_says_so(tmp_path):
    chain = ";".join(f"layer{n}" for n in range(200))
    stacks = save(tmp_path, f"{chain};hot 5000\n" + "".join(f"main;f{n} 1\n" for n in range(5000)))
    assert tree(stacks) == [(0, "layer0", "5,000"), (1, "layer1", "5,000"),
                            (2, "... 197 more ... layer199", "5,000"), (3, "hot", "5,000"),
                            (0, "main", "5,000")]
    assert "calls under 1% are left out" in pconv(stacks, "-t", "tree").stdout
    assert len(tree(stacks, "--min-width", "0%")) == 201 + 5001


def test_a_tree_has_no_pixels(tmp_path):
    done = pconv(save(tmp_path, STACKS), "-t", "tree", "--min-width", 2, status=2)
    assert "--min-width 2%" in done.stderr


def test_peek_counts_a_stack_once_for_each_call(tmp_path):
    assert peeked(save(tmp_path, STACKS), "^(parse|send)$") == {
        "parse": [{"main": 45}, {"read": 40}],
        "send": [{"main": 45, "pack": 25}, {"pack": 25, "read": 20}]}


def test_peek_shows_callers_above_and_callees_below(tmp_path):
    lines = pconv(save(tmp_path, STACKS), "--peek", "parse").stdout.splitlines()[2:]
    assert [line.split() for line in lines] == [
        ["45", "100.00%", "from", "main"], ["45", "45.00%", "parse"], ["5", "11.11%", "self"],
        ["40", "88.89%", "calls", "read"]]


def test_peek_takes_a_name_as_it_is_pasted(tmp_path):
    stacks = save(tmp_path, "main;f(int*) 3\nmain;g 1\n")
    assert peeked(stacks, "f(int*)") == {"f(int*)": [{"main": 3}, {}]}


def test_both_follow_the_filters(tmp_path):
    stacks = save(tmp_path, STACKS)
    assert peeked(stacks, "read", "--hide", "parse") == {"read": [{"main": 40, "send": 20}, {}]}
    assert tree(stacks, "--focus", "read", "--ignore", "parse") == [
        (0, "main", "20"), (1, "send", "20"), (2, "read", "20")]


def test_both_compare(tmp_path):
    base = save(tmp_path, "main;a;read 10\nmain;b;read 30\n", "base")
    now = save(tmp_path, "main;a;read 50\n")
    rows = pconv(now, "--diff", base, "-t", "tree").stdout.splitlines()[2:]
    assert [row.split() for row in rows] == [
        ["40", "50", "+10", "+25.0%", "main"], ["10", "50", "+40", "+400.0%", "a"],
        ["10", "50", "+40", "+400.0%", "read"], ["30", "0", "-30", "gone", "b"],
        ["30", "0", "-30", "gone", "read"]]
    (row,) = json.loads(pconv(now, "--diff", base,
                              "-t", "top-json", "--peek", "read").stdout)["rows"]
    assert {call["name"]: (call["weight_base"], call["weight"]) for call in row["callers"]} == {
        "a": (10, 50), "b": (30, 0)}


def test_both_show_waits(tmp_path):
    path = save(tmp_path, [sample("main;work", 5 * MS),
                           sample("main;lock;futex", 70 * MS, event="off-cpu")])
    assert tree(path, "--off-cpu") == [(0, "main", "70.0"),
                                       (1, "lock", "70.0"), (2, "futex", "70.0")]
    assert peeked(path, "lock", "--off-cpu") == {"lock": [{"main": 70 * MS}, {"futex": 70 * MS}]}


def pprof_peek(path):
    text = run("go", "tool", "pprof", "-peek", ".", "-nodefraction=0", "-edgefraction=0",
               "-sample_index=0", "-symbolize=none", path).stdout
    found = {}
    for block in re.split(r"(?m)^-+\+-+$", text)[2:-1]:
        sides, side = [{}, {}], 0
        for numbers, name in re.findall(r"(?m)^(.*)\| +(.*?)(?: \((?:partial-)?inline\))?$", block):
            if len(numbers.split()) > 2:
                found[name], side = sides, 1
            else:
                sides[side][name] = int(numbers.split()[0])
    return found


@pytest.mark.parametrize("kind", ["recursive", "recorded"])
def test_peek_agrees_with_pprof(tmp_path, kind):
    pick = random.Random(5)
    stacks = "".join(";".join(pick.choices("abcdefg", k=pick.randrange(1, 12))) + f" {n + 1}\n"
                     for n in range(300))
    source = [save(tmp_path, stacks)] if kind == "recursive" else [
        TESTDATA / "demo.data", "--debug-dir", TESTDATA]
    pconv(*source, "-o", tmp_path / "out.pprof")
    ours, theirs = peeked(tmp_path / "out.pprof", ".", "--weight", "samples"), pprof_peek(
        tmp_path / "out.pprof")
    assert len(theirs) > 5 and ours == theirs
