"""Which files are the runs of a comparison's base."""
import json
import os
import pathlib
import shutil

import pytest

from support import recording
from support.commands import BUILD, pconv, run
from support.events import program

GATE = "--fail-if 'total>10%'"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(names, count):
    for name in names.split():
        path = pathlib.Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"main;work {count}\n")


def shell(line, status):
    return run("sh", "-c", f'"$0" {line}', BUILD / "bin/pconv", status=status)


def means(*arguments):
    """The base's mean and the new runs'."""
    return [float(word) for word in pconv(*arguments, "-t", "collapsed").stdout.split()[1:]]


@pytest.mark.parametrize("line", [
    "{new} --diff {old} {gate}", "--diff {old} {new} {gate}", "--diff {old} {gate} {new}",
    "-q {gate} {new} --diff {old}", "--diff {old} -- {new}", "--diff {old} - {gate}",
    "--diff {old} --diff {old} {new}", "--out-dir out -t top --diff {old} {new}"])
@pytest.mark.parametrize("old, new", [
    ("old*", "new*"), ("old/*", "new/*"), ("*.before", "*.after"), ("*/a.data", "*/b.data"),
    ("run-v1-*", "run-v2-*")])
def test_an_unquoted_pattern_is_refused(old, new, line):
    for part in "1", "a-much-longer-name", "z":
        write(old.replace("*", part), 100000)
        write(new.replace("*", part), 115000)
    assert "quote the pattern" in shell(line.format(old=old, new=new, gate=GATE), 2).stderr
    shell(f"{new} --diff '{old}' {GATE}", 3)


def test_one_series_after_diff_is_refused():
    write("run1 run2 run3 run4", 1)
    shell("--diff run[12] run[34]", 2)


@pytest.mark.parametrize("line", [
    "new1 --diff old1", "--diff old1 new1", "--diff old1 new*", "--diff old1 --diff old2 new*",
    "new* --diff old1 --diff old2", "--diff old1 new1 --diff old2 new2", "new1 --diff=old* new2",
    "--diff old1 -q new*", "--diff old1 -- new*", "--diff 'old*' new*", "--diff old1 x y",
    "--diff old1 - <new1", "new1 --title --diff x y --diff old1", "new* --diff 'old{1,2}'"])
def test_other_orders_of_the_arguments_stand(line):
    write("old1 old2", 100000)
    write("new1 new2 x y", 115000)
    shell(f"{GATE} {line}", 3)


def test_a_folder_or_a_pattern_is_its_runs():
    write("old/a", 100)
    write("old/b", 200)
    write("old/deeper/c", 600)
    write("old/a.old old/.hidden old/.state/d", 9000)
    write("new", 50)
    pathlib.Path("old/notes").write_text("These are of the last release.\n")
    assert means("new", "--diff", "old") == [300, 50]
    assert "old/notes: not a profile" in pconv("new", "--diff", "old").stderr
    assert means("new", "--diff", "old/[ab]*") == [150, 50]
    assert means("new", "--diff", "old/b", "--diff", "old/d*") == [400, 50]
    assert means("new", "--diff", "old/*.old") == [9000, 50]
    assert "notes" in pconv("new", "--diff", "old/*", status=1).stderr


def test_no_run_of_a_folder_is_passed_over():
    write("old/a new", 100)
    pathlib.Path("old/b.folded").write_text("alone 50\n")
    assert "alone 25 0\n" in pconv("new", "--diff", "old", "-t", "collapsed").stdout
    for content, cause in ("", "empty"), ("# callgrind format\nevents: Ir\n", "callgrind"):
        pathlib.Path("old/c").write_text(content)
        assert cause in pconv("new", "--diff", "old", status=1).stderr


def test_a_name_that_exists_is_no_pattern():
    write("old[1]", 100)
    write("old1 new", 50)
    assert means("new", "--diff", "old[1]") == [100, 50]


def test_a_base_without_runs_or_with_a_new_one_is_refused():
    write("runs/old runs/new", 1)
    os.mkdir("empty")
    assert "no run matches" in pconv("runs/new", "--diff", "old*", status=1).stderr
    assert "no profile" in pconv("runs/new", "--diff", "empty", status=1).stderr
    for base in "runs", "runs/*":
        assert "takes it in" in pconv("runs/new", "--diff", base, status=2).stderr


def test_no_output_replaces_a_run_of_a_folder():
    write("old/a.folded new", 1)
    assert "also be an output" in pconv("new", "--diff", "old", "-o", "old/a.folded",
                                        status=2).stderr


def test_a_recording_that_is_a_folder_is_one_run():
    recording.require(kernel=False)
    os.mkdir("old")
    run("perf", "record", "--threads", "-e", "cpu-clock:u", "-o", "old/one", program())
    shutil.copytree("old/one", "new")
    alone = pconv("new", "--diff", "old/one", "-t", "collapsed").stdout
    assert all(line.split()[-1] == line.split()[-2] for line in alone.splitlines())
    assert "burn" in alone and pconv("new", "--diff", "old", "-t", "collapsed").stdout == alone


@pytest.mark.parametrize("base", ["old", "old/*/run"])
def test_batches_see_each_run(base):
    write("old/1/run old/2/run in/new", 100)
    arguments = "in", "--out-dir", "out", "-t", "collapsed", "--diff", base
    assert pconv(*arguments).stderr.startswith("1 converted")
    assert pconv(*arguments).stderr.startswith("0 converted")
    write("old/2/run", 1100)
    assert pconv(*arguments).stderr.startswith("1 converted")
    job = {"inputs": ["in/new"], "outputs": ["job.folded"], "options": {"diff": base}}
    pconv("--batch", "-", input=json.dumps(job))
    assert open("job.folded").read() == open("out/new.folded").read() == "main;work 600 100\n"
