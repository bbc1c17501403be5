"""D, OCaml and long C++ names: from real compilers, by hand, and made to explode."""
import re
import resource
import shutil

import pytest

from support import toolchain
from support.aiming import leaves, look_up
from support.commands import convert, functions, pconv, psym_json, run


def small_stack():
    resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def demangled(names):
    text = "".join(f"{number};{name} 1\n" for number, name in enumerate(names))
    done = convert("-", "--from", "collapsed", "--demangle", input=text.encode(),
                   preexec_fn=small_stack)
    found = {int(number): name for name, number in map(functions, done.samples)}
    return [found[number] for number in range(len(names))]


def cxxfilt(names, *options):
    return run("c++filt", "-i", *options, input="\n".join(names)).stdout.splitlines()


def compile_with(compiler, source, folder, *options):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    shutil.copy(toolchain.PROGRAMS / source, folder)
    run(compiler, "-g", source, *options, cwd=folder)
    return folder / "spin"


def test_d_agrees_with_cxxfilt(tmp_path):
    program = compile_with("ldc2", "spin.d", tmp_path, "-L--build-id", "--gcc=cc")
    table = [s for s in toolchain.symbols(program) if s.name.startswith("_D")]
    names = [s.name for s in table]
    ours, theirs = demangled(names), cxxfilt(names, "-s", "dlang")
    known = [(a, b) for a, b in zip(ours, theirs) if not b.startswith("_D")]
    assert len(known) > 100 and [pair for pair in known if pair[0] != pair[1]] == []
    assert sum(name.startswith("spin.fixed!") for name, _ in known) == 2
    assert {"D main", "spin.kept(return scope immutable(char)[])",
            "non-virtual thunk to spin.Square.area()"} <= set(ours)
    (churn,) = [s.start for s in table if "churn" in s.name]
    assert leaves(look_up(program, [churn])) == ["spin.churn!(ulong).churn(ulong)"]


def test_ocaml(tmp_path):
    program = compile_with("ocamlopt", "spin.ml", tmp_path, "-o", "spin")
    listed = {re.sub(r"_\d+$", "_N", symbol["function"]) for symbol in psym_json("-e", program)}
    assert {"Spin.churn_N", "Spin.>>=_N", "Spin.next'_N", "Spin._hidden_N", "Spin.fun_N",
            "Spin.entry", "Stdlib.List.iter_N", "caml_alloc_string"} <= listed
    (churn,) = [s for s in toolchain.symbols(program) if "churn" in s.name]
    assert leaves(look_up(program, [churn.start])) == ["Spin." + churn.name[churn.name.find("ch"):]]


SPELLINGS = {
    "_D4spin__T5churnTmZQjFNaNbNiNfmZm": "spin.churn!(ulong).churn(ulong)",
    "_D4spin12__T5churnTmZ5churnFmZm": "spin.churn!(ulong).churn(ulong)",
    "_D4spin5churnFmZm.cold": "spin.churn(ulong)",
    "_D4spin5churnFmZm@plt": "spin.churn(ulong)@plt",
    "_DTi16_D4spin6Square4areaMxFZi": "non-virtual thunk to spin.Square.area() const",
    "_D4spin1fFZ4__S11gMFZv": "spin.f().g()",
    "camlStdlib__list__map_154": "Stdlib.list.map_154",
    "camlStdlib__List__map_154": "Stdlib.List.map_154",
    "camlStdlib__List.map_154": "Stdlib.List.map_154",
    "camlDune__exe__Main.two__parts_7": "Dune.exe.Main.two__parts_7",
    "camlStdlib__$40_196": "Stdlib.@_196",
    "camlStdlib.$5e_139": "Stdlib.^_139",
    "camlMain.caf$c3$a9_5": "Main.café_5",
    "camlMain.entry": "Main.entry",
    "camlMain.part_3": "Main.part_3",
}
LOOK_ALIKES = ["_DYNAMIC", "_D", "_D3", "_D3foo", "_D2Q9_step", "_D3fooFiZv_", "_Dmainloop",
               "_DThn", "_D9short", "_D1aQa", "_D1aQzz", "camlFoo", "camlFoo_bar_1",
               "camlFoo__bar", "camlFoo__1", "camlFoo__bar_", "caml_apply2", "camlidl__free_2",
               "camlFoo__a$zz_1", "camlFoo__a$00_1", "camlFoo__List$add_12", "camlFoo.run_1(int)"]


def test_spellings_and_names_that_only_look_mangled():
    expected = [*SPELLINGS.values(), *LOOK_ALIKES]
    assert demangled([*SPELLINGS, *LOOK_ALIKES]) == expected


def test_perf_script_is_demangled_unasked():
    text = ("app 7 1.000000: 1 cpu-clock:\n\t1010 _D4spin5churnFmZm+0x1 (/app)\n"
            "\t1020 camlSpin.go_12+0x2 (/app)\n\n")
    assert pconv("-", "-t", "collapsed", input=text).stdout.endswith(
        "Spin.go_12;spin.churn(ulong) 1\n")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_long_cxx_names(compiler):
    program = toolchain.build(f"{compiler} -std=c++17 long_names.cc")
    table = [s for s in toolchain.symbols(program) if len(s.name) > 1024]
    expected = cxxfilt([s.name for s in table], "--no-recurse-limit")
    assert len(table) > 20 and not any(name.startswith("_Z") for name in expected)
    assert demangled([s.name for s in table]) == expected
    (at,) = [n for n, s in enumerate(table) if s.name.startswith("_Z3sumI")]
    assert leaves(look_up(program, [table[at].start])) == [expected[at]]


def test_the_longest_cxx_name():
    def name_of(size):
        return f"_Z{size - 8}{'a' * (size - 8)}v"
    assert demangled([name_of(65536), name_of(65537)]) == ["a" * 65528 + "()", name_of(65537)]


def d_reference(distance):
    return "Q" + chr(ord("A") + distance // 26) + chr(ord("a") + distance % 26)


def d_pairs(levels):
    """Parameters, of which each is a table from the one before to the one before."""
    return "_D1fFHAAiAAi" + f"H{d_reference(8)}{d_reference(11)}" * levels + "Zv"


def cxx_pairs(levels):
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:levels]
    return "1PIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)


HOSTILE = {
    "D doubles": d_pairs(60),
    "D refers to itself": "_D1fFAQbZv",
    "D nests": "_D1fF" + "P" * 100000 + "iZv",
    "D backtracks": "_D1f" + "FS1a" * 100 + "!",
    "D counts": "_D1fFB4000000000iZv",
    "C++ doubles": "_Z1f" + cxx_pairs(36) + "i" * 2000,
    "C++ pack doubles": "_Z1fDpFv" + cxx_pairs(36) + "i" * 2000 + "E",
    "C++ pointers": "_Z1f" + "P" * 65000 + "i",
    "C++ packs": "_Z1fI" + "J" * 65000,
    "C++ templates": "_Z1f" + "1aI" * 16000 + "i" + "E" * 16000,
    "C++ functions": "_Z1fDp" + "F" * 65000,
    "C++ expressions": "_Z1fDT" + "ng" * 32000 + "fp_E",
    "C++ local names": "_Z" + "Z" * 65000,
    "C++ scopes": "_Z1fIiEv" + "1aIRT_E" * 9000,
}


@pytest.mark.parametrize("name", HOSTILE.values(), ids=HOSTILE)
def test_a_name_that_explodes_stays_mangled(name):
    assert demangled([name]) == [name]


def test_their_small_relatives_are_demangled():
    assert demangled([d_pairs(3)]) == cxxfilt([d_pairs(3)], "-s", "dlang") != [d_pairs(3)]
    scopes = "_Z1fIiEv" + "1aIRT_E" * 140
    assert demangled([scopes]) == [f"void f<int>({', '.join(['a<int&>'] * 140)})"]
