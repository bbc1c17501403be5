"""Symbol tables, on libraries whose layout is written out in assembly."""
import itertools
import random

import pytest

from support.aiming import AIMED, LOAD_BIAS, PID, leaves, load, look_up, save
from support.commands import convert, functions, run
from support.perfdata import KERNEL_TEXT, PerfData
from support.toolchain import assemble, build_id, code_segment, starts

SIZE = 16


def function(*declarations):
    """Assembly for one function, with a name for each "BINDING NAME"."""
    lines = []
    for binding, name in map(str.split, declarations):
        lines += [f'.{binding} "{name}"', f'.type "{name}", %function', f'.size "{name}", {SIZE}',
                  f'"{name}":']
    return "\n".join([*lines, f".skip {SIZE}\n"])


@pytest.fixture(scope="module")
def library():
    """Two neighbours, a gap, a local function, and a tail that belongs to nothing."""
    return assemble(function("globl first") + function("globl second") + f".skip {SIZE}\n"
                    + function("local private") + function("globl last") + f".skip {SIZE}")


def test_a_symbol_covers_exactly_its_size(library):
    first = starts(library)["first"]
    conversion = look_up(library, range(first, first + 6 * SIZE))
    layout = ["first", "second", None, "private", "last", None]
    assert leaves(conversion) == [name for name in layout for _ in range(SIZE)]
    assert conversion.report["frames"] == {"named": 4 * SIZE, "unnamed": 2 * SIZE}
    module = conversion.module(library.name)
    assert (module["source"], module["verified"]) == ("symtab", True)
    assert (module["named"], module["unnamed"]) == (4 * SIZE, 2 * SIZE)


@pytest.mark.parametrize("offset, options", [(SIZE, []), (0, ["--no-symbolize"])])
def test_an_unnamed_frame_keeps_what_can_name_it_later(library, offset, options):
    address, code = starts(library)["second"] + offset, code_segment(library)
    (frame,) = look_up(library, [address], *options).samples[0]["frames"]
    assert frame == {"address": hex(LOAD_BIAS + address), "module": str(library),
                     "offset": hex(address - code.address + code.offset),
                     "build_id": build_id(library), "kind": "native"}


def test_a_stripped_library_gives_no_neighbour_its_private_functions(library, tmp_path):
    run("strip", library, "-o", tmp_path / "stripped.so")
    at = starts(library)
    conversion = look_up(tmp_path / "stripped.so", [at["second"], at["private"], at["last"]])
    assert leaves(conversion) == ["second", None, "last"]
    assert conversion.module("stripped.so")["source"] == "dynsym"


def test_a_symbol_without_size_claims_no_other_function():
    library = assemble(".globl label\n.type label, %function\nlabel:\n.skip 4\n"
                       + function("globl sized") + f".skip {SIZE}")
    sized = starts(library)["sized"]
    assert leaves(look_up(library, [sized, sized + SIZE])) == ["sized", None]


@pytest.mark.parametrize("seed", range(4))
def test_of_overlapping_symbols_the_innermost_wins_and_the_outer_resumes(seed):
    chance, length = random.Random(seed), 400
    spans = {f"f{start}_{size}": (start, size) for start in chance.sample(range(length), 40)
             for size in chance.sample([1, 2, 3, 5, 8, 13, 40], chance.randint(1, 2))}
    library = assemble(f".Lbase:\n.skip {length + 64}\n" + "".join(
        f".globl {name}\n.type {name}, %function\n.set {name}, .Lbase + {start}\n"
        f".size {name}, {size}\n" for name, (start, size) in spans.items()))
    base = min(starts(library).values()) - min(start for start, _ in spans.values())

    def innermost(at):
        covering = [(-start, size, name) for name, (start, size) in spans.items()
                    if start <= at < start + size]
        return min(covering)[2] if covering else None

    places = range(length + 64)
    assert leaves(look_up(library, [base + at for at in places])) == list(map(innermost, places))


def test_a_call_that_ends_a_function_returns_to_that_function(library):
    second = starts(library)["second"]
    (sample,) = look_up(library, [[second, second, second + SIZE]]).samples
    assert functions(sample) == ["second", "first", "second"]
    assert [int(frame["address"], 16) - LOAD_BIAS for frame in sample["frames"]] == [
        second, second, second + SIZE]


def test_the_instruction_that_entered_the_kernel_is_exact(library):
    """A page fault on a function's first instruction belongs to that function."""
    data = PerfData(AIMED)
    second = load(data, library) + starts(library)["second"]
    data.sample(PID, kernel=[KERNEL_TEXT + 0x100], user=[second, second])
    assert functions(convert(save(data)).samples[0]) == [None, "second", "first"]


@pytest.mark.parametrize("public, others", [
    ("globl allocate", ["globl __libc_allocate", "local __GI_allocate"]),
    ("weak send", ["globl __send", "local __GI___send"]),
    ("globl parse", ["local p", "local parse.localalias"]),
])
def test_the_public_alias_wins_in_any_order(public, others):
    name = public.split()[1]
    for order in itertools.permutations([public, *others]):
        library = assemble(function(*order))
        assert leaves(look_up(library, [starts(library)[name]])) == [name]


def test_equal_aliases_give_one_name_in_any_order():
    names = set()
    for order in itertools.permutations(["local abc", "local abd", "local abe"]):
        library = assemble(function(*order))
        names.update(leaves(look_up(library, [starts(library)["abc"]])))
    assert names in ({"abc"}, {"abd"}, {"abe"})


SPELLINGS = {
    "work.cold": "work",
    "work.cold.1": "work",
    "work.isra.0": "work",
    "work.part.3": "work",
    "work.constprop.0.isra.0": "work",
    "work.lto_priv.0": "work",
    "work.llvm.8412093651": "work",
    "main.coldStart": "main.coldStart",
    "_Z4worki.cold": "work(int)",
    "_ZN2ns4workEPKc.isra.0.cold": "ns::work(char const*)",
    "_ZN12_GLOBAL__N_14workEv": "(anonymous namespace)::work()",
    "_ZN4crab4work17h0123456789abcdefE": "crab::work",
    "_ZN4crab4work17h0123456789abcdefE.llvm.42": "crab::work",
    "_RNvCs1234_4crab4work": "crab::work",
    "_Znonsense": "_Znonsense",
}


@pytest.mark.parametrize("options, expected", [
    ([], list(SPELLINGS.values())), (["--no-demangle"], list(SPELLINGS))])
def test_one_function_has_one_name(options, expected):
    library = assemble("".join(function(f"local {name}") for name in SPELLINGS))
    at = starts(library)
    assert leaves(look_up(library, [at[name] for name in SPELLINGS], *options)) == expected


def test_symbol_versions_are_dropped(tmp_path):
    (tmp_path / "versions").write_text("V1 {}; V2 {} V1;")
    library = assemble(function("globl old") + function("globl new")
                       + ".symver old, copy@V1, remove\n.symver new, copy@@V2, remove",
                       f"-Wl,--version-script={tmp_path}/versions")
    at = starts(library)
    assert leaves(look_up(library, [at["copy@V1"], at["copy@@V2"]])) == ["copy", "copy"]


def test_python_without_its_flag_gets_the_flag(tmp_path):
    name = "_PyEval_EvalFrameDefault"
    library = assemble(f".globl {name}\n.type {name}, %function\n{name}: nop\n.size {name}, 1")
    data = PerfData()
    bias = load(data, library, "/no/such/libpython3.12.so")
    for _ in range(100):
        data.sample(PID, [bias + starts(library)[name]])
    (tmp_path / "libpython3.12.so").symlink_to(library)
    assert "-X perf" in convert(save(data), "--debug-dir", tmp_path).stderr
