"""--out-dir and --batch."""
import concurrent.futures
import gzip
import json
import os
import pty
import shutil
import signal
import subprocess
import time

import pytest

from support import pprof, scenes
from support.commands import BUILD, TESTDATA, pconv
from support.terminal import everything_shown


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for path, text in files.items():
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "w") as file:
            file.write(text)


def outputs(folder="out"):
    return {os.path.relpath(f"{place}/{name}", folder): open(f"{place}/{name}").read()
            for place, _, names in os.walk(folder) if ".pconv" not in place
            for name in names if not name.startswith(".")}


def each(*arguments, **how):
    """The summary of a batch into out/."""
    done = pconv("--out-dir", "out", "-t", "collapsed", *arguments, **how)
    return done.stderr.splitlines()[-1]


def test_folders_are_searched_and_other_files_passed_over(tmp_path):
    write({"in/a.txt": "a 1\n", "in/deep/a.txt": "b 2\n", "in/README": "Profiles.\n", "c": "c 3\n",
           "in/perf-7.map": "1000 10 stub 3\n", "in/.hidden/d": "d 4\n"})
    os.mkfifo("in/pipe")
    os.symlink("..", "in/deep/loop")
    assert each("in/", "c", "./c") == (
        "3 converted, 0 up to date, 0 failed; files that are not profiles, which -v lists: 1")
    assert outputs() == {"a.txt.folded": "a 1\n", "deep/a.txt.folded": "b 2\n", "c.folded": "c 3\n"}
    assert "in/README: not a profile" in pconv("--out-dir=out", "-vt", "collapsed", "in").stderr


def test_a_recording_that_is_a_folder_is_one_input():
    (recording,) = [path.parent for path in TESTDATA.glob("*/data.0")]
    shutil.copytree(recording, "in/run")
    each("in")
    assert outputs() == {"run.folded": pconv("in/run", "-t", "collapsed").stdout}


def test_inputs_of_one_name_never_share_an_output():
    write({f"{folder}/p": f"{folder} 1\n" for folder in ("x/a", "y/a", "b", "c", "d")})
    each("x/a/p", "y/a/p", "b/p")
    each("c/p")
    each("d/p")
    expected = {"x/a/p.folded": "x/a 1\n", "y/a/p.folded": "y/a 1\n", "b/p.folded": "b 1\n",
                "p.folded": "c 1\n", "d/p.folded": "d 1\n"}
    assert outputs() == expected
    assert each("d/p", "c/p", "x/a/p") == "0 converted, 3 up to date, 0 failed"
    assert outputs() == expected


def test_batches_can_share_a_folder():
    write({f"{n}/p": f"f{n} 1\n" for n in range(12)})
    with concurrent.futures.ThreadPoolExecutor(12) as pool:
        list(pool.map(each, [f"{n}/p" for n in range(12)]))
    assert sorted(outputs().values()) == sorted(f"f{n} 1\n" for n in range(12))


def test_only_what_changed_is_made_again():
    write({"in/a": "a 1\n", "in/b": "b 1\n", "base": "a 2\n"})
    assert each("in").startswith("2 converted")
    assert each("in", "-j1").startswith("0 converted, 2 up to date")
    before = os.stat("in/a")
    time.sleep(0.02)
    write({"in/a": "a 2\n"})
    os.utime("in/a", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert each("in").startswith("1 converted") and outputs()["a.folded"] == "a 2\n"
    os.remove("out/a.folded")
    write({"out/b.folded": "edited"})
    assert each("in").startswith("2 converted")
    assert each("in", "--diff", "base").startswith("2 converted")
    assert each("in", "--diff", "base").startswith("0 converted")
    write({"base": "a 30\n"})
    assert each("in", "--diff", "base").startswith("2 converted")
    assert outputs()["a.folded"] == "a 30 2\n"


def test_the_state_of_version_1_is_understood():
    write({"a": "a 1\n"})
    each("a")
    (name,) = os.listdir("out/.pconv")
    state = json.load(open(f"out/.pconv/{name}"))
    status = os.stat("out/a.folded")
    assert (name, state["version"], state["input"]) == (
        "dc4bf6d5da94c46f", 1, os.path.realpath("a"))  # XXH3 of "a.folded"
    assert state["made"]["outputs"] == [{"name": "", "status": f"4:{status.st_mtime_ns};"}]
    write({f"out/.pconv/{name}": json.dumps({**state, "version": 2})})
    assert "a later pconv" in pconv("--out-dir=out", "-t", "collapsed", "a", status=1).stderr
    write({f"out/.pconv/{name}": "damaged"})
    assert each("a").startswith("1 converted")


@pytest.mark.parametrize("folder", ["in", "in/out"])
def test_outputs_among_the_inputs_are_not_inputs(folder):
    write({"in/a": "a 1\n"})
    for summary in "1 converted, 0 up to date, 0 failed\n", "0 converted, 1 up to date, 0 failed\n":
        assert pconv("--out-dir", folder, "-t", "collapsed", "in").stderr == summary


@pytest.mark.parametrize("inputs", [["in/a", "in/a.folded"], ["in"]])
def test_an_output_never_replaces_another_input(inputs):
    write({"in/a": "a 1\n", "in/a.folded": "precious 5\n"})
    errors = pconv("--out-dir", "in", "-t", "collapsed", *inputs, status=1).stderr
    assert "in/a: its output would replace in/a.folded" in errors
    assert outputs("in")["a.folded"] == "precious 5\n"


def test_a_recording_is_not_taken_for_a_kallsyms_by_its_name():
    symbols = "ffffffff81000000 T _text\n"
    write({"in/kallsyms-bench.folded": "a 1\n", "in/kallsyms.txt": symbols,
           "in/perf.data.kallsyms": symbols})
    assert each("in") == "1 converted, 0 up to date, 0 failed"


def test_a_bad_input_fails_alone_and_again():
    write({"in/good": "a 1\n", "in/bad.data": "PERFILE", "in/empty.folded": "", "letter": "Hi.\n"})
    for summary in "1 converted, 0 up to date, 4 failed", "0 converted, 1 up to date, 4 failed":
        errors = pconv("--out-dir=out", "-t", "collapsed", "in", "letter", "gone", status=1).stderr
        assert errors.splitlines()[-1] == summary
        assert all(f"{name}: " in errors for name in ("bad.data", "empty.folded", "letter", "gone"))
    assert outputs() == {"good.folded": "a 1\n"} and len(os.listdir("out/.pconv")) == 1


def test_a_rule_holds_again_on_a_rerun():
    write({"a": "a 1\n"})
    for _ in range(2):
        assert each("a", "--fail-if", "samples<5", status=3).startswith("1 converted")


def test_split_outputs_are_remembered(tmp_path):
    arguments = *scenes.save(scenes.workload(), tmp_path), "--split-by", "comm"
    each(*arguments)
    assert len(outputs()) == 2 and each(*arguments).startswith("0 converted")
    os.remove(f"out/{min(outputs())}")
    assert each(*arguments).startswith("1 converted") and len(outputs()) == 2


@pytest.mark.parametrize("rule, status", [("samples<1", 0), ("samples<99", 3)])
def test_parts_that_the_input_no_longer_has_are_removed_unless_edited(rule, status):
    def split(*pids):
        sample = {"event": "e", "count": 1, "weight": 1, "frames": [{"function": "f"}]}
        write({"a": "".join(json.dumps({**sample, "pid": pid}) + "\n" for pid in pids)})
        each("a", "--split-by", "pid", "--fail-if", rule, status=status)

    split(1, 2, 3)
    write({"out/a.2.folded": "edited"})
    split(3, 4)
    assert sorted(outputs()) == ["a.2.folded", "a.3.folded", "a.4.folded"]


@pytest.mark.parametrize("arguments, status, message", [
    ("--out-dir out a", 2, "-t pprof"), ("--out-dir out -t pprof -", 2, "standard input"),
    ("--out-dir out -t pprof a -o b", 2, "no -o"), ("--batch - a", 2, "from its jobs"),
    ("--out-dir out -t pprof a --report r", 2, "--report"), ("--batch gone", 1, "cannot open"),
    ("--out-dir out -t pprof a --pid x", 2, "--pid"), ("--out-dir a/b -t pprof a", 1, "folder"),
    ("--out-dir out -t pprof empty", 1, "no profile")])
def test_mistakes(arguments, status, message):
    write({"a": "a 1\n", "empty/README": "Nothing.\n"})
    assert message in pconv(*arguments.split(), status=status).stderr


def test_a_kill_leaves_only_whole_outputs():
    text = "".join(f"main;f{n:05} 1\n" for n in range(20000))
    write({f"in/{n}": text for n in range(40)})
    for wanted in 1, 9, 20:
        with subprocess.Popen([BUILD / "bin/pconv", "--out-dir=out", "-qt", "collapsed",
                               "in"]) as batch:
            while batch.poll() is None and (not os.path.isdir("out")
                                            or len(os.listdir("out")) <= wanted):
                time.sleep(0.001)
            batch.send_signal(signal.SIGKILL)
        assert set(outputs().values()) <= {text}
    assert each("in").endswith(" 0 failed")
    assert list(outputs().values()) == [text] * 40


def test_a_terminal_gets_a_progress_bar():
    write({"a": "a 1\n"})
    ours, theirs = pty.openpty()
    with subprocess.Popen([BUILD / "bin/pconv", "--batch", "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=theirs, bufsize=0) as worker:
        for _ in range(2):
            worker.stdin.write(b'{"inputs": ["a"]}\n')
            worker.stdout.readline()
            time.sleep(0.55)
    shown = everything_shown(ours, theirs)
    assert b"converting" in shown and shown.endswith(b"\r\x1b[K")


def answers(*jobs, arguments=(), **how):
    text = "".join((job if isinstance(job, str) else json.dumps(job)) + "\n" for job in jobs)
    lines = pconv("--batch", "-", *arguments, input=text, **how).stdout.splitlines()
    return sorted(map(json.loads, lines), key=lambda answer: answer["line"])


def test_jobs_have_their_own_inputs_outputs_and_options():
    write({"a": "a;x 1\n", "b": "b;y 2\n"})
    first, second = answers(
        {"id": ["any", 1], "inputs": ["a", "b"],
         "outputs": ["ab.pprof", {"path": "ab", "format": "collapsed"}]},
        "", {"id": 2, "inputs": "b", "outputs": "b.out", "options": {
            "to": "pprof", "hide": "b", "label": ["k=2", "l=3"], "strict": True, "limit": 3}},
        arguments=["--hide", "x", "--label", "j=1"])
    assert (first["id"], first["ok"], first["outputs"]) == (["any", 1], True, ["ab.pprof", "ab"])
    assert first["report"]["samples"]["kept"] == 2 and 0 < first["seconds"] < 60
    assert open("ab").read() == "a 1\nb;y 2\n"
    assert pprof.read("ab.pprof").sample[0].labels == {"j": "1"}
    (sample,) = pprof.read("b.out").sample
    assert (second["line"], sample.names, sample.labels) == (3, ["y"], {"k": "2", "l": "3"})


def test_an_id_with_a_fraction_comes_back_whole():
    write({"a": "a 1\n"})
    (answer,) = answers({"id": 1727000000.123456, "inputs": ["a"]})
    assert answer["id"] == 1727000000.123456


@pytest.mark.parametrize("job, message", [
    ("{nonsense", "line 1 is not a job"), ("[]", "has to be an object"), ({}, "no input"),
    ({"input": "a"}, 'no "input"'), ({"inputs": [1]}, "list of paths"),
    ({"inputs": ["-"]}, "standard input"), ({"inputs": ["gone"]}, "gone: cannot open"),
    ({"inputs": ["a"], "outputs": ["/dev/stdout"]}, "carry the jobs"),
    ({"inputs": ["a"], "options": {"report": "-"}}, "carry the jobs"),
    ({"inputs": ["a"], "options": {"colour": "red"}}, "no option --colour"),
    ({"inputs": ["a"], "options": {"plugin": "x.so"}}, "command line"),
    ({"inputs": ["a"], "options": []}, "has to be an object")])
def test_a_bad_job_fails_alone(job, message):
    write({"a": "a 1\n"})
    bad, good = answers(job, {"inputs": ["a"], "outputs": ["a.folded"]}, status=1)
    assert (bad["ok"], good["ok"]) == (False, True) and message in bad["error"]


@pytest.mark.parametrize("save", [
    lambda text: text.encode("utf-8-sig"), lambda text: text.encode("utf-16"),
    lambda text: text.replace("\n", "\r\n").strip().encode(),
    lambda text: gzip.compress(text.encode())])
def test_a_file_of_jobs_as_people_save_it(save):
    write({"é": "a 1\n"})
    with open("jobs", "wb") as file:
        file.write(save('{"inputs": ["é"]}\n\n# The second\n{"inputs": ["é"]}\n'))
    assert pconv("--batch", "jobs").stdout.count('"ok":true') == 2


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer holds on to freed memory")
def test_a_worker_answers_before_it_waits_and_its_memory_stays_flat(tmp_path):
    recording, _, kallsyms = scenes.save(scenes.workload(), tmp_path)
    job = json.dumps({"inputs": [str(recording)], "options": {"kallsyms": str(kallsyms)},
                      "outputs": [{"path": "/dev/null", "format": "pprof"}]}).encode() + b"\n"
    sizes = []
    with subprocess.Popen([BUILD / "bin/pconv", "--batch", "-", "-j2"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as worker:
        for _ in range(10):
            for _ in range(500):
                worker.stdin.write(job * 2)
                worker.stdin.flush()
                assert all(json.loads(worker.stdout.readline())["ok"] for _ in range(2))
            sizes.append(int(open(f"/proc/{worker.pid}/statm").read().split()[1]) * 4096)
        assert len(os.listdir(f"/proc/{worker.pid}/task")) == 2
        assert len(os.listdir(f"/proc/{worker.pid}/fd")) == 3
    assert sizes[-1] - sizes[0] < 4 << 20


def test_braces_in_an_inputs_name_are_no_place_for_a_part():
    write({"in/{}/a": "a 1\n"})
    each("in", "--split-by", "event")
    assert outputs() == {"{}/a.samples.folded": "a 1\n"}
