"""Text with bytes that are not UTF-8, text that is cut short, and files that change."""
import gzip
import os
import shutil
import signal
import subprocess

import pytest

from support.commands import BUILD, TESTDATA, convert, pconv
from support.recording import require_strace
from support.texts import read, stacks
from support.toolchain import build, code_segment, starts

STACKS = {
    "collapsed": "main;NAME 1\n",
    "perf-script": "app 7 5.1: 1 cycles:\n\t11b5 NAME (/app)\n\t1200 main (/app)\n\n",
    "jsonl": '{"event": "e", "weight": 1, "frames": [{"function": "NAME"}, '
             '{"function": "main"}]}\n',
}


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("name", STACKS)
def test_a_bad_byte_costs_only_its_character(name, is_first):
    bad, filler, good = (STACKS[name].encode().replace(b"NAME", function)
                         for function in (b"caf\xe4s", b"idle", "größe".encode()))
    parts = [bad, filler * 9000, good]
    conversion = read(b"".join(parts if is_first else reversed(parts)))
    assert stacks(conversion) == {"main;caf\ufffds": 1, "main;idle": 9000, "main;größe": 1}
    assert "iconv" in conversion.stderr


@pytest.mark.parametrize("output", ["collapsed", "jsonl", "speedscope", "chrome", "flamegraph",
                                    "top", "top-json", "pprof", "otlp"])
def test_a_bad_byte_in_every_output(output):
    written = pconv("-", "-t", output, "--start-time", "1", text=False,
                    input="größe;".encode() + b"caf\xe4s 1\n").stdout
    written = gzip.decompress(written) if output == "pprof" else written
    assert "caf\ufffds".encode() in written and b"caf\xe4" not in written


def test_a_thread_name_that_the_kernel_cut_needs_no_converting():
    comm = ("ö" * 8).encode()[:15]
    assert "iconv" not in read(comm + b" 7 5.1: 1 cycles:\n\t11b5 f (/app)\n\n").stderr


@pytest.mark.parametrize("encoding", ["UTF-16LE", "UTF-16BE"])
def test_utf16_without_a_mark_is_not_guessed(encoding):
    done = pconv("-", input="main;work 1\n".encode(encoding), text=False, status=1)
    assert f"iconv -f {encoding}".encode() in done.stderr


def test_long_utf16_with_a_lone_surrogate():
    text = "main;\U0001f600 1\n" * 30000 + "main;a\ud800b 1\n"
    assert stacks(read(text.encode("utf-16", "surrogatepass"))) == {
        "main;\U0001f600": 30000, "main;a\ufffdb": 1}


def test_joined_files_have_a_mark_each():
    assert stacks(read("a;b 1\n".encode("utf-8-sig") * 2)) == {"a;b": 2}


@pytest.mark.parametrize("record", ["main;work 1200\n", STACKS["jsonl"]])
def test_every_cut_of_the_last_record_is_damage(record):
    whole = len(record) - (2 if record.startswith("{") else 1)
    for length in range(1, whole + 1):
        pconv("-", "--strict", input=record + record[:length], status=1)


def test_a_last_line_without_its_end_is_kept():
    conversion = convert("-", input=b"a;b 1\na;c 12")
    assert stacks(conversion) == {"a;b": 1, "a;c": 12} and "cut short" in conversion.stderr


def append(path):
    with path.open("a") as file:
        file.write(path.read_text())


def overwrite(path):
    with path.open("r+") as file:
        file.write("    ")


@pytest.mark.parametrize("change", [append, overwrite])
def test_an_input_that_changes_while_it_is_read(tmp_path, change):
    """The reader waits for --bpf-stacks, which is a FIFO, after it has opened its input."""
    counts, fifo = tmp_path / "counts", tmp_path / "stacks"
    counts.write_bytes((TESTDATA / "dumps/id_counts.json").read_bytes())
    os.utime(counts, (1, 1))
    os.mkfifo(fifo)
    with subprocess.Popen([BUILD / "bin/pconv", counts, "--bpf-stacks", fifo], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        with fifo.open("wb") as writer:
            change(counts)
            writer.write((TESTDATA / "dumps/id_stacks.json").read_bytes())
        output, errors = process.communicate()
    assert (process.returncode, output) == (1, "") and "changed while it was read" in errors


def convert_while_changing(path, *arguments):
    """strace stops pconv at its first read of the file, which is then written to."""
    require_strace()
    os.utime(path, (1, 1))
    with subprocess.Popen(
            ["strace", "-P", path, "-e", "trace=pread64", "-e", "inject=pread64:signal=STOP:when=1",
             BUILD / "bin/pconv", *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            env={**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}, text=True,
            start_new_session=True) as process:
        assert any("stopped by SIGSTOP" in line for line in process.stderr)
        path.write_bytes(path.read_bytes())
        os.killpg(process.pid, signal.SIGCONT)
        output, errors = process.communicate()
    assert (process.returncode, output) == (1, "")
    assert f"{path}: the file changed while it was read" in errors


def test_a_stack_map_that_changes_while_it_is_read(tmp_path):
    path = tmp_path / "stacks"
    path.write_bytes((TESTDATA / "dumps/id_stacks.json").read_bytes())
    convert_while_changing(path, TESTDATA / "dumps/id_counts.json", "--bpf-stacks", path)


def test_a_part_of_a_recording_that_changes_while_it_is_read(tmp_path):
    (recording,) = [path.parent for path in TESTDATA.glob("*/data.0")]
    copy = shutil.copytree(recording, tmp_path / "perf.data")
    convert_while_changing(max(copy.glob("data.*"), key=os.path.getsize), copy)


SAVINGS = {
    "blanks at line ends": lambda text: text.replace("\n", " \t\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
}
KALLSYMS = "ffffffff81000000 T first\nffffffff81000100 T second\n"
IN_KERNEL = b"@[\n    0xffffffff81000010\n]: 1\n@[\n    0xffffffff81000110\n]: 2\n"


@pytest.mark.parametrize("saving", SAVINGS)
def test_kallsyms_saved_again(tmp_path, saving):
    (tmp_path / "list").write_bytes(SAVINGS[saving](KALLSYMS))
    assert stacks(read(IN_KERNEL, "--kallsyms", tmp_path / "list")) == {"first": 1, "second": 2}


@pytest.mark.parametrize("text, expected, message", [
    (KALLSYMS[:-3], {"first": 1, "?": 2}, "cut short"),
    (KALLSYMS + "no symbol\n" * 9, {"?": 3}, "9 of its lines")])
def test_damaged_kallsyms(tmp_path, text, expected, message):
    (tmp_path / "list").write_text(text)
    conversion = convert("-", "--kallsyms", tmp_path / "list", input=IN_KERNEL)
    assert stacks(conversion) == expected and message in conversion.stderr


@pytest.mark.parametrize("saving", SAVINGS)
def test_maps_saved_again(tmp_path, saving):
    program, base = build("gcc -g -O0 -pie -fPIE calls.c"), 0x550000000000
    code = code_segment(program)
    start = base + code.address
    inode = os.stat(program).st_ino
    line = f"{start:x}-{start + 0x1000:x} r-xp {code.offset:x} 00:00 {inode} {program}\n"
    (tmp_path / "maps").write_bytes(SAVINGS[saving](line))
    dump = f"@[\n    {base + starts(program)['probed']:#x}\n]: 1\n"
    assert stacks(read(dump, "--maps", tmp_path / "maps")) == {"probed": 1}


@pytest.mark.parametrize("rest, message", [("", "cut short"), ("\n" + "what\n" * 9, "too much")])
def test_damaged_maps(tmp_path, rest, message):
    (tmp_path / "maps").write_text("1000-2000 r-xp 0 00:00 0 /lib/libc.so" + rest)
    done = pconv("-", "--strict", "--maps", tmp_path / "maps", input=IN_KERNEL.decode(),
                 status=1)
    assert message in done.stderr
