"""The command line: inputs, outputs, exit statuses and messages."""
import os
import pty
import re
import resource
import signal
import stat
import subprocess

import pytest

from support import pprof
from support.commands import BUILD, UNCOUNTED, convert, pconv, run
from support.scenes import (APP, CPU_CLOCK, FAULTS, WORKLOAD_COLLAPSED, app, column, kernel_stack,
                            places, save, workload)
from support.terminal import everything_shown


@pytest.fixture
def arguments(tmp_path):
    """What converts the workload; the recording comes first."""
    return save(workload(), tmp_path)


def start(*arguments, **how):
    """For the tests that choose where standard output goes."""
    return subprocess.run([BUILD / "bin/pconv", *arguments], stderr=subprocess.PIPE, text=True,
                          timeout=60, **how)


# Usage

def test_help_names_the_options():
    text = pconv("--help").stdout
    for option in """-o --from --to --event --weight --no-inline --no-demangle --no-symbolize
            --strict -j -q --report --kallsyms --vmlinux --list-formats --version""".split():
        assert re.search(rf"(?<![\w-]){option}\b", text), option


def test_version():
    assert re.match(r"pconv \d+\.\d+", pconv("--version").stdout)


def test_list_formats():
    lines = pconv("--list-formats").stdout.splitlines()
    assert {"perf", "pprof", "collapsed", "jsonl", "top"} <= {line.split()[0] for line in lines
                                                              if line}


def test_no_input_is_wrong_usage():
    done = pconv(status=2)
    assert done.stderr and not done.stdout


@pytest.mark.parametrize("words, culprit", [
    ("--frobnicate", "frobnicate"), ("-t nonsense", "nonsense"), ("-f nonsense", "nonsense"),
    ("-t perf", "perf"), ("-f top", "top"), ("--weight mass", "mass"), ("-j many", "many"),
    ("-j -1", "-1"), ("-j 2x", "2x"), ("-o out.xyz", "out.xyz"), ("--event", "event"),
])
def test_wrong_usage(tmp_path, arguments, words, culprit):
    before = set(tmp_path.iterdir())
    done = pconv(*arguments, *words.split(), status=2, cwd=tmp_path)
    assert culprit in done.stderr and not done.stdout
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("before, after", [
    ("-t collapsed", ""), ("", "--to collapsed"), ("--to=collapsed --from perf", "-j1"),
    ("-f perf -tcollapsed --", ""),
])
def test_options_stand_before_or_after_inputs(arguments, before, after):
    path, *symbols = arguments
    assert pconv(*symbols, *before.split(), path, *after.split()).stdout == WORKLOAD_COLLAPSED


# Inputs

@pytest.mark.parametrize("packer", ["gzip", "zstd"])
@pytest.mark.parametrize("pipe", [False, True], ids=["file", "pipe"])
@pytest.mark.parametrize("pieces", [1, 2], ids=["whole", "concatenated"])
def test_compressed_input_is_told_by_content(tmp_path, arguments, packer, pipe, pieces):
    plain = workload().to_bytes(pipe)
    packed = b"".join(run(packer, "-c", input=piece, text=False).stdout
                      for piece in ([plain] if pieces == 1 else [plain[:999], plain[999:]]))
    (tmp_path / "misleading.folded").write_bytes(packed)
    for name in tmp_path / "misleading.folded", "-":
        done = pconv(name, *arguments[1:], "--strict", "-t", "collapsed", input=packed, text=False)
        assert done.stdout.decode() == WORKLOAD_COLLAPSED


@pytest.mark.parametrize("packer", ["gzip", "zstd"])
def test_cut_compressed_input_does_not_pass_for_whole(packer):
    packed = run(packer, "-c", input=workload().to_bytes(pipe=True), text=False).stdout
    pconv("-", "--strict", input=packed[:-3], text=False, status=1)


@pytest.mark.parametrize("make, cause", [
    (lambda path: None, "no such file"),
    (lambda path: path.write_bytes(b""), "empty"),
    (lambda path: path.write_bytes(bytes(range(256))), "format"),
    (lambda path: path.mkdir(), "directory"),
], ids=["missing", "empty", "unknown", "directory"])
def test_unusable_input_is_named_with_the_cause(tmp_path, make, cause):
    make(tmp_path / "the-input")
    done = pconv("the-input", status=1, cwd=tmp_path)
    assert "the-input" in done.stderr and cause in done.stderr.lower() and not done.stdout


def test_inputs_merge_by_event_name(tmp_path):
    first, second = app(CPU_CLOCK, FAULTS), app(FAULTS, CPU_CLOCK)
    for data, event, period in (first, 0, 10), (second, 1, 20), (second, 1, 40), (second, 0, 1):
        data.sample(7, kernel=kernel_stack("copy"), event=event, period=period)
    inputs = [*save(first, tmp_path), second.write(tmp_path / "second.data", pipe=True)]
    assert pconv(*inputs, "-t", "collapsed").stdout == "app;copy 70\n"
    assert pconv(*inputs, "-t", "collapsed", "--event", "page-faults").stdout == "app;copy 1\n"


def test_inputs_keep_their_own_processes_and_merge_in_time_order(tmp_path):
    first, second = app(), app()
    first.comm(7, "other")
    first.mmap(7, APP, 0x1000, "/no/such/other")
    for data, time in (first, 1), (second, 2), (first, 3):
        data.sample(7, [APP], time=time * 10**10)
    samples = convert(first.write(tmp_path / "1"), second.write(tmp_path / "2")).samples
    assert column(samples, "comm") == ["other", "app", "other"]
    assert [places(s)[0][0] for s in samples] == [f"/no/such/{s['comm']}" for s in samples]


# Outputs

def test_several_outputs_share_one_read(tmp_path, arguments):
    done = pconv("-", *arguments[1:], "-o", "a.folded", "-o", "a.pprof", "-o", "a.jsonl",
                 input=workload().to_bytes(pipe=True), text=False, cwd=tmp_path)
    assert done.stdout == b""
    assert (tmp_path / "a.folded").read_text() == WORKLOAD_COLLAPSED
    assert len((tmp_path / "a.jsonl").read_text().splitlines()) == 6
    # A timeline for one output must not stop the merging in another.
    assert sorted(s.value for s in pprof.read(tmp_path / "a.pprof").sample) == [
        [1, 50], [1, 100], [1, 300], [3, 550]]


def test_format_option_serves_any_output_name(tmp_path, arguments):
    pconv(*arguments, "-t", "collapsed", "-o", tmp_path / "stacks.txt")
    assert (tmp_path / "stacks.txt").read_text() == WORKLOAD_COLLAPSED


def test_pprof_goes_to_a_pipe(tmp_path, arguments):
    (tmp_path / "piped").write_bytes(pconv(*arguments, "-t", "pprof", text=False).stdout)
    assert sum(sample.value[1] for sample in pprof.read(tmp_path / "piped").sample) == 1000


@pytest.mark.parametrize("format, allowed", [("pprof", False), ("collapsed", True)])
def test_only_text_goes_to_a_terminal(arguments, format, allowed):
    screen, terminal = pty.openpty()
    done = start(*arguments, "-t", format, stdout=terminal)
    shown = everything_shown(screen, terminal)
    if allowed:
        assert done.returncode == 0
        assert shown.decode().replace("\r", "") == WORKLOAD_COLLAPSED
    else:
        assert (done.returncode, shown) == (2, b"") and "terminal" in done.stderr


def test_output_is_replaced_whole_with_ordinary_permissions(tmp_path, arguments):
    old, new = tmp_path / "old.folded", tmp_path / "new.folded"
    old.write_text("old\n" * 1000)
    with old.open() as reader:
        pconv(*arguments, "-o", old, "-o", new, umask=0o027)
        assert reader.read() == "old\n" * 1000  # Whoever had it open never sees a mixture.
    assert old.read_text() == WORKLOAD_COLLAPSED
    assert stat.S_IMODE(new.stat().st_mode) == 0o640
    assert set(tmp_path.iterdir()) == {old, new, arguments[0], arguments[2]}


def test_fifo_is_written_to_and_not_replaced(tmp_path, arguments):
    fifo = tmp_path / "fifo.folded"
    os.mkfifo(fifo)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        pconv(*arguments, "-o", fifo)
        assert reader.read() == WORKLOAD_COLLAPSED
    assert fifo.is_fifo()


def fill_the_disk_at_1000_bytes():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


@pytest.mark.parametrize("words, culprit, limit", [
    ("missing.data", "missing.data", None),
    ("cut.data --strict", "cut.data", None),
    ("--event nonsense", "nonsense", None),
    ("-o missing/out.pprof", "missing/out.pprof", None),
    ("-o folder.pprof", "folder.pprof", None),
    ("--report missing/report.json", "missing/report.json", None),
    ("-o long.jsonl", "long.jsonl", fill_the_disk_at_1000_bytes),
], ids=["input", "strict", "event", "no-folder", "is-a-folder", "report", "disk-full"])
def test_failure_creates_and_replaces_nothing(tmp_path, arguments, words, culprit, limit):
    (tmp_path / "old.folded").write_text("precious")
    (tmp_path / "cut.data").write_bytes(workload().to_bytes(pipe=True)[:-5])
    (tmp_path / "folder.pprof").mkdir()
    before = set(tmp_path.rglob("*"))
    done = pconv(*arguments, "-o", "old.folded", "-o", "new.folded", *words.split(), status=1,
                 cwd=tmp_path, preexec_fn=limit, env={**os.environ, "TMPDIR": str(tmp_path),
                                                      **(UNCOUNTED if limit else {})})
    assert culprit in done.stderr
    assert (tmp_path / "old.folded").read_text() == "precious"
    assert set(tmp_path.rglob("*")) == before


def test_failed_write_to_standard_output_fails(arguments):
    with open("/dev/full", "wb") as full:
        done = start(*arguments, "-t", "collapsed", stdout=full)
    assert done.returncode == 1 and "space" in done.stderr


# Messages

def test_summary_is_followed_by_the_modules_that_lack_symbols(tmp_path, arguments):
    message = pconv(*arguments, "-o", tmp_path / "a.pprof").stderr
    summary = re.search(r"^.*\b6 samples.*\b(60\.9|61|60)%.*$", message, re.M)  # 14 frames of 23.
    assert summary, message
    rest = message[summary.end():]
    assert "/no/such/app" in rest and "/no/such/libc.so" in rest
    assert "--debug-dir" in rest or "--symfs" in rest


def test_summary_is_one_line_when_all_is_named(tmp_path):
    data = app()
    data.sample(7, kernel=kernel_stack("copy", "entry"))
    message = pconv(*save(data, tmp_path), "-o", tmp_path / "a.pprof", text=False).stderr.decode()
    assert re.fullmatch(r"[^\r\x1b\n]*\b100(\.0)?%[^\r\x1b\n]*\n", message)


def test_messages_name_the_few_heaviest_modules_and_the_report_all(tmp_path):
    data = app()
    for n in range(40):
        data.mmap(7, APP, 0x1000, f"/no/such/lib{n}.so")
        data.sample(7, [APP + 1] * (100 if n == 17 else 1))
    result = convert(data.write(tmp_path / "perf.data"))
    assert "lib17.so" in result.stderr and len(result.stderr.splitlines()) < 20
    assert sum(module["unnamed"] > 0 for module in result.report["modules"]) == 40


def test_quiet_prints_only_errors(tmp_path, arguments):
    done = pconv(*arguments, "-q", "-t", "collapsed")
    assert (done.stdout, done.stderr) == (WORKLOAD_COLLAPSED, "")
    assert "missing.data" in pconv("-q", tmp_path / "missing.data", status=1).stderr


def test_verbose_leaves_standard_output_alone(arguments):
    assert pconv(*arguments, "-v", "-t", "collapsed").stdout == WORKLOAD_COLLAPSED
