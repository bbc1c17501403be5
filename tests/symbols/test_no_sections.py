"""A file without section headers gives what it would give with them, once stripped."""
import os
import random
import re
import shutil

import pytest

from support import aiming, toolchain
from support.commands import convert, functions, psym, psym_json, run
from support.recording import large_buffer, record
from support.snapshot import own_functions


def bare_copy(program, folder):
    run("llvm-objcopy", "--strip-sections", program, folder / "bare")
    assert "no sections" in run("readelf", "-S", folder / "bare").stdout
    return folder / "bare"


def chains_at(program, addresses, *options):
    answers = psym_json("-e", program, *options, "-", input="\n".join(map(hex, addresses)))
    return [[toolchain.place(f.get("function"), f.get("file"), f.get("line"))
             for f in answer["frames"]] for answer in answers]


def library_of(text, folder, *command):
    run(*command, "-shared", "-fPIC", "-nostdlib", "-x", "c", "-", "-o", folder / "a.so",
        input=text)
    return folder / "a.so"


@pytest.mark.parametrize("command", [
    "gcc -Wl,--hash-style=gnu", "gcc -Wl,--hash-style=sysv", "gcc -fuse-ld=gold",
    "gcc -Wl,-z,noseparate-code", "aarch64-linux-gnu-gcc",
    "clang -fuse-ld=lld --target=i386-linux-gnu", "clang -fuse-ld=lld --target=powerpc-linux-gnu"])
def test_every_exported_function_and_no_other(tmp_path, command):
    text = "".join(f"int f{n}(void) {{ return {n}; }}\n" for n in range(300))
    text += "const char table[64] = {1}; __attribute__((used)) static void inner(void) {}"
    library = library_of(text, tmp_path, *command.split())
    listed = psym_json("-e", bare_copy(library, tmp_path))
    assert [(s["function"], int(s["address"], 16), s["size"]) for s in listed] == [
        s for s in toolchain.symbols(library) if re.fullmatch(r"f\d+", s.name)]
    assert len(listed) == 300


def test_the_c_library(tmp_path):
    library = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
    identity = bytes.fromhex(toolchain.build_id(library))
    with open(library, "rb") as file:  # With its own build id, its debug file would be found.
        (tmp_path / "libc").write_bytes(file.read().replace(identity, identity[::-1]))
    listed = psym("-e", bare_copy(tmp_path / "libc", tmp_path)).stdout
    assert listed == psym("-e", tmp_path / "libc").stdout and " malloc\n" in listed


def test_the_build_id_is_checked_and_finds_the_debug_file(tmp_path):
    program = toolchain.build("gcc -O2 -g chains.c other_unit.c")
    bare, identity = bare_copy(program, tmp_path), toolchain.build_id(program)
    debug = tmp_path / f"store/.build-id/{identity[:2]}/{identity[2:]}.debug"
    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", program, debug)
    addresses = toolchain.every_address(toolchain.symbols(program))
    expected, options = chains_at(program, addresses), ["--debug-dir", tmp_path / "store"]
    assert max(map(len, expected)) > 2
    aiming.assert_same_chains(addresses, chains_at(bare, addresses, *options), expected)
    done = convert(aiming.aim(program, addresses, bare), *options)
    aiming.assert_same_chains(addresses, aiming.chains(done), expected)
    assert done.module("bare")["verified"]
    other = convert(aiming.aim(program, addresses, bare, build_id="ab" * 20), *options)
    assert set(aiming.leaves(other)) == {None}


@pytest.mark.parametrize("mode, environment", [
    ("", {}), ("-buildmode=pie", {}), ("", {"GOARCH": "arm64"}), ("", {"GOARCH": "386"}),
    ("-ldflags=-linkmode=external", {"CGO_ENABLED": "1"}),
    ("-buildmode=pie -ldflags=-linkmode=external", {"CGO_ENABLED": "1"})])
def test_go(tmp_path, mode, environment):
    whole = tmp_path / "whole"
    run("go", "build", *mode.split(), "-o", whole, "busy.go", cwd=toolchain.PROGRAMS,
        env=os.environ | environment)
    addresses = toolchain.every_address(s for s in toolchain.symbols(whole)
                                        if re.match(r"main\.|runtime\.mallocgc$", s.name))
    expected = toolchain.llvm_chains(whole, addresses)
    assert max(map(len, expected)) > 2
    aiming.assert_same_chains(addresses, chains_at(bare_copy(whole, tmp_path), addresses), expected)


def test_go_that_carries_another_go_program(tmp_path):
    shutil.copy(toolchain.build_go(), tmp_path / "inner")
    (tmp_path / "outer.go").write_text(
        'package main\nimport _ "embed"\n//go:embed inner\nvar inner string\n'
        "func main() { println(inner) }\n")
    run("go", "build", "outer.go", cwd=tmp_path)
    main = toolchain.starts(tmp_path / "outer")["main.main"]
    ((frame,),) = chains_at(bare_copy(tmp_path / "outer", tmp_path), [main])
    assert (frame.function, os.path.basename(frame.file)) == ("main.main", "outer.go")


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_a_recording_is_unwound_through_a_stub(tmp_path, linker):
    program = toolchain.build("gcc -O2 -g -fomit-frame-pointer -fno-builtin -fcf-protection=none "
                              f"-fuse-ld={linker} awkward.c")
    bare = bare_copy(program, tmp_path)
    (tmp_path / "store").mkdir()
    run("objcopy", "--only-keep-debug", program, tmp_path / "store/bare.debug")
    done = convert(record(tmp_path / "perf.data", [bare, "stub"], "--call-graph", "dwarf",
                          large_buffer()), "--debug-dir", tmp_path / "store")
    assert {tuple(own_functions(s)) for s in done.samples
            if "labs@plt" in functions(s)} == {("labs@plt", "call_stub", "main", "_start")}


def test_damaged_tables_cost_only_names(tmp_path):
    content = bare_copy(toolchain.build("gcc -shared -fPIC -fno-builtin -Wl,-z,noseparate-code "
                                        "stubs.c"), tmp_path).read_bytes()
    dice = random.Random(1)
    for _ in range(150):
        damaged = bytearray(content)
        for _ in range(30):
            damaged[dice.randrange(64, len(damaged))] = dice.choice([0, 1, 0x7f, 0xff])
        (tmp_path / "damaged").write_bytes(damaged)
        assert len(psym_json("-e", tmp_path / "damaged", "600", "700", errors="replace")) == 2


def test_there_is_no_section_to_count_from(tmp_path):
    bare = bare_copy(toolchain.build("gcc -O2 -g chains.c other_unit.c"), tmp_path)
    done = psym("--addr2line", "-e", bare, "-j", ".text", "0", status=1)
    assert "no section headers" in done.stderr
