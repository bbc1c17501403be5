"""What a recording names, and what its names hold, is not trusted."""
import os
import random
import re
import shutil
import subprocess

import pytest

from support import aiming, toolchain
from support.commands import BUILD, TESTDATA, convert, pconv, psym
from support.jitdump import JitDump
from support.perfdata import PerfData
from support.perfevent import Event
from support.pictures import sample, save
from support.scenes import APP, app
from support.usage import formats

COMMAND = "gcc -g -O2 chains.c other_unit.c"
ESCAPES = "\x1b]0;title\x07\x1b[2J\r\x9b31m\x7f"


def assert_harmless(*outputs):
    for output in outputs:
        assert not re.search("[\0-\b\v-\x1f\x80-\x9f]", output.decode())


@pytest.mark.parametrize("name", ["app", "app.debug", "app.dwp", "perf-7.map", "jit-7.dump"])
def test_a_fifo_is_never_opened(tmp_path, name):
    """Opening one would wait for a writer."""
    program = toolchain.build(COMMAND + " -gsplit-dwarf" * (name == "app.dwp"))
    os.mkfifo(tmp_path / name)
    if name != "app":
        shutil.copy(program, tmp_path / "app")
    if name == "app.debug":
        subprocess.run(["strip", "-g", tmp_path / "app"], check=True)
    data = PerfData()
    bias = aiming.load(data, program, tmp_path / "app")
    data.mmap(7, APP, 0x1000, tmp_path / "jit-7.dump")
    data.sample(7, [bias + toolchain.starts(program)["holder"]])
    done = convert(data.write(tmp_path / "perf.data"), "--debug-dir", tmp_path, "--no-inline")
    assert aiming.leaves(done) == [None if name == "app" else "holder"]


@pytest.mark.parametrize("path", ["/dev/urandom", "/dev/ptmx", "/proc/self/pagemap", "/proc"])
def test_devices_and_endless_files_cost_only_their_names(tmp_path, path):
    data = app()
    data.mmap(7, APP, 0x1000, path, build_id="ab" * 20)
    data.sample(7, [APP + 1])
    done = convert(data.write(tmp_path / "perf.data"))
    assert aiming.leaves(done) == [None] and "cannot be read" in done.report["modules"][0]["reason"]
    listing = pconv(save(tmp_path, [sample([{"function": "f", "file": path, "line": 1}])]),
                    "-t", "source")
    assert "not found" in listing.stdout


def two_programs(folder, content):
    """A recording of a sound program and of one with this content, in the function "holder"."""
    sound, other = toolchain.build(COMMAND + " -O1"), toolchain.build(COMMAND + " -gz")
    (folder / "damaged").write_bytes(content(other))
    data = PerfData()
    for program, path in (sound, sound), (other, folder / "damaged"):
        data.sample(7, [aiming.load(data, program, path) + toolchain.starts(program)["holder"]])
    return convert(data.write(folder / "perf.data"), "--no-inline")


@pytest.mark.parametrize("at, patch", [(24, bytes(16)), (8, b"\xff" * 8), (0, b"\x09")],
                         ids=["content", "size", "method"])
def test_damaged_dwarf_leaves_the_symbol_table(tmp_path, at, patch):
    def damage(program):
        sections = subprocess.getoutput(f"readelf -SW {program}")
        start = int(re.search(r"\.debug_info +\S+ +\S+ (\S+)", sections)[1], 16) + at
        return program.read_bytes()[:start] + patch + program.read_bytes()[start + len(patch):]
    done = two_programs(tmp_path, damage)
    assert aiming.leaves(done) == ["holder", "holder"] and ".debug_info" in done.stderr
    assert [done.module(name)["source"] for name in ("program", "damaged")] == ["dwarf", "symtab"]


@pytest.mark.parametrize("seed", range(8))
def test_a_damaged_binary_costs_only_its_own_names(tmp_path, seed):
    def damage(program):
        content, chance = bytearray(program.read_bytes()), random.Random(seed)
        for _ in range(200):
            content[chance.randrange(0x3000, len(content))] = chance.randrange(256)
        return content[:-500 * seed] if seed > 5 else content
    done = two_programs(tmp_path, damage)
    assert len(done.samples) == 2 and aiming.leaves(done)[0] == "holder"


@pytest.mark.parametrize("content", [(TESTDATA / "demo.data").read_bytes(), b"a;b 1\n" * 99999],
                         ids=["perf", "text"])
def test_an_input_that_shrinks(tmp_path, content):
    """The plug-in cuts the file when it is asked about it, which is after its size was taken."""
    plugin = toolchain.build("gcc -shared -fPIC -I../../libconvert/include shrink.c")
    (tmp_path / "input").write_bytes(content)
    done = pconv("--plugin", plugin, "input", "-o", "out.pprof", cwd=tmp_path, status=1)
    assert "input: the file changed" in done.stderr and os.listdir(tmp_path) == ["input"]


def hostile_recording(folder):
    data = PerfData(Event("cpu-clock" + ESCAPES), Event("other" + ESCAPES, config=2))
    data.comm(7, "app" + ESCAPES)
    data.mmap(7, APP, 0x1000, f"/no/{ESCAPES}/lib{ESCAPES}")
    data.mmap(7, APP + 0x1000, 0x1000, "//anon")
    for event in 0, 0, 1:
        data.sample(7, [APP + 0x1001, APP + 1], event=event)
    (folder / "a.js").write_text(f"code {ESCAPES}\n")
    dump = JitDump()
    dump.lines(1, APP + 0x1000, [(APP + 0x1000, 1, f"{folder}/a.js".encode()),
                                 (APP + 0x1008, 2, ESCAPES.encode())])
    dump.load(2, APP + 0x1000, 16, "f" + ESCAPES)
    return data.write(folder / ("perf" + ESCAPES)), dump.write(folder)


@pytest.mark.parametrize("format", sorted(formats("write") - {"pprof", "otlp"}))
def test_no_text_of_pconv_holds_an_escape_sequence(tmp_path, format):
    path, dump = hostile_recording(tmp_path)
    done = pconv(path, "--jitdump", dump, "-v", "-t", format, "--label", "k=" + ESCAPES, text=False)
    assert re.search(rb"f(\\+x1b|\\u001b)\]0", done.stdout) and b"lib\\x1b" in done.stderr
    assert_harmless(done.stdout, done.stderr)


@pytest.mark.parametrize("words", [[], ["--json"], ["401008"], ["--json", "401008"],
                                   ["--write-perf-map", "-"]])
def test_nor_of_psym(tmp_path, words):
    output = psym("--jitdump", hostile_recording(tmp_path)[1], *words, text=False).stdout
    assert b"title" in output
    assert_harmless(output)


def test_a_lone_control_byte_after_a_whole_character(tmp_path):
    (tmp_path / "map").write_bytes("10 10 é€".encode() + b"\x9b2J\n")
    listing = psym("--perf-map", tmp_path / "map", text=False).stdout
    assert "é€\\x9b2J" in listing.decode()
    assert_harmless(listing)


@pytest.mark.parametrize("words", [
    ["pconv", "missing" + ESCAPES], ["pconv", "--" + ESCAPES], ["pconv", "--batch", ESCAPES],
    ["pconv", "--out-dir", "out", "-t", "pprof", "-v", "."], ["pconv", "-f", "collapsed", "bad"],
    ["psym", ESCAPES], ["psym", "-e", ESCAPES]])
def test_nor_a_message(tmp_path, words):
    hostile_recording(tmp_path)
    (tmp_path / "bad").write_text(f"a 1\n{ESCAPES}!\n")
    done = subprocess.run([BUILD / "bin" / words[0], *words[1:]], cwd=tmp_path, capture_output=True)
    assert b"title" in done.stderr
    assert_harmless(done.stdout, done.stderr)


def test_a_zero_byte_does_not_end_a_name(tmp_path):
    path = save(tmp_path, b"m;a 1\nm;b 1\nm;a\0b 10\n")
    assert pconv(path, "-t", "collapsed").stdout == "m;a 1\nm;a\\x00b 10\nm;b 1\n"
