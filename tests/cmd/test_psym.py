"""psym, and psym as addr2line."""
import os
import random
import select
import shutil
import subprocess

import pytest

from support import aiming, toolchain
from support.commands import BUILD, TESTDATA, psym, psym_json, run
from support.jitdump import JitDump
from support.recording import record

DEMO = TESTDATA / "demo"


def chains(answers):
    return [[toolchain.place(f.get("function"), f.get("file"), f.get("line"))
             for f in answer["frames"]] for answer in answers]


def lines_of(addresses):
    return "".join(f"{address:x}\n" for address in addresses)


def test_chains_in_input_order_agree_with_llvm():
    program = toolchain.build("clang++ -O2 -g shapes.cc")
    addresses = toolchain.every_address(s for s in toolchain.symbols(program) if s.name != "_start")
    addresses = random.Random(1).choices(addresses, k=10000)
    answers = psym_json("-e", program, "--no-demangle", "-", input=lines_of(addresses))
    assert [int(answer["address"], 16) for answer in answers] == addresses
    expected = toolchain.llvm_chains(program, addresses)
    assert max(map(len, expected)) > 2
    aiming.assert_same_chains(addresses, [[p[1:] for p in chain] for chain in chains(answers)],
                              [[p[1:] for p in chain] for chain in expected])


def test_what_is_unknown_has_a_reason_and_keeps_its_place():
    main = toolchain.starts(DEMO)["main"]
    answers = psym_json("-e", DEMO, "-", input=f"\ufeff0X1\r\n\r\nmane\r\n{main:#x}", status=1)
    assert [(a["address"], bool(a["frames"]), "reason" in a) for a in answers] == [
        ("0x1", False, True), ("mane", False, True), (hex(main), True, False)]


def test_listing_an_elf_file_and_writing_it_as_a_perf_map(tmp_path):
    expected = toolchain.symbols(DEMO)
    psym("-e", DEMO, "--write-perf-map", tmp_path / "out.map")
    for source in ["-e", DEMO], ["--perf-map", tmp_path / "out.map"]:
        assert [(s["function"], int(s["address"], 16), s["size"])
                for s in psym_json(*source)] == expected


@pytest.fixture
def dump(tmp_path):
    dump = JitDump()
    dump.load(100, 0x1000, 4, "JS:*f /a.js:3:1", code=b"\x01\x02\x03\x04")
    dump.lines(200, 0x1000, [(0x1000, 8, b"/b.lua")])
    dump.load(200, 0x1000, 2, "g\x1b[2J", code=b"\x05\x06")
    return dump.write(tmp_path)


def test_listing_a_jitdump_never_waits_for_input(dump):
    reader, writer = os.pipe()
    text = psym("--jitdump", dump, stdin=reader, timeout=20).stdout
    os.close(reader)
    os.close(writer)
    assert [line.split() for line in text.splitlines()] == [
        ["0x0000000000001000", "4", "100", "f", "at", "/a.js:3"],
        ["0x0000000000001000", "2", "200", "g\\x1b[2J", "at", "/b.lua:8"]]


@pytest.mark.parametrize("at, names, code", [
    ([], ["[ambiguous: f | g\x1b[2J]"], b"\x05\x06"),
    (["--at", "latest"], ["g\x1b[2J"], b"\x05\x06"), (["--at", 199], ["f"], b"\x01\x02\x03\x04"),
    (["--at", 99], [], None)])
def test_moments_of_a_jitdump(dump, at, names, code):
    (answer,) = psym_json("--jitdump", dump, *at, "0x1001")
    assert [frame["function"] for frame in answer["frames"]] == names
    done = psym("--jitdump", dump, *at, "--code", "1001", text=False, status=0 if code else 1)
    assert done.stdout == (code or b"")


def test_a_jitdump_as_a_perf_map_keeps_the_runtimes_spelling(dump):
    assert psym("--jitdump", dump, "--at", 150, "--write-perf-map", "-").stdout == (
        "1000 4 JS:*f /a.js:3:1\n")


def test_kallsyms(tmp_path):
    (tmp_path / "kallsyms").write_text("ffffffff81000000 T first\nffffffff81000100 t second\n"
                                       "ffffffffc0000000 t probe\t[driver]\n"
                                       "ffffffffc0000080 t remove\t[driver]\n")
    answers = psym_json("--kallsyms", tmp_path / "kallsyms", "ffffffff810000ff", "ffffffffc0000010",
                        "ffffffff90000000", "1000")
    assert [[(f["function"], f["kind"]) for f in a["frames"]] for a in answers] == [
        [("first", "kernel")], [("probe", "kernel")], [], []]


def test_a_live_process_whose_file_is_deleted_and_its_saved_maps(tmp_path):
    program = tmp_path / "waits"
    run("gcc", "-g", "-o", program, "-x", "c", "-", input="""#include <stdio.h>
        int main(void) { printf("%p\\n", main); fflush(stdout); return getchar() < 0; }""")
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as child:
        main = child.stdout.readline().strip()
        shutil.copyfile(f"/proc/{child.pid}/maps", tmp_path / "maps")
        answers = psym_json("--maps", tmp_path / "maps", main)
        program.unlink()
        answers += psym_json("--pid", child.pid, main)
        listed = {s["function"]: s["address"] for s in psym_json("--pid", child.pid)}
    assert [(a["frames"][0]["function"], a["frames"][0]["line"]) for a in answers] == [
        ("main", 2)] * 2
    assert listed["main"] == main and "printf" in listed


def test_it_answers_before_it_waits_for_more():
    with subprocess.Popen([BUILD / "bin/psym", "-e", DEMO, "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as child:
        for name, start in toolchain.starts(DEMO).items():
            child.stdin.write(b"%x\n" % start)
            assert select.select([child.stdout], [], [], 20)[0]
            assert name in child.stdout.read(4096).decode()


@pytest.mark.parametrize("words, status, culprit", [
    ([], 2, "no source"), (["-e", DEMO, "0x1g"], 2, "0x1g"), (["-e", "/no/such"], 1, "/no/such"),
    (["-e", TESTDATA / "demo.c"], 1, "not an ELF"), (["--jitdump", DEMO], 1, "not a jitdump"),
    (["--perf-map", TESTDATA / "demo.c"], 1, "not a perf map"), (["--pid", "x"], 2, "--pid"),
])
def test_refusals(words, status, culprit):
    done = psym(*words, status=status)
    assert culprit in done.stderr and not done.stdout


@pytest.mark.parametrize("flags", ["", "-f", "-afi", "-fipsC", "-ap", "-fi -j .text"])
def test_addr2line_prints_what_gnu_prints(flags):
    program = toolchain.build("gcc -O2 -gdwarf-4 chains.c other_unit.c")
    functions = [s for s in toolchain.symbols(program) if s.name != "_start" and "." not in s.name]
    addresses = toolchain.every_address(functions)
    text = lines_of(range(8)) if "-j" in flags else lines_of(addresses) + "ffffff\n,\n"
    words = ["-e", program, *flags.split()]
    ours = psym("--addr2line", *words, input=text).stdout
    theirs = run("addr2line", *words, input=text).stdout

    def plain(output):
        """GNU repeats the innermost discriminator on each caller's line."""
        return [line.split(" (discriminator")[0] for line in output.splitlines()]
    assert plain(ours) == plain(theirs)


def test_perf_script_runs_it_as_addr2line(tmp_path):
    program = tmp_path / "inlines"
    run("gcc", "-O2", "-g", "-no-pie", "-o", program, "-x", "c", "-", input="""
        static volatile long sink;
        static inline void innermost(long i) { sink += i * i % 7; }
        static inline void middle(long i) { innermost(i); }
        int main(void) { for (long i = 0; i < 30000000; i++) middle(i); }""")
    recording = record(tmp_path / "perf.data", [program], "--call-graph", "dwarf,1024")
    for folder in "real", "path":
        (tmp_path / folder).mkdir()
    (tmp_path / "real/addr2line").symlink_to(BUILD / "bin/psym")
    stand_in = tmp_path / "path/addr2line"
    stand_in.write_text(f'#!/bin/sh\ntee -a {tmp_path}/queries | {tmp_path}/real/addr2line "$@"\n')
    stand_in.chmod(0o755)
    text = run("perf", "script", "-i", recording, "--inline", "-F", "ip,sym",
               env=os.environ | {"PATH": f"{stand_in.parent}:{os.environ['PATH']}"}).stdout
    if not (tmp_path / "queries").exists():
        pytest.skip("this perf reads DWARF itself, and runs no addr2line")
    assert "\n,\n" in (tmp_path / "queries").read_text()
    stacks = [[line.split()[1] for line in sample.splitlines() if line]
              for sample in text.split("\n\n")]
    assert ["innermost", "middle", "main"] in [stack[:3] for stack in stacks]
