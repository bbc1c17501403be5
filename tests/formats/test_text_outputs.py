"""The text formats, the report, compression, and the same bytes at any thread count."""
import collections
import json
import random
import re
import zlib

import pytest

from support import pprof
from support.commands import convert, functions, pconv, run
from support.perfdata import COMPRESSED
from support.scenes import (APP, APP_ID, APP_PATH, CPU_CLOCK, CYCLES, KERNEL_FUNCTIONS, LIB,
                            WORKLOAD_COLLAPSED, app, column, kernel_stack, samples_of, save,
                            workload)


@pytest.fixture
def collapsed(tmp_path):
    return lambda data, *options: pconv(*save(data, tmp_path), "-t", "collapsed", *options).stdout


def gunzip_one_member(content):
    """Some viewers read no further than the first member."""
    stream = zlib.decompressobj(wbits=31)
    plain = stream.decompress(content)
    assert stream.eof and not stream.unused_data
    return plain


def unzstd(content):
    return run("zstd", "-dc", input=content, text=False).stdout


# Collapsed stacks

@pytest.mark.parametrize("options", [[], ["--weight", "period"]])
def test_collapsed_sums_periods(collapsed, options):
    assert collapsed(workload(), *options) == WORKLOAD_COLLAPSED


def test_collapsed_counts_samples_on_request(collapsed):
    lines = collapsed(workload(), "--weight", "samples").splitlines()
    assert [line.split()[-1] for line in lines] == ["1", "3", "1", "1"]


def test_collapsed_merges_stacks_that_read_the_same(collapsed):
    data = app()
    data.fork(7, 8)
    (copy,) = kernel_stack("copy")
    for pid, step in (7, 0), (7, 4), (8, 8):
        data.sample(pid, [APP + step], [copy + step], period=2**40)
    assert collapsed(data) == f"app;[app];copy {3 * 2**40}\n"


def test_collapsed_is_sorted_as_text(collapsed):
    data = app()
    names = ["b", "a b", "a", "a-b", "B", "ab", "\u00e9"]
    for name in names:
        data.comm(7, name)
        data.sample(7, [APP], period=1)
    assert collapsed(data).splitlines() == sorted(f"{name};[app] 1" for name in names)


def test_collapsed_names_for_what_is_not_known(collapsed):
    data = app()
    data.mmap(9, LIB, 0x2000, "[vdso]")
    data.mmap(9, APP, 0x1000, "/no/such/dir/tool")
    data.sample(9, [LIB + 1, 0x1234, APP + 1], period=5)
    assert collapsed(data) == "[tool];[unknown];[vdso] 5\n"


def test_collapsed_keeps_its_separators_out_of_names(collapsed):
    data = app()
    data.comm(7, "a;b\nc")
    data.mmap(7, APP, 0x1000, "/no/such/x;y")
    data.sample(7, [APP], kernel_stack("odd;name"), period=5)
    assert re.fullmatch(r"a:b[^;\n]*c;\[x:y\];odd:name 5\n", collapsed(data))


def hybrid():
    """The first event has the greater weight, the second more samples."""
    data = app(CYCLES, CPU_CLOCK)
    data.sample(7, kernel=kernel_stack("sys_read"), event=0, period=9000)
    for _ in range(3):
        data.sample(7, kernel=kernel_stack("copy"), event=1, period=10)
    return data


@pytest.mark.parametrize("format", ["collapsed", "top"])
def test_single_event_formats_take_the_one_with_most_samples_and_say_so(tmp_path, format):
    done = pconv(*save(hybrid(), tmp_path), "-t", format)
    assert "copy" in done.stdout and "sys_read" not in done.stdout
    assert "cpu-clock" in done.stderr and "--event" in done.stderr


def test_event_option_chooses_another(collapsed):
    assert collapsed(hybrid()) == "app;copy 30\n"
    assert collapsed(hybrid(), "--event", "cycles") == "app;sys_read 9000\n"


def test_event_that_is_not_there_lists_those_that_are(tmp_path):
    message = pconv(*save(hybrid(), tmp_path), "--event", "branches", status=1).stderr
    assert all(name in message for name in ("branches", "cycles", "cpu-clock"))


# JSON Lines

def test_jsonl_sample(tmp_path):
    data = app()
    (copy,) = kernel_stack("copy")
    data.sample(7, [APP + 0x1b5, APP + 0x2c6, 0x1234], [copy], time=1023779461000, cpu=3)
    (sample,) = convert(*save(data, tmp_path)).samples
    kernel, *user = sample.pop("frames")
    assert sample.pop("labels", {}) == {}
    assert sample == {"event": "cpu-clock", "count": 1, "weight": 250000, "unit": "nanoseconds",
                      "time": 1023779461000, "pid": 7, "tid": 7, "cpu": 3, "comm": "app"}
    assert column([kernel], "function", "address", "kind") == [("copy", hex(copy), "kernel")]
    assert not any(frame.pop("inlined", False) for frame in user)
    in_app = {"module": APP_PATH, "build_id": APP_ID, "kind": "native"}
    assert user == [{"address": "0x4001b5", "offset": "0x11b5", **in_app},
                    {"address": "0x4002c6", "offset": "0x12c6", **in_app},
                    {"address": "0x1234", "kind": "native"}]


def test_jsonl_keeps_every_event_unless_one_is_chosen():
    assert column(samples_of(hybrid()), "event") == ["cycles"] + ["cpu-clock"] * 3
    assert column(samples_of(hybrid(), "--event", "cycles"), "event") == ["cycles"]


def test_jsonl_escapes_strings():
    data = app()
    data.comm(7, b'"\\\n\t\x01\x1b\xff\xc3\xa9')
    data.sample(7, [APP])
    assert column(samples_of(data), "comm") == ['"\\\n\t\x01\x1b\ufffd\u00e9']


@pytest.mark.parametrize("raw", [b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe6\x97"],
                         ids=["overlong", "surrogate", "too-high", "cut"])
def test_ill_formed_sequences_are_replaced(raw):
    data = app()
    data.comm(7, b"<" + raw + b">")
    data.sample(7, [APP])
    assert re.fullmatch("<\ufffd+>", samples_of(data)[0]["comm"])


def test_no_symbolize_leaves_addresses(tmp_path):
    samples = convert(*save(workload(), tmp_path), "--no-symbolize").samples
    assert functions(samples[0]) == [None] * 5


# The top table

def top_rows(table):
    """Each function's percentages, in the table's order."""
    rows = [(line.split(), re.findall(r"([\d.]+)%", line)) for line in table.splitlines()]
    return {name: [round(float(share)) for share in shares] for words, shares in rows
            for name in KERNEL_FUNCTIONS if name in words}


def test_top_is_the_default_and_ranks_by_own_weight(tmp_path):
    arguments = save(workload(), tmp_path)
    table = pconv(*arguments).stdout
    assert table == pconv(*arguments, "-t", "top").stdout
    assert list(top_rows(table).items())[:2] == [("copy", [60, 60]), ("sys_write", [30, 35])]
    assert "cpu-clock" in table


def test_top_by_samples(tmp_path):
    rows = top_rows(pconv(*save(workload(), tmp_path), "--weight", "samples").stdout)
    assert (rows["copy"], rows["sys_write"]) == ([67, 67], [17, 33])


def test_top_counts_a_recursive_function_once_a_sample(tmp_path):
    data = app()
    data.sample(7, kernel=kernel_stack("copy", "entry", "copy", "copy"), period=1)
    data.sample(7, kernel=kernel_stack("entry"), period=3)
    assert top_rows(pconv(*save(data, tmp_path)).stdout) == {"entry": [75, 100], "copy": [25, 25]}


def test_top_passes_no_control_characters_to_the_terminal(tmp_path):
    data = app()
    data.mmap(7, APP, 0x1000, "/no/such/\x1b[2Jwiped")
    data.sample(7, [APP])
    done = pconv(*save(data, tmp_path))
    assert "wiped" in done.stdout and "\x1b" not in done.stdout + done.stderr


# The report

def test_report_counts_samples_and_frames(tmp_path):
    result = convert(*save(workload(), tmp_path))
    assert result.report["samples"] == {"read": 6, "kept": 6, "lost": 0, "truncated": 0}
    assert result.report["frames"] == {"named": 14, "unnamed": 9}
    counts = {m["path"].split("/")[-1]: (m["named"], m["unnamed"])
              for m in result.report["modules"]}
    assert counts == {"app": (0, 4), "libc.so": (0, 5), "[kernel.kallsyms]": (14, 0)}
    assert "kallsyms" in result.module("[kernel.kallsyms]")["source"]
    missing = result.module("app")
    assert (missing["path"], missing["build_id"]) == (APP_PATH, APP_ID)
    assert missing["reason"] and missing["verified"] is False


def test_report_tells_read_from_kept(tmp_path):
    counts = convert(*save(hybrid(), tmp_path), "--event", "cycles").report["samples"]
    assert (counts["read"], counts["kept"]) == (4, 1)


# Output names and compression

@pytest.mark.parametrize("name, unpack", [
    ("a.folded", bytes), ("a.collapsed", bytes), ("a.json.folded", bytes),
    ("a.folded.gz", gunzip_one_member), ("a.collapsed.zst", unzstd)])
def test_collapsed_by_name(tmp_path, name, unpack):
    pconv(*save(workload(), tmp_path), "-o", tmp_path / name)
    assert unpack((tmp_path / name).read_bytes()).decode() == WORKLOAD_COLLAPSED


@pytest.mark.parametrize("name, unpack", [
    ("a.pb", bytes), ("a.pprof", gunzip_one_member), ("a.pb.gz", gunzip_one_member),
    ("a.pprof.gz", gunzip_one_member), ("a.pb.zst", unzstd)])
def test_pprof_by_name(tmp_path, name, unpack):
    pconv(*save(workload(), tmp_path), "-o", tmp_path / name)
    plain = unpack((tmp_path / name).read_bytes())
    assert b"nanoseconds" in plain and not plain.startswith(b"\x1f\x8b")
    (tmp_path / "plain").write_bytes(plain)
    assert sum(sample.value[1] for sample in pprof.read(tmp_path / "plain").sample) == 1000


@pytest.mark.parametrize("name, unpack", [
    ("a.jsonl", bytes), ("a.jsonl.gz", gunzip_one_member), ("a.jsonl.zst", unzstd)])
def test_jsonl_by_name(tmp_path, name, unpack):
    pconv(*save(workload(), tmp_path), "-o", tmp_path / name)
    lines = unpack((tmp_path / name).read_bytes()).splitlines()
    assert [json.loads(line)["weight"] for line in lines] == [100, 200, 250, 300, 50, 100]


@pytest.mark.parametrize("name, unpack", [("a.folded.gz", gunzip_one_member),
                                          ("a.folded.zst", unzstd)])
def test_empty_output_is_a_valid_compressed_file(tmp_path, name, unpack):
    pconv(*save(app(), tmp_path), "-o", tmp_path / name)
    content = (tmp_path / name).read_bytes()
    assert content and unpack(content) == b""


# Threads

@pytest.fixture(scope="module")
def large():
    """Some 6 MB with mappings and names that keep changing, and its collapsed stacks."""
    chance, data, expected = random.Random(5), app(), collections.Counter()
    for n in range(20000):
        if n % 500 == 0:
            comm, module = f"step{n % 7}", f"lib{n % 11}"
            data.comm(7, comm)
            data.mmap(7, LIB, 0x10000, f"/no/such/{module}")
        names = chance.choices(KERNEL_FUNCTIONS[:4], k=chance.randint(1, 50))
        period = chance.randrange(1, 10**6)
        # Pairs of samples share a time.
        data.sample(7, [LIB + chance.randrange(0x10000)], kernel_stack(*names), period=period,
                    time=data.now + 1 + n % 500 // 2)
        expected[";".join([comm, f"[{module}]", *reversed(names)])] += period
    return data, sorted(f"{stack} {weight}" for stack, weight in expected.items())


@pytest.mark.parametrize("container, names", [
    ({}, ["a.folded.gz", "a.pprof", "a.pb.zst"]),
    ({}, ["a.folded.gz", "a.jsonl.zst"]),
    ({"compress": COMPRESSED, "block_log": 15, "pipe": True}, ["a.folded.gz", "a.pprof"]),
], ids=["summed", "timeline", "compressed"])
def test_same_bytes_at_any_thread_count(tmp_path, large, container, names):
    data, expected = large
    arguments = save(data, tmp_path, **container)
    outputs = [word for name in names for word in ("-o", tmp_path / name)]
    results = []
    for threads in 1, 2, 7:
        pconv(*arguments, *outputs, "-j", threads, "--strict", "--report", tmp_path / "report")
        results.append({name: (tmp_path / name).read_bytes() for name in [*names, "report"]})
    assert [name for name in results[0] if len({result[name] for result in results}) > 1] == []
    assert gunzip_one_member(results[0]["a.folded.gz"]).decode().splitlines() == expected
