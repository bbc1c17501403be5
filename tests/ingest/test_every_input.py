"""What holds for every input: saved again, compressed, piped, unknown, or merged with others."""
import gzip
import json
import re
import shutil

import pytest

from support import pprof
from support.commands import TESTDATA, convert, pconv, run
from support.protobuf import make_pprof, message
from support.texts import read, stacks
from support.toolchain import build, build_id, code_segment, starts

# Each holds the stack main;größe, weighing 3000.
TEXTS = {
    "collapsed": "main;größe 1000\nmain;größe 2000\n",
    "perf-script": "app 7 5.1:       3000 cycles:\n\t  11b5 größe (/app)\n\t  1200 main (/app)\n\n",
    "bpftrace": "Attaching 1 probe...\n\n@[\n    größe+1\n    main+2\n, app]: 3000\n",
    "bpftrace-json": '{"type": "attached_probes", "data": {"probes": 1}}\n'
                     '{"type": "map", "data": {"@": {"\\n    größe+1\\n    main+2\\n": 3000}}}\n',
    "bcc": "Sampling at 49 Hertz of PID 7 by user stack\n\n    größe\n    main\n"
           "    -                app (7)\n        3000\n\n",
    "jsonl": '{"event": "e", "weight": 1500, "frames": [{"function": "größe"}, '
             '{"function": "main"}]}\n' * 2,
    **{name: json.dumps(document, indent=1, ensure_ascii=False) for name, document in {
        "speedscope": {"shared": {"frames": [{"name": "main"}, {"name": "größe"}]},
                       "profiles": [{"samples": [[0, 1]], "weights": [3000]}]},
        "chrome": [{"ph": "X", "name": name, "ts": 1, "dur": 3} for name in ("main", "größe")],
        "cpuprofile": {"nodes": [{"id": 1, "callFrame": {"functionName": "main"}, "children": [2]},
                                 {"id": 2, "callFrame": {"functionName": "größe"}}],
                       "samples": [2], "timeDeltas": [3]}}.items()},
}
SAVINGS = {
    "as it is": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with the high byte first": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "blank lines around": lambda text: f"\n \n{text}\n\n".encode(),
    "blank lines between": lambda text: text.replace("\n", "\n\n").encode(),
    "blanks at line ends": lambda text: text.replace("\n", " \t\n").encode(),
    "comment": lambda text: f"# from the test machine\n{text}".encode(),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "zstd": lambda text: run("zstd", input=text.encode(), text=False).stdout,
}
TITLES = ["Profile of the server\n", "Slow run of March 2024\n\n", "[draft] Slow run\n",
          'The "slow" run, 5" disk\n']


@pytest.mark.parametrize("name", TEXTS)
def test_saved_again(name):
    results = {how: stacks(read(save(TEXTS[name]))) for how, save in SAVINGS.items()}
    assert results == dict.fromkeys(SAVINGS, {"main;größe": 3000})


@pytest.mark.parametrize("title", TITLES)
@pytest.mark.parametrize("name", TEXTS)
def test_title_on_top(name, title):
    assert stacks(convert("-", input=(title + TEXTS[name]).encode())) == {"main;größe": 3000}


@pytest.mark.parametrize("ending", ["txt", "json"])
def test_bpftool_saved_again(tmp_path, ending):
    dumps = TESTDATA / "dumps"
    savings = {**SAVINGS, "title": lambda text: (TITLES[0] + text).encode()}
    for how, save in savings.items():
        for name in "id_counts", "id_stacks":
            (tmp_path / name).write_bytes(save((dumps / f"{name}.{ending}").read_text()))
        conversion = convert(tmp_path / "id_counts", "--bpf-stacks", tmp_path / "id_stacks",
                             "--debug-dir", dumps)
        assert {stack.split(";")[2]: weight for stack, weight in stacks(conversion).items()} == {
            "often": 7, "seldom": 3}, how


@pytest.mark.parametrize("content, message", [
    (b"", "is empty"), (b"\xef\xbb\xbf\r\n\r\n", "is empty"),
    (gzip.compress(b"", mtime=0), "is empty"),
    (b"Dear reader,\nthis is a letter.\n", 'starts "Dear reader,'),
    (b'{"name": "package", "version": 3}', 'starts "{"name"'),
    (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", r'starts "\x89PNG')])
def test_empty_and_unknown(tmp_path, content, message):
    (tmp_path / "input").write_bytes(content)
    done = pconv(tmp_path / "input", "-o", tmp_path / "out.pprof", status=1)
    assert message in done.stderr and str(tmp_path / "input") in done.stderr
    assert not (tmp_path / "out.pprof").exists()


def heap_profile(s):
    types = [("alloc_objects", "count"), ("alloc_space", "bytes"), ("inuse_space", "bytes")]
    labels = [(3, message((1, s("trace")), (2, s("ab")))),
              (3, message((1, s("size")), (3, 64), (4, s("bytes"))))]
    return [*((1, message((1, s(name)), (2, s(unit)))) for name, unit in types),
            (2, message((1, 1), (1, 2), (2, 2), (2, 128), (2, 0), *labels)),
            (2, message((1, 2), (2, 1), (2, 50), (2, -7))),
            (3, message((1, 1), (2, 0x400000), (3, 0x500000), (5, s("/srv/app")), (7, 1))),
            (4, message((1, 1), (2, 1), (3, 0x401100), (4, message((1, 1), (2, 3))),
                        (4, message((1, 2), (2, 9))))),
            (4, message((1, 2), (2, 1), (3, 0x401200), (4, message((1, 3), (2, 20))))),
            *((5, message((1, id), (2, s(name)), (4, s("a.go")), (5, id)))
              for id, name in enumerate(["step", "mix", "main"], 1)),
            (9, 10**18), (10, 10**9), (11, message((1, s("space")), (2, s("bytes")))), (12, 512),
            (13, s("a comment")), (14, s("alloc_space"))]


def test_pprof_round_trip_as_go_sees_it(tmp_path):
    source = make_pprof(tmp_path / "in.pb", heap_profile)
    pconv(source, "--strict", "-o", tmp_path / "out.pb")

    def view(path):
        raw = run("go", "tool", "pprof", "-symbolize=none", "-raw", path).stdout
        traces = [run("go", "tool", "pprof", "-symbolize=none", "-traces", "-addresses",
                      f"-sample_index={index}", path).stdout for index in (0, 2)]
        return raw.splitlines()[:7], [sorted(re.split(r"-+\+-+\n", text)) for text in traces]
    expected = view(source)
    assert "alloc_space/bytes[dflt]" in "".join(expected[0]) and "(inline)" in str(expected[1])
    assert view(tmp_path / "out.pb") == expected


def test_pprof_type_is_chosen(tmp_path):
    source = make_pprof(tmp_path / "in.pb", heap_profile)
    assert pconv(source, "-t", "collapsed").stdout == "main 50\nmain;mix;step 128\n"
    assert pconv(source, "-t", "collapsed", "--event", "alloc_objects").stdout == (
        "main 1\nmain;mix;step 2\n")


def bare_profile(path, program, base, copy):
    """5 samples in probed(), with no names, from a host that has the program at `copy`."""
    segment = code_segment(program)
    return make_pprof(path, lambda s: [
        (1, message((1, s("samples")), (2, s("count")))), (2, message((1, 1), (2, 5))),
        (3, message((1, 1), (2, base + segment.address), (3, base + segment.address + 0x1000),
                    (4, segment.offset), (5, s(copy)),
                    (6, s(build_id(program))))),
        (4, message((1, 1), (2, 1), (3, base + starts(program)["probed"])))])


def test_same_code_at_other_addresses_is_one_named_location(tmp_path):
    program = build("gcc -g -O0 -pie -fPIE calls.c")
    inputs = [bare_profile(tmp_path / "a.pb", program, 0x550000000000, program),
              bare_profile(tmp_path / "b.pb", program, 0x560000000000,
                           shutil.copy(program, tmp_path))]
    pconv(*inputs, "-o", tmp_path / "out.pb")
    profile = pprof.read(tmp_path / "out.pb")
    assert [(sample.names, sample.value) for sample in profile.sample] == [(["probed"], [10])]
    assert len(profile.location) == 1


def test_fractions_survive_pprof():
    written = pconv("-", "-t", "pprof", input=b"a;b 0.125\na 2\n", text=False).stdout
    assert stacks(read(written)) == {"a;b": 0.125, "a": 2}


@pytest.fixture
def files(tmp_path):
    for name, text in TEXTS.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize("between", ["x.pprof", "x.jsonl"])
@pytest.mark.parametrize("names, expected", [
    ("collapsed bcc speedscope", {("samples", "count"): 9000}),
    ("collapsed chrome bpftrace", {("samples", "count"): 3000, ("time", "nanoseconds"): 3000,
                                   ("@", "count"): 3000}),
    ("perf-script cpuprofile perf-script", {("cycles", "count"): 6000,
                                            ("cpu", "nanoseconds"): 3000})])
def test_merging_is_associative(files, names, expected, between):
    a, b, c = names.split()

    def totals(*inputs):
        conversion = convert(*inputs, cwd=files)
        keys = {(sample["event"], sample["unit"]) for sample in conversion.samples}
        return {(event, unit): stacks(conversion, event=event, unit=unit)["main;größe"]
                for event, unit in keys}
    assert totals(a, b, c) == expected
    pconv(a, b, "-o", between, cwd=files)
    assert totals(between, c) == expected
    pconv(b, c, "-o", between, cwd=files)
    assert totals(a, between) == expected


def test_labels_tell_merged_inputs_apart(files):
    for host, name in ("one", "collapsed"), ("two", "bcc"):
        pconv(name, "--label", f"host={host}", "-o", f"{host}.pprof", cwd=files)
    merged = convert("one.pprof", "two.pprof", "--label", "run=x", cwd=files)
    for host in "one", "two":
        assert stacks(merged, labels={"host": host, "run": "x"}) == {"main;größe": 3000}


def test_unlike_units_are_never_added(files):
    for unit in "bytes", "us":
        pconv("bpftrace", "--unit", unit, "-o", f"{unit}.jsonl", cwd=files)
    merged = convert("bytes.jsonl", "us.jsonl", cwd=files)
    assert sorted((s["unit"], s["weight"]) for s in merged.samples) == [
        ("bytes", 3000), ("microseconds", 3000)]
    done = pconv("bytes.jsonl", "us.jsonl", "-t", "collapsed", cwd=files)
    assert done.stdout == "app;main;größe 3000\n"
    pconv("bytes.jsonl", "us.jsonl", "-o", "both.pprof", cwd=files)
    profile = pprof.read(files / "both.pprof")
    assert len({kind.type for kind in profile.sample_type}) == len(profile.types)
    assert max(value for sample in profile.sample for value in sample.value) == 3000


def test_a_repeated_label_tags_each_input_in_turn(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text("main 1\n")
    arguments = ["--label", "host=a", tmp_path / "a", "--label", "host=b", tmp_path / "b"]
    assert [sample["labels"] for sample in convert(*arguments, "--label", "k=v").samples] == [
        {"host": "a", "k": "v"}, {"host": "b", "k": "v"}]
    assert "2 values for 3 inputs" in pconv(*arguments, tmp_path / "b", status=2).stderr


@pytest.mark.parametrize("name, unit, period_type", [
    ("time", "nanoseconds", ("wallclock", "nanoseconds")), ("time", "nanoseconds", None),
    ("task-clock", "nanoseconds", ("task-clock", "nanoseconds")),
    ("cpu", "microseconds", ("cpu", "nanoseconds"))])
def test_a_pprof_still_merges_with_its_source(tmp_path, name, unit, period_type):
    source = make_pprof(tmp_path / "in.pb", lambda s: [
        (1, message((1, s("samples")), (2, s("count")))), (1, message((1, s(name)), (2, s(unit)))),
        (2, message((1, 1), (2, 3), (2, 30))), (4, message((1, 1), (4, message((1, 1))))),
        (5, message((1, 1), (2, s("f")))), (7, s("malloc")), (8, s("kept")),
        *([(11, message(*enumerate(map(s, period_type), 1))), (12, 10)] if period_type else [])])
    pconv(source, "-o", tmp_path / "out.pb")
    run("go", "tool", "pprof", "-symbolize=none", "-raw", source, tmp_path / "out.pb")
    before, after = ((read.types, read.period, read.drop_frames, read.keep_frames)
                     for read in map(pprof.read, (source, tmp_path / "out.pb")))
    assert before == after


def test_each_event_keeps_its_own_pprofs_period(tmp_path):
    def source(name, unit, period_type, period):
        return make_pprof(tmp_path / f"{period}.pb", lambda s: [
            (1, message((1, s(name)), (2, s(unit)))), (2, message((2, 30))),
            (11, message((1, s(period_type)), (2, s(unit)))), (12, period)])
    sources = [source("inuse_space", "bytes", "space", 524288),
               *(source("cpu", "nanoseconds", "cpu", period) for period in (10, 1000, 100))]
    for event, expected in ("cpu", ("cpu", 1000)), ("inuse_space", ("space", 524288)):
        pconv(*sources, "--event", event, "-o", tmp_path / "out.pb")
        written = pprof.read(tmp_path / "out.pb")
        assert (written.period_type.type, written.period) == expected
