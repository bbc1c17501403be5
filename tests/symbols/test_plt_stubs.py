"""PLT stubs of real links. The program's own calls show where each stub starts."""
import os
import platform
import re
import shutil

import pytest

from support import toolchain
from support.commands import pconv, psym_json, run

IMPORTS = ["abs", "atoi", "strlen", "labs"]
ARM = "aarch64-linux-gnu-"
LINKERS = ["bfd", "gold", "lld", "mold"]
LINKS = [(prefix, linker, flags) for prefix in ("", ARM) for linker in LINKERS
         for flags in ("", "-Wl,-z,now", "-no-pie -fno-pie", "-shared -fPIC")]
LINKS += [(ARM, linker, "-no-pie -mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt")
          for linker in ("bfd", "lld")]
if platform.machine() == "x86_64":
    LINKS += [("", "bfd", "-fcf-protection=full -Wl,-z,ibtplt"),
              ("", "lld", "-fcf-protection=full -Wl,-z,force-ibt")]


def link(folder, prefix, linker, flags):
    path = shutil.which(f"{prefix}ld.{linker}") or shutil.which(f"ld.{linker}")
    if not path:
        pytest.skip(f"{linker} is not installed")
    os.symlink(path, folder / "ld")
    run(f"{prefix}gcc", f"-B{folder}", "-O0", "-fno-builtin", "-Wl,--build-id", *flags.split(),
        toolchain.PROGRAMS / "stubs.c", "-o", folder / "app")
    return folder / "app"


def call_targets(prefix, program):
    listing = run(prefix + "objdump", "-d", "--no-show-raw-insn", program).stdout
    calls = re.findall(r"(?s)<to_(\w+)>:.*?\t(?:call|bl)\s+([0-9a-f]+) ", listing)
    assert len(calls) == 5
    return {name: int(address, 16) for name, address in calls}


def names_at(program, addresses):
    return [answer["frames"][0]["function"] if answer["frames"] else None
            for answer in psym_json("-e", program, *map(hex, addresses))]


@pytest.mark.parametrize("prefix, linker, flags", LINKS)
def test_a_stub_is_named_from_where_it_is_called(tmp_path, prefix, linker, flags):
    program = link(tmp_path, prefix, linker, flags)
    at = call_targets(prefix, program)
    run("llvm-objcopy", "--strip-all", program, tmp_path / "stripped")
    run("llvm-objcopy", "--strip-sections", program, tmp_path / "bare")
    for file in program, tmp_path / "stripped", tmp_path / "bare":
        expected = [f"{name}@plt" for name in IMPORTS]
        for offset in 0, 7:
            assert names_at(file, [at[name] + offset for name in IMPORTS]) == expected, file
        before = names_at(file, [at[name] - 1 for name in IMPORTS])
        assert not any(ours == name for ours, name in zip(before, expected)), file
    # Only the full symbol table knows the hidden function's name.
    assert names_at(tmp_path / "stripped", [at["chosen"]]) == [None]
    # In a program with fixed addresses, newer molds list the stub as the function itself.
    is_function = re.search(rf"(?m)^0*{at['chosen']:x} t chosen$", run("nm", program).stdout)
    right = {"chosen@plt", "chosen"} if is_function else {"chosen@plt"}
    assert names_at(program, [at["chosen"]])[0] in right


@pytest.mark.parametrize("prefix, linker, flags", LINKS[::4])
def test_no_other_code_becomes_a_stub_without_section_headers(tmp_path, prefix, linker, flags):
    program = link(tmp_path, prefix, linker, flags)
    run("llvm-objcopy", "--strip-sections", program, tmp_path / "bare")
    run("llvm-objcopy", "--strip-all", program, tmp_path / "stripped")
    code = toolchain.code_segment(program)
    addresses = range(code.address, code.address + code.size, 2)
    assert names_at(tmp_path / "bare", addresses) == names_at(tmp_path / "stripped", addresses)


@pytest.mark.parametrize("prefix", ["", ARM])
def test_every_stub_that_mold_lists(tmp_path, prefix):
    program = link(tmp_path, prefix, "mold", "")
    listed = re.findall(r"(?m)^(\w+) t (\w+)\$plt", run("nm", program).stdout)
    assert len(listed) > 5
    assert names_at(program, [int(address, 16) for address, _ in listed]) == [
        f"{name}@plt" for _, name in listed]


def test_molds_own_symbols_read_like_other_stubs(tmp_path):
    program = link(tmp_path, "", "mold", "")
    at = call_targets("", program)
    run("objcopy", "--only-keep-debug", program, tmp_path / "debug")
    assert names_at(tmp_path / "debug", [at[name] for name in IMPORTS]) == [
        f"{name}@plt" for name in IMPORTS]
    assert {"address": hex(at["abs"]), "size": 16, "function": "abs@plt"} in psym_json(
        "-e", program)
    text = "_Z4worki$plt;labs$pltgot;$plt;a$plt_b 1\n"
    assert pconv("-", "--demangle", "-t", "collapsed", input=text).stdout == (
        "work(int)@plt;labs@plt;$plt;a$plt_b 1\n")
