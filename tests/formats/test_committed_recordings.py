"""The committed real recordings, against what perf said of them when they were made."""
import collections

import pytest

from support.aiming import chains
from support.commands import TESTDATA, convert, pconv
from support.toolchain import llvm_chains

DEMO = [TESTDATA / "demo.data", "--debug-dir", TESTDATA]


@pytest.mark.parametrize("name", ["demo", "pipe", "compressed", "threads", "group"])
def test_totals_are_perfs(name):
    samples, weights = collections.Counter(), collections.Counter()
    for sample in convert(TESTDATA / f"{name}.data", "--strict").samples:
        samples[sample["event"]] += sample["count"]
        weights[sample["event"]] += sample["weight"]
    assert [f"{event} {samples[event]} {weights[event]}" for event in sorted(samples)] == (
        (TESTDATA / f"{name}.totals").read_text().splitlines())


def test_demo_stacks_are_perfs():
    done = pconv(*DEMO, "--no-inline", "--weight", "samples", "-t", "collapsed")
    assert sorted(done.stdout.splitlines()) == sorted(
        f"demo;{line}" for line in (TESTDATA / "demo.stacks").read_text().splitlines())


def test_demo_inline_chains_are_llvms():
    # The program is not relocatable, so the recorded addresses are those in the file.
    stacks = [[int(frame["address"], 16) - (depth > 0) for depth, frame in enumerate(s["frames"])]
              for s in convert(*DEMO, "--no-symbolize").samples]
    addresses = sorted({address for stack in stacks for address in stack})
    known = dict(zip(addresses, llvm_chains(TESTDATA / "demo", addresses)))
    conversion = convert(*DEMO)
    assert chains(conversion) == [[p for a in stack for p in known[a]] for stack in stacks]
    assert conversion.module("demo")["verified"]
    assert conversion.report["warnings"] == []
