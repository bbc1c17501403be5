"""psym's ways to name a file and a place: build ids, names of symbols, and @FILE."""
import os
import shutil

import pytest

from support import toolchain
from support.commands import psym, psym_json, run

PROGRAM = "gcc -O2 -g crashing.c"


@pytest.fixture
def built():
    program = toolchain.build(PROGRAM)
    return program, toolchain.build_id(program), toolchain.starts(program)["poke_about"]


@pytest.mark.parametrize("layout", [".build-id/{xx}/{rest}.debug", "{xx}/{rest}.debug",
                                    "{id}.debug", "{id}/debuginfo", "{id}/executable", "any-name"])
def test_a_build_id_is_found_in_each_layout_of_a_store(tmp_path, built, layout):
    program, id, address = built
    path = tmp_path / layout.format(id=id, xx=id[:2], rest=id[2:])
    path.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", *["--only-keep-debug"] * ("debug" in layout), program, path)
    found = psym("--no-cache", "--build-id", id.upper(), "--debug-dir", tmp_path, hex(address))
    assert found.stdout == psym("-e", program, hex(address)).stdout


def test_a_file_under_the_right_name_needs_the_right_id(tmp_path, built):
    shutil.copy(built[0], tmp_path / f"{'ab' * 20}.debug")
    done = psym("--build-id", "ab" * 20, "--debug-dir", tmp_path, "0", status=1)
    assert "no file with the build id" in done.stderr
    assert "not a build id" in psym("--build-id", "xyz", "0", status=2).stderr


def test_an_index_answers_after_its_file_is_gone(tmp_path, built):
    program, id, address = built
    copy = shutil.copy(program, tmp_path)
    psym("--cache-dir", tmp_path / "cache", "--index", copy)
    os.unlink(copy)
    assert (psym("--cache-dir", tmp_path / "cache", "--build-id", id, hex(address), "main+4").stdout
            == psym("-e", program, hex(address), "main+4").stdout)


def test_one_bad_file_does_not_stop_the_indexing(tmp_path, built):
    done = psym("--cache-dir", tmp_path, "--index", __file__, built[0], status=1)
    assert "not an ELF file" in done.stderr and len(list(tmp_path.iterdir())) == 1


def test_names_with_offsets_and_sizes(built):
    program, _, address = built
    (size,) = (each.size for each in toolchain.symbols(program) if each.name == "poke_about")
    words = ["poke_about", "poke_about+0x2", "poke_about+2", f"poke_about+0x2/{size:#x}"]
    answers = psym_json("-e", program, *words)
    assert [(answer["symbol"], int(answer["address"], 16) - address) for answer in answers] == list(
        zip(words, [0, 2, 2, 2]))
    assert "another build" in psym("-e", program, "poke_about+0x2/0x900", status=1).stdout
    assert "no symbol has this name" in psym("-e", program, "nobody", status=1).stdout


def test_aliases_namesakes_and_demangled_names(tmp_path):
    (tmp_path / "a.cc").write_text('namespace ns { int f(int) { return 1; }\n'
                                   'int f(char) { return 2; } }\n'
                                   'extern "C" { int add() { return 3; }\n'
                                   'int other() __attribute__((weak, alias("add"))); }\n')
    run("g++", "-g", "-shared", "a.cc", "-o", "a.so", cwd=tmp_path)

    def found(word):
        answers = psym_json("-e", tmp_path / "a.so", word)
        return [answer["frames"][0]["function"] for answer in answers]
    assert found("ns::f") == ["ns::f(int)", "ns::f(char)"]
    assert found("ns::f(char)") == found("_ZN2ns1fEc") == ["ns::f(char)"]
    assert found("other") == found("add+0") == ["add"]
    assert psym("--addr2line", "-e", tmp_path / "a.so", "ns::f").stdout == "??:0\n"


def test_names_in_a_kallsyms(tmp_path):
    (tmp_path / "kallsyms").write_text(
        "ffffffff81000000 t work\nffffffff81000100 t work\nffffffff81000180 T sys_a\n"
        "ffffffff81000180 t __do_sys_a\nffffffff81000200 T last\n")
    answers = psym_json("--kallsyms", tmp_path / "kallsyms",
                        "work+0x10/0x80", "__do_sys_a+0x1/0x80")
    assert [answer["address"] for answer in answers] == ["0xffffffff81000110", "0xffffffff81000181"]


@pytest.mark.parametrize("mode", [[], ["--addr2line"], ["--llvm-symbolizer"]])
def test_arguments_from_a_file(tmp_path, built, mode):
    program = shutil.copy(built[0], tmp_path / "a b")
    (tmp_path / "words").write_text(f'-e "{program}"\r\n{built[2]:#x}\n')
    expected = psym(*mode, "-e", program, hex(built[2])).stdout
    assert psym(*mode, f"@{tmp_path}/words").stdout == expected and "crashing.c" in expected


@pytest.mark.parametrize("mode", ["--addr2line", "--llvm-symbolizer"])
def test_the_stand_ins_reach_a_store(tmp_path, built, mode):
    program, id, address = built
    run("objcopy", "--only-keep-debug", program, tmp_path / f"{id}.debug")
    run("strip", program, "-o", tmp_path / "stripped")
    arguments = mode, "-e", tmp_path / "stripped", hex(address)
    assert "crashing.c" not in psym(*arguments).stdout
    assert "crashing.c" in psym(*arguments, "--debug-dir", tmp_path).stdout
    assert "crashing.c" in psym(
        *arguments, env={"PSYM_OPTIONS": f"--debug-dir='{tmp_path}'"}).stdout
