"""C++, Go and Rust: chains against llvm-symbolizer, and names against c++filt."""
import collections
import re

import pytest

from support.aiming import assert_same_chains, chains, leaves, look_up
from support.commands import functions
from support.toolchain import (build, build_go, build_rust, demangle, every_address, llvm_chains,
                               symbols)

CXX_BUILDS = ["g++ -gdwarf-4", "g++ -gdwarf-5", "g++ -g -flto", "clang++ -gdwarf-4",
              "clang++ -gdwarf-5 -ffunction-sections -fuse-ld=lld"]
MANGLINGS = ["legacy", "v0"]
CLONE_SUFFIX = re.compile(r"(\.(cold|isra|constprop|part|llvm)(\.\d+)?)+$")


def build_cxx(compiler):
    return build(f"{compiler} -O2 shapes.cc")


def addresses_in(program, word, elsewhere=0):
    """Every address of the functions with this word in their name, and a spread of the others."""
    table = symbols(program)
    spread = [s.start + at for s in table for at in range(s.size // 2 % 97, s.size, 97)]
    chosen = spread[::max(1, len(spread) // elsewhere)] if elsewhere else []
    return sorted({*every_address(s for s in table if word in s.name), *chosen})


def assert_agrees_with_llvm(program, addresses):
    """Allows for the two choices that llvm-symbolizer makes differently."""
    aliases = collections.defaultdict(set)
    for symbol in symbols(program):
        aliases[symbol.name].add(symbol.start)

    def reconcile(ours, theirs):
        if not ours.function or not theirs.function:
            return theirs
        # It picks any alias, and leaves a name unqualified when there is no linkage name.
        same = (aliases[ours.function] & aliases[theirs.function]
                or ours.function.endswith("::" + theirs.function))
        return theirs._replace(function=ours.function) if same else theirs

    found = chains(look_up(program, addresses, "--no-demangle"))
    expected = llvm_chains(program, addresses)
    assert max(map(len, expected)) >= 3
    assert_same_chains(addresses, found, [[*map(reconcile, ours, theirs), *theirs[len(ours):]]
                                          for ours, theirs in zip(found, expected)])


def assert_names_agree_with_cxxfilt(program, addresses):
    expected = [[p.function for p in chain] for chain in llvm_chains(program, addresses)]
    found = [functions(sample) for sample in look_up(program, addresses).samples]
    pairs = {(ours, CLONE_SUFFIX.sub("", theirs))
             for chain in zip(found, expected) for ours, theirs in zip(*chain)
             if theirs.startswith(("_Z", "_R"))}
    readable = demangle(theirs for _, theirs in pairs)
    assert len(readable) >= 5
    assert {(ours, readable[theirs]) for ours, theirs in pairs if ours != readable[theirs]} == set()


def stacks(program, addresses):
    return {tuple(functions(sample)) for sample in look_up(program, addresses).samples}


@pytest.mark.parametrize("compiler", CXX_BUILDS)
def test_cxx_chains(compiler):
    program = build_cxx(compiler)
    assert_agrees_with_llvm(program, every_address(symbols(program)))


@pytest.mark.parametrize("compiler", ["g++ -gdwarf-5", "clang++ -gdwarf-4"])
def test_cxx_names(compiler):
    program = build_cxx(compiler)
    addresses = every_address(symbols(program))
    assert_names_agree_with_cxxfilt(program, addresses)
    box = "geometry::Box<double>"
    assert (f"{box}::area() const", f"{box}::operator<({box} const&) const",
            f"geometry::largest({box} const&, {box} const&)") in stacks(program, addresses)


def test_go_chains():
    assert_agrees_with_llvm(build_go(), addresses_in(build_go(), "main.", elsewhere=3000))


def test_go_names():
    assert ("main.mix", "main.(*hasher).add", "main.spin") in stacks(
        build_go(), addresses_in(build_go(), "main.spin"))


def test_go_names_that_look_like_clones_stay_whole():
    table = [s for s in symbols(build_go()) if re.search(r"\.(func\d+|\d+)$", s.name)]
    assert "runtime.init.0" in [s.name for s in table]
    found = leaves(look_up(build_go(), [s.start for s in table], "--no-inline"))
    assert found == [s.name for s in table]


@pytest.mark.parametrize("mangling", MANGLINGS)
def test_rust_chains(mangling):
    program = build_rust(mangling)
    assert_agrees_with_llvm(program, addresses_in(program, "4crab", elsewhere=1000))


@pytest.mark.parametrize("mangling, holder", [
    ("legacy", "crab::digest::total"), ("v0", "crab::digest::total::<[u8; 2]>")])
def test_rust_names(mangling, holder):
    program = build_rust(mangling)
    addresses = addresses_in(program, "6digest5total")
    assert_names_agree_with_cxxfilt(program, addresses)
    assert ("crab::digest::mix", "<crab::digest::State as crab::digest::Absorb>::absorb",
            holder) in stacks(program, addresses)
