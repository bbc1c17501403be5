"""-t asm, --by address, and the functions of stripped code."""
import json
import re
import shutil
from collections import Counter, namedtuple

import pytest

from support import toolchain
from support.aiming import AIMED, aim
from support.commands import convert, pconv, run
from support.jitdump import JitDump
from support.perfdata import PerfData
from support.perfevent import Event
from support.pictures import save
from support.recording import record

Row = namedtuple("Row", "samples text")
COMPILERS = {"x86_64": ("gcc", "objdump"),
             "aarch64": ("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-objdump")}


def listing(path, *options):
    return pconv(path, "-t", "asm", "--weight", "samples", *options).stdout


def instructions(text):
    found = re.findall(r"(?m)^ +(?:([\d,]+) +[\d.]+%)? +([0-9a-f]+):  (.*)", text)
    return {int(address, 16): Row(int(samples.replace(",", "") or 0), " ".join(rest.split()))
            for samples, address, rest in found}


def objdump(program, function, tool="objdump"):
    text = run(tool, "--no-show-raw-insn", f"--disassemble={function}", program).stdout
    return {int(address, 16): rest for address, rest in re.findall(r"(?m)^ +(\w+):\t(.*)", text)}


@pytest.mark.parametrize("machine", COMPILERS)
def test_instructions_have_their_weights_lines_and_targets(machine):
    compiler, tool = COMPILERS[machine]
    program = toolchain.build(f"{compiler} -g -O0 calls.c")
    expected = objdump(program, "often", tool)
    (call,) = [address for address, text in expected.items() if "<relay>" in text]
    first = min(expected)
    text = listing(aim(program, [call] * 3 + [first], data=PerfData(AIMED, arch=machine)))
    found = instructions(text)
    assert list(found) == list(expected)
    assert {address: row.samples for address, row in found.items() if row.samples} == {
        call: 3, first: 1}
    assert re.fullmatch(r"(callq|bl) \S+ relay", found[call].text)
    assert re.search(rf"calls.c:21  relay\(\);\n +3 +75.00% +{call:x}:", text)
    for address, theirs in expected.items():
        for distance in re.findall(r"<often(\+0x\w+)>", theirs):
            assert found[address].text.endswith(f"<{distance}>")


def test_inlined_calls_stand_between_the_instructions():
    program = toolchain.build("gcc -g -O2 calls.c")
    addresses = list(objdump(program, "main"))
    text = listing(aim(program, addresses))
    shown, stack = {}, []
    for line in text.splitlines():
        if inlined := re.fullmatch(r" {24}( *)inlined (\w+)", line):
            stack[len(inlined[1]) // 2 - 1:] = [inlined[2]]
        elif source := re.match(r" {24}( *)\w+\.[ch]:\d", line):
            del stack[len(source[1]) // 2:]
        for address in instructions(line):
            shown[address] = ["main", *stack]
    assert any(len(chain) > 2 for chain in shown.values())
    assert list(shown.values()) == [[place.function for place in reversed(chain)]
                                    for chain in toolchain.llvm_chains(program, addresses)]


def test_every_instruction_of_the_c_librarys_vector_code_starts_where_objdump_says():
    library = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
    if "x86-64" not in run("objdump", "-f", library).stdout:
        pytest.skip("this is not x86-64")
    text = run("objdump", "-d", "--no-show-raw-insn", library).stdout
    starts = {int(address, 16): rest for address, rest in re.findall(r"(?m)^ +(\w+):\t(.*)", text)}
    vectors = [address for address, rest in starts.items() if re.search(r"%k\d|%[yz]mm", rest)]
    found = instructions(listing(aim(library, vectors[::7]), "--limit", 1000))
    assert len(found) > 5000 and not set(found) - set(starts)


def test_a_jitdump_has_the_code_of_each_version(tmp_path):
    at = 0x7f1200000000
    dump, data = JitDump(), PerfData(Event(flags=("use_clockid",)))
    dump.load(5, at + 0x100, 1, "helper", b"\xc3")
    dump.load(6, at, 6, "first", b"\xe8\xfb\0\0\0\xc3")
    dump.load(20, at, 3, "second", b"\x31\xc0\xc3")
    data.mmap(7, at, 0x1000, "//anon", time=1)
    for time, offset in (10, 0), (11, 0), (30, 2):
        data.sample(7, [at + offset], time=time)
    first, second = listing(data.write(tmp_path / "perf.data"), "--jitdump",
                            dump.write(tmp_path)).split("\n\n")[1:]
    assert instructions(first) == {at: (2, f"callq {at + 0x100:#x} helper"), at + 5: (0, "retq")}
    assert instructions(second) == {at: (0, "xorl %eax, %eax"), at + 2: (1, "retq")}


def test_a_bundle_has_the_code(tmp_path):
    program = shutil.copy(toolchain.build("gcc -g -O0 calls.c"), tmp_path / "app")
    recording = aim(program, [toolchain.starts(program)["often"]])
    expected = listing(recording)
    pconv(recording, "--pack", tmp_path / "symbols.tar.zst")
    program.unlink()
    assert instructions(expected) and "not shown" in listing(recording, "--no-cache")
    assert listing(recording, "--symbols", tmp_path / "symbols.tar.zst") == expected


def test_what_has_no_code_says_so(tmp_path):
    stacks = save(tmp_path, "main;f 3\n")
    assert "not shown: it takes a recording" in listing(stacks)
    assert "--diff" in pconv(stacks, "--diff", stacks, "-t", "asm", status=2).stderr


def test_weights_agree_with_perf_annotate(tmp_path):
    program = toolchain.build("gcc -g -O1 -pthread one_hot_function.c")
    recording = record(tmp_path / "perf.data", [program])
    text = run("perf", "annotate", "-i", recording, "--stdio", "-n", "-s", "hot").stdout
    theirs = {int(address, 16): int(samples)
              for samples, address in re.findall(r"(?m)^ +(\d+) +: +([0-9a-f]+): ", text)}
    ours = instructions(listing(recording, "--limit", 1))
    assert sum(theirs.values()) > 50
    assert {address: row.samples for address, row in ours.items()} == theirs


def test_by_address_has_a_row_for_each_instruction():
    program = toolchain.build("gcc -g -O0 calls.c")
    first, second = list(objdump(program, "often"))[:2]
    recording = aim(program, [second, second, first])
    rows = json.loads(pconv(recording, "--by", "address", "-t", "top-json").stdout)["rows"]
    assert [(row["name"], int(row["address"], 16), row["self_samples"]) for row in rows] == [
        ("often", second, 2), ("often", first, 1)]
    assert f"{second:#x}  often+{second - first:#x}" in pconv(recording, "--by", "address").stdout


@pytest.fixture
def stripped(tmp_path):
    """A recording of two functions of a stripped program, and how they are to be shown."""
    whole = toolchain.build("gcc -g -O0 calls.c")
    run("strip", "-o", tmp_path / "app", whole)
    at = toolchain.starts(whole)
    recording = aim(tmp_path / "app", [at["often"], at["often"] + 8, at["seldom"] + 4])
    return recording, f"[app+{at['often']:#x}]", f"[app+{at['seldom']:#x}]"


def leaves(*arguments):
    text = pconv(*arguments, "-t", "collapsed", "--weight", "samples").stdout
    return Counter({stack: int(count) for stack, count in re.findall(r";(\S+) (\d+)", text)})


def test_stripped_functions_are_told_apart_and_stay_unnamed(stripped):
    recording, often, seldom = stripped
    assert leaves(recording) == {often: 2, seldom: 1}
    for view in "top", "tree", "flamegraph", "speedscope", "chrome", "asm", "source":
        text = pconv(recording, "-t", view).stdout
        assert often in text and seldom in text, view
    done = convert(recording)
    assert [(frame.get("function"), f"[app+{frame['function_offset']}]")
            for sample in done.samples for frame in sample["frames"]] == [
        (None, often), (None, often), (None, seldom)]
    assert done.module("app")["named"] == 0


def test_a_stripped_function_can_be_pasted_into_a_filter(stripped):
    recording, often, seldom = stripped
    assert leaves(recording, "--focus", seldom) == {seldom: 1}
    assert leaves(recording, "--ignore", seldom) == {often: 2}
    assert not leaves(recording, "--focus", seldom[-4:-1])


def test_stored_profiles_of_stripped_code_merge_and_can_be_named_later(stripped, tmp_path):
    recording, often, seldom = stripped
    pconv(recording, "-o", tmp_path / "out.jsonl", "-o", tmp_path / "out.pprof")
    assert leaves(tmp_path / "out.jsonl") == {often: 2, seldom: 1}
    assert leaves(tmp_path / "out.pprof", recording) == {often: 4, seldom: 2}
    (tmp_path / "debug").mkdir()
    shutil.copy(toolchain.build("gcc -g -O0 calls.c"), tmp_path / "debug/app")
    assert leaves(tmp_path / "out.pprof", "--debug-dir", tmp_path / "debug") == {
        "often": 2, "seldom": 1}


def test_offsets_of_two_builds_are_not_matched(stripped, tmp_path):
    other = toolchain.build("gcc -g -O1 calls.c")
    (tmp_path / "other").mkdir()
    run("strip", "-o", tmp_path / "other/app", other)
    second = aim(tmp_path / "other/app", [toolchain.starts(other)["main"]])
    assert leaves(stripped[0], second) == {"[app]": 4}
