"""go tool pprof shows names, inlined frames and lines when no binary is left to read."""
import collections
import re
import shutil

import pytest

from support.aiming import aim
from support.commands import pconv, run
from support.toolchain import PROGRAMS, build_go, every_address, llvm_chains, symbols


def top(*arguments):
    """Maps each row of pprof's table to its flat and cumulative sample counts."""
    done = run("go", "tool", "pprof", "-top", "-sample_index=samples", "-nodefraction=0",
               *arguments)
    rows = re.findall(r"(?m)^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.+?)(?: \(.*inline\))?$",
                      done.stdout)
    flat, cumulative = collections.Counter(), collections.Counter()
    for own, below, name in rows:
        flat[name] += int(own)
        cumulative[name] += int(below)
    return +flat, cumulative


@pytest.fixture(scope="module")
def addresses():
    return every_address(s for s in symbols(build_go()) if s.name == "main.spin")


@pytest.fixture(scope="module")
def expected(addresses):
    return llvm_chains(build_go(), addresses)


@pytest.fixture(scope="module")
def profile(addresses, tmp_path_factory):
    """A sample at every address of main.spin, from a binary that has since been removed."""
    folder = tmp_path_factory.mktemp("pprof")
    program = folder / "gopher"
    shutil.copy(build_go(), program)
    pconv(aim(program, addresses), "-o", folder / "out.pprof")
    program.unlink()
    return folder / "out.pprof"


def test_functions(profile, expected):
    flat, cumulative = top(profile)
    assert set(flat) == {"main.mix", "main.(*hasher).add", "main.spin"}
    assert flat == collections.Counter(chain[0].function for chain in expected)
    assert cumulative == collections.Counter(p.function for chain in expected for p in chain)


def test_lines(profile, expected):
    flat, _ = top("-lines", profile)
    assert flat == collections.Counter("{} {}:{}".format(*chain[0]) for chain in expected)


def test_start_lines(profile):
    source = (PROGRAMS / "gopher.go").read_text().splitlines()
    start = source.index("func spin(rounds uint64) uint64 {") + 1
    raw = run("go", "tool", "pprof", "-raw", profile).stdout
    assert set(re.findall(r"main\.spin \S+ s=(\d+)", raw)) == {str(start)}


def test_merges_with_a_profile_from_gos_runtime(profile, expected, tmp_path):
    run(build_go(), tmp_path / "runtime.pprof")
    theirs, _ = top(tmp_path / "runtime.pprof")
    assert theirs
    merged, _ = top(profile, tmp_path / "runtime.pprof")
    assert merged == theirs + collections.Counter(chain[0].function for chain in expected)
