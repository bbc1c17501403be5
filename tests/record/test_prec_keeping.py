"""What prec keeps when it cannot start, runs out of room, or is killed."""
import os
import pathlib
import re
import subprocess

import pytest

from support import recording
from support.commands import UNCOUNTED, convert, functions, run
from support.events import PREC, WITH_TRACEFS, prec, program, require_tracefs


@pytest.fixture(autouse=True)
def allowed(tmp_path, monkeypatch):
    recording.require(kernel=False)
    monkeypatch.chdir(tmp_path)


def files():
    return {path.name: path.read_bytes() for path in pathlib.Path().iterdir() if path.is_file()}


def limited(size):
    return {"before": ["prlimit", f"--fsize={size}"], "env": os.environ | UNCOUNTED}


def read_by_both(path):
    done = convert(path)
    assert "prec has not finished" in done.stderr and done.stderr.count(f"{path}: ") == 1
    assert [(s.tid, s.time) for s in recording.perf_script(path)] == [
        (s["tid"], s["time"]) for s in done.samples]
    return done


def burning(done):
    return sum(functions(sample)[:2] == ["burn", "main"] for sample in done.samples)


def test_the_previous_recording_becomes_old():
    for _ in range(2):
        prec("true")
        previous = files()["perf.data"]
        prec("false", status=1)
        assert files()["perf.data.old"] == previous != files()["perf.data"]
    assert sorted(files()) == ["perf.data", "perf.data.old"]


@pytest.mark.parametrize("arguments, how, status", [
    ("no-such-command", {}, 127), ("/", {}, 126), ("-e no-such-event true", {}, 125),
    ("-p 2147483000", {}, 125), ("true", limited(200), 125)])
def test_a_prec_that_cannot_start_loses_neither(arguments, how, status):
    prec("true")
    prec("true")
    before = files()
    prec(*arguments.split(), status=status, **how)
    assert files() == before


def test_a_previous_file_that_cannot_move_aside_is_told_first():
    prec("true")
    os.mkdir("perf.data.old")
    before = files()
    assert "cannot keep" in prec("touch", "ran", status=125).stderr and files() == before


@pytest.mark.parametrize("size", [30000, 32768, 41003])
@pytest.mark.parametrize("mode", ["fp", "dwarf,512"])
def test_at_a_size_limit_the_samples_are_kept_and_the_command_runs_on(mode, size):
    said = prec("-e", "cpu-clock:u", "-F", 4000, "--call-graph", mode, "sh", "-c",
                '"$0"; "$0"; touch ended', program(), status=125, **limited(size)).stderr
    done = read_by_both("perf.data")
    assert "File too large" in said and f"{len(done.samples)} samples in perf.data" in said
    assert os.path.exists("ended") and size - 2000 < os.path.getsize("perf.data") <= size


def test_a_file_that_lacks_room_only_for_its_features_has_every_sample():
    quiet = ["-e", "faults/period=1000000/u", "true"]
    prec(*quiet)
    prec(*quiet, status=125, **limited(os.path.getsize("perf.data") - 300))
    assert "prec has not finished" in convert("perf.data").stderr
    assert "faults/period=1000000/u" in run("perf", "evlist").stdout


@pytest.mark.parametrize("output, kept", [("-o disk/a", "a"), ("-o - >disk/a", "a"),
                                          ("-o disk/a.jsonl", r"a\.jsonl\.\w+\.data")])
def test_on_a_full_disk_the_samples_are_kept_and_the_command_runs_on(output, kept):
    recording.require_option("-z")
    os.mkdir("disk")
    mount = "mount -t tmpfs -o size=32k none disk"
    if subprocess.run(["unshare", "-m", "sh", "-c", mount], capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    script = (f"""{mount}; "$0" -e cpu-clock:u -F 5000 {output} """
              """sh -c '"$0"; "$0"; "$0"; touch ended' """
              '"$1"; status=$?; cp disk/* .; exit $status')
    said = run("unshare", "-m", "sh", "-c", script, PREC, program(), status=125).stderr
    assert "No space left" in said and os.path.exists("ended")
    (name,) = [name for name in files() if re.fullmatch(kept, name)]
    done = read_by_both(name)
    assert burning(done) > 500 and done.module("program")["verified"]


def test_a_pipe_gets_what_its_temporary_file_had_room_for():
    done = prec("-e", "cpu-clock:u", "-F", 5000, "--call-graph", "fp", "-o", "-", program(),
                status=125, text=False, **limited(65536))
    pathlib.Path("piped").write_bytes(done.stdout)
    assert burning(read_by_both("piped")) > 100


# Stopping prec first, and only while it waits, keeps the kill out of the middle of a write.
KILLS_PREC = """"$0"; size=$(stat -c %s perf.data)
    until [ $(stat -c %s perf.data) -gt $size ]; do :; done
    until kill -STOP $PPID; sleep 0.1; [ $(od -An -tu8 -j72 -N8 perf.data) != 0 ]
    do kill -CONT $PPID; done; kill -KILL $PPID"""


@pytest.mark.parametrize("mode", ["auto", "fp", "dwarf,4096"])
def test_a_killed_prec_leaves_its_samples_with_their_names(mode):
    if mode == "auto":
        recording.require_option("-z")
    prec("-e", "cpu-clock/name=mine/u", "--call-graph", mode, "sh", "-c", KILLS_PREC, program(),
         status=-9)
    done = read_by_both("perf.data")
    assert burning(done) > 150 and {sample["event"] for sample in done.samples} == {"mine"}
    assert list(files()) == ["perf.data"]


@pytest.mark.parametrize("mode", ["auto", "fp"])
def test_a_kill_in_the_middle_of_a_write_costs_only_that_write(mode):
    prec(
        "-e",
        "cpu-clock/name=mine/u",
        "--call-graph",
        mode,
        "sh",
        "-c",
        KILLS_PREC,
        program(),
        status=-9)
    whole = convert("perf.data").samples
    content = bytearray(files()["perf.data"])
    content[72:80] = bytes(8)
    content[-100:] = b"\xff" * 5000
    pathlib.Path("perf.data").write_bytes(content)
    # Without the features, perf does not know that a file is compressed.
    assert (read_by_both if mode == "fp" else convert)("perf.data").samples == whole


def test_a_killed_prec_leaves_the_formats_of_its_tracepoints():
    require_tracefs()
    prec("-e", "sched:sched_switch", "sh", "-c", KILLS_PREC, program(), before=WITH_TRACEFS,
         status=-9)
    assert "prev_comm=program" in run("perf", "script", "-G").stdout
    assert len(convert("perf.data", "--where", "prev_comm=program").samples) >= 95


def test_a_command_that_removes_the_recording_does_not_lose_it():
    prec("sh", "-c", '"$0"; until rm perf.data; do :; done', program())
    assert burning(convert("perf.data", "--strict")) > 150
