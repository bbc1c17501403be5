"""Inputs are read on evidence, and what is no profile, or mostly unreadable, is refused."""
import json
import subprocess

import pytest

from support.commands import convert, pconv
from support.texts import read, stacks

RECORDS = {
    "collapsed": "main;work 1\n",
    "perf-script": "app 7 5.1: 1 cycles:\n\t11b5 work (/app)\n\t1200 main (/app)\n\n",
    "jsonl": '{"event": "e", "weight": 1, "frames": [{"function": "work"}, '
             '{"function": "main"}]}\n',
}


@pytest.mark.parametrize("is_forced", [False, True])
@pytest.mark.parametrize("name", RECORDS)
def test_much_that_is_unreadable_beyond_the_head(tmp_path, name, is_forced):
    text = RECORDS[name] * 8000 + "the server said something else\n" * 20000
    done = pconv("-", "-o", tmp_path / "out.pb", *["--from", name] * is_forced, input=text,
                 status=1)
    assert "too much of it cannot be read: 20000 of" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", RECORDS)
def test_stray_lines_do_no_harm(name):
    conversion = convert("-", input=((RECORDS[name] * 10 + "a stray line\n") * 20).encode())
    assert stacks(conversion) == {"main;work": 200}
    assert "skipped 20 lines" in conversion.stderr


@pytest.mark.parametrize("frame", ['{"function": "f"}', '{"function": "f"}, ' * 30 + "{}"])
def test_json_lines_that_are_mostly_no_samples(frame):
    text = (RECORDS["jsonl"] + f'{{"event": "e", "frames": [{frame}]}}\n') * 10
    assert "10 of 20 records" in pconv("-", input=text, status=1).stderr


def rows(line, heading=""):
    return heading + "".join(line.format(n=n) + "\n" for n in range(1, 40))


NO_PROFILES = {
    "access log": rows('10.0.0.{n} - - [01/Jan/2024:10:00:00 +0000] "GET /a HTTP/1.1" 200 {n}'),
    "log with semicolons": rows("Jan  1 10:00:00 app: sent text/html;charset=utf-8 {n}"),
    "prose": rows("it was sent; the size was {n}"),
    "counters": rows("nr_pages_{n} {n}", "nr_bounce 0\n"),
    "keys": rows("key{n}: {n}"),
    "settings": rows("key{n} = {n}"),
    "metrics": rows('requests_total{{code="{n}"}} {n}'),
    "numbers": rows("{n} {n} {n}"),
    "tabs": rows("row{n}\t{n}"),
    "commas": rows("row{n}, Berlin, {n}", "id, city, size\n"),
    "semicolons": rows("row{n};Berlin;Room {n}", "id;city;room\n"),
    "semicolons and numbers": rows("row{n};Berlin;1 2{n}"),
    "symbols": rows("ffffffff8100{n:04} T function{n}"),
    "a table of sizes": rows("  disk{n}  {n:>16} /mnt", "name blocks place\n"),
    "launch settings": '{"profiles": {"web": {"commandName": "Project"}}}',
    "acidity": rows('{{"name": "water", "ph": 7.{n}}}'),
    "a date": "Tue Jan  2 10:00:00 UTC 2024\n",
    "events": rows('{{"event": "render", "frames": {n}}}'),
}


@pytest.mark.parametrize("name", NO_PROFILES)
def test_what_only_ends_in_numbers(name):
    assert "not in any format" in pconv("-", input=NO_PROFILES[name], status=1).stderr


@pytest.mark.parametrize("name", ["vmstat", "stat", "meminfo", "loadavg", "uptime", "mounts",
                                  "self/io", "self/stat", "self/status", "self/maps"])
def test_files_of_proc(name):
    assert "not in any format" in pconv(f"/proc/{name}", status=1).stderr


def test_stacks_of_one_frame(tmp_path):
    names = {"main": 3, "void a::b(int) const": 2, "f (a.py:3)": 1}
    text = "".join(f"{name} {weight}\n" for name, weight in names.items())
    assert sorted(stacks(read(text)).values()) == [1, 2, 3]
    for name in "words", "words.folded":
        (tmp_path / name).write_text("Web Content 3\n")
    assert "-f FORMAT" in pconv(tmp_path / "words", status=1).stderr
    for arguments in ["words.folded"], ["words", "-f", "collapsed"]:
        assert stacks(convert(*arguments, cwd=tmp_path)) == {"Web Content": 3}


@pytest.mark.parametrize("line", ["Slow run of March 2024", "Samples: 77", "10:00:01 took 77",
                                  "main;wo\0\0\0\0rk 77"])
def test_a_stray_line_that_ends_in_a_number(line):
    conversion = convert("-", input=f"{line}\nmain;work 1\nmain;idle 2\n".encode())
    assert stacks(conversion) == {"main;work": 1, "main;idle": 2}
    assert "skipped 1 line" in conversion.stderr


def test_a_thread_without_frames_is_no_title():
    assert stacks(read("Web Content 5\nmain;work 1\n")) == {"Web Content": 5, "main;work": 1}


def test_nothing_readable_is_no_empty_profile():
    assert "no sample could be read" in pconv("-", "-f", "collapsed", input="a\n", status=1).stderr


FOREIGN = {
    "callgrind": "version: 1\nevents: Ir\nfl=a.c\nfn=main\n" + rows("{n} 4"),
    "cachegrind": "desc: I1 cache: 32768 B\ncmd: app\nevents: Ir\nfl=a.c\nfn=f\n" + rows("{n} 4"),
    "massif": "desc: (none)\ncmd: app\ntime_unit: i\n#----\nsnapshot=0\n#----\ntime=0\n",
    "DHAT": '{"dhatFileVersion":2\n,"mode":"heap"}\n',
    "jfr print": "jdk.ExecutionSample {\n  startTime = 15:18:22.572\n  stackTrace = [\n"
                 + rows("    App.f(int) line: {n}") + "  ]\n}\n",
    "simpleperf": "SIMPLEPERF\1\0\0\0\0\0",
    "heap snapshot": '{"snapshot": {"meta": {"node_fields": []}}, "nodes": [], "samples": []}',
}


@pytest.mark.parametrize("name", FOREIGN)
def test_known_formats_are_refused_by_name(tmp_path, name):
    for options in [], ["-f", "collapsed"], ["-f", "pprof"]:
        message = pconv("-", *options, input=FOREIGN[name], status=1).stderr
        assert name in message and "does not read" in message
    (tmp_path / "theirs").write_text(FOREIGN[name])
    pconv("-", "-t", "collapsed", "-o", tmp_path / "theirs", input="a;b 1\n", status=2)
    assert (tmp_path / "theirs").read_text() == FOREIGN[name]


def test_batches_tell_unread_profiles_from_other_files(tmp_path):
    (tmp_path / "in").mkdir()
    files = {"good": "a;b 1\n", "log": NO_PROFILES["access log"], "theirs": FOREIGN["massif"],
             "broken": "a;b 1\n" * 20 + "what\n" * 20}
    for name, text in files.items():
        (tmp_path / "in" / name).write_text(text)
    done = pconv("in", "--out-dir", "out", "-t", "collapsed", cwd=tmp_path, status=1)
    assert "1 converted" in done.stderr and "2 failed" in done.stderr
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["good.folded"]
    jobs = "".join(json.dumps({"id": name, "inputs": [f"in/{name}"]}) + "\n" for name in files)
    answers = pconv("--batch", "-", input=jobs, cwd=tmp_path, status=1).stdout.splitlines()
    assert [answer["id"] for answer in map(json.loads, answers) if answer["ok"]] == ["good"]


@pytest.mark.parametrize("option", ["-a", "-aW", "-s", "-r"])
def test_batches_skip_the_tables_of_readelf(tmp_path, option):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/run").write_text(RECORDS["collapsed"])
    (tmp_path / "in/notes").write_bytes(subprocess.check_output(["readelf", option, "/bin/true"]))
    assert "not in any format" in pconv(tmp_path / "in/notes", status=1).stderr
    pconv(tmp_path / "in", "--out-dir", tmp_path / "out", "-t", "collapsed", status=0)
    assert [path.name for path in (tmp_path / "out").glob("*.folded")] == ["run.folded"]
