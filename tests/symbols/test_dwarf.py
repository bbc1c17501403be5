"""Inline chains, files and lines from C, at every address, against llvm-symbolizer."""
import itertools

import pytest

from support.aiming import assert_same_chains, chains, look_up
from support.commands import functions, run
from support.toolchain import PROGRAMS, build, every_address, llvm_chains, starts, symbols

SOURCES = "-O2 chains.c other_unit.c"
COMPILERS = ["gcc", "clang"]
LINKERS = ["bfd", "gold", "lld"]
BUILDS = [
    *(f"{cc} -gdwarf-{version}" for cc in COMPILERS for version in (2, 3, 4, 5)),
    *(f"{cc} -g -fuse-ld={linker} {pie}" for cc, linker, pie
      in itertools.product(COMPILERS, LINKERS, ["-fPIE -pie", "-fno-PIE -no-pie"])),
    "gcc -g -flto",
    "gcc -gdwarf-4 -flto",
    "clang -g -flto -fuse-ld=lld",
    "clang -g -flto=thin -fuse-ld=lld",
    "gcc -g -gz",
    "gcc -g -gdwarf64",
    "gcc -g -fPIC -shared",
    "clang -g -ffunction-sections",
    "clang -gline-tables-only",
]


def assert_agrees_with_llvm(program):
    addresses = every_address(symbols(program))
    expected = llvm_chains(program, addresses)
    assert ["innermost", "middle", "outer", "holder"] in [[p.function for p in c] for c in expected]
    assert_same_chains(addresses, chains(look_up(program, addresses, "--no-demangle")), expected)


@pytest.mark.parametrize("compiler", BUILDS)
def test_chains_agree_with_llvm(compiler):
    assert_agrees_with_llvm(build(f"{compiler} {SOURCES}"))


def test_without_aranges(tmp_path):
    run("objcopy", "-R", ".debug_aranges", build(f"gcc -g {SOURCES}"), tmp_path / "program")
    assert_agrees_with_llvm(tmp_path / "program")


def test_aranges_that_list_only_some_units(tmp_path):
    """Clang writes none, so they are partial when its objects are linked with GCC's."""
    run("clang", "-g", "-O2", "-c", PROGRAMS / "chains.c", "-o", tmp_path / "chains.o")
    run("gcc", "-g", "-O2", "-Wl,--build-id", tmp_path / "chains.o", PROGRAMS / "other_unit.c",
        "-o", tmp_path / "program")
    assert_agrees_with_llvm(tmp_path / "program")


@pytest.mark.parametrize("unit", ["SAME", "OTHER"])
@pytest.mark.parametrize("compiler", [
    "gcc -gdwarf-4 -fuse-ld=bfd", "gcc -gdwarf-5 -fuse-ld=bfd", "gcc -gdwarf-5 -fuse-ld=gold",
    "clang -gdwarf-4 -fuse-ld=gold", "clang -gdwarf-5 -fuse-ld=lld"])
def test_discarded_code_hides_nothing(compiler, unit):
    """It can fool llvm-symbolizer too, so that is asked about a build that never had the code."""
    command = f"{compiler} -ffunction-sections -Wl,--gc-sections {SOURCES}"
    clean, program = build(command), build(f"{command} -DDISCARD_IN_{unit}_UNIT")
    moved = starts(program)
    assert "discarded" not in moved
    spots = [(symbol, at) for symbol in symbols(clean) for at in range(symbol.size)]
    addresses = [moved[symbol.name] + at for symbol, at in spots]
    assert_same_chains(addresses, chains(look_up(program, addresses, "--no-demangle")),
                       llvm_chains(clean, [symbol.start + at for symbol, at in spots]))


@pytest.fixture(scope="module")
def program():
    return build(f"clang -gdwarf-5 {SOURCES}")


@pytest.fixture(scope="module")
def deep_address(program):
    """An address under three levels of inlining."""
    addresses = every_address(s for s in symbols(program) if s.name == "holder")
    return next(address for address, chain in zip(addresses, llvm_chains(program, addresses))
                if [p.function for p in chain] == ["innermost", "middle", "outer", "holder"])


def test_callers_are_looked_up_one_byte_back(program):
    addresses = every_address(symbols(program))
    leaf = starts(program)["other_unit"]
    (leaf_chain,) = llvm_chains(program, [leaf])
    found = chains(look_up(program, [[leaf, address + 1] for address in addresses]))
    assert_same_chains(addresses, found, [leaf_chain + c for c in llvm_chains(program, addresses)])


def test_inlined_frames_are_marked_and_share_the_address(program, deep_address):
    conversion = look_up(program, [deep_address])
    frames = conversion.samples[0]["frames"]
    assert [frame.get("inlined", False) for frame in frames] == [True, True, True, False]
    assert len({frame["address"] for frame in frames}) == 1
    assert conversion.module("program")["source"] == "dwarf"


def test_no_inline_leaves_the_holder(program, deep_address):
    assert functions(look_up(program, [deep_address], "--no-inline").samples[0]) == ["holder"]


def test_dwarf_names_a_function_that_has_no_symbol(program, deep_address, tmp_path):
    run("objcopy", "--strip-symbol=holder", program, tmp_path / "program")
    assert (chains(look_up(tmp_path / "program", [deep_address]))
            == llvm_chains(program, [deep_address]))


def test_thread_count_changes_nothing(program):
    addresses = every_address(symbols(program))
    expected = llvm_chains(program, addresses)
    for jobs in (1, 4):
        assert_same_chains(addresses, chains(look_up(program, addresses, "-j", jobs)), expected)
