"""prec's recordings, as pconv and perf read them."""
import collections
import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import time

import pytest

from support import pprof, recording, toolchain
from support.commands import convert, functions, run
from support.events import PREC, WITH_TRACEFS, prec, program, require_tracefs, start_prec


@pytest.fixture(autouse=True)
def allowed(tmp_path, monkeypatch):
    recording.require(kernel=False)
    monkeypatch.chdir(tmp_path)


def time_in(name, samples):
    return sum(sample["weight"] for sample in samples if name in functions(sample))


@pytest.mark.parametrize("mode", ["auto", "fp", "dwarf,4096"])
def test_perf_reads_what_pconv_reads(mode):
    if mode == "auto":
        recording.require_option("-z")
    said = prec("--call-graph", mode, "-e", "cpu-clock", "sh", "-c", '"$0"; true', program()).stderr
    done = convert("perf.data", "--strict")
    assert f"{len(done.samples)} samples in perf.data" in said
    assert 0.2e9 < time_in("burn", done.samples) < 0.45e9
    assert abs(done.samples[-1]["time"] - time.monotonic_ns()) < 60e9
    theirs = recording.perf_script("perf.data")
    assert [(s.tid, s.time) for s in theirs] == [(s["tid"], s["time"]) for s in done.samples]
    hot = [([frame.function for frame in sample.frames[:2]], functions(ours)[:2])
           for sample, ours in zip(theirs, done.samples) if functions(ours)[0] == "burn"]
    assert len(hot) > 100 and sum(a == b == ["burn", "main"] for a, b in hot) > 0.98 * len(hot)
    assert " burn" in run("perf", "report", "--stdio", "-g", "none").stdout
    assert toolchain.build_id(program()) in run("perf", "buildid-list").stdout
    assert done.module("program")["verified"] and os.stat("perf.data").st_mode & 0o777 == 0o600


def test_kernel_frames_are_named_as_perf_names_them():
    recording.require(kernel=True)
    recording.host_kallsyms()
    prec("-e", "cpu-clock", "-F", 4000, program())
    theirs = {frame.function for sample in recording.perf_script("perf.data")
              for frame in sample.frames}
    ours = {name for sample in convert("perf.data").samples for name in functions(sample)}
    assert "handle_mm_fault" in theirs & ours


def test_outputs_are_converted_at_once():
    prec("-o", "a.svg", "-o", "a.pprof", "--title", "Mine", "--", program())
    assert sorted(os.listdir()) == ["a.pprof", "a.svg"] and "Mine" in open("a.svg").read()
    profile = pprof.read("a.pprof")
    assert any(sample.names[:2] == ["burn", "main"] for sample in profile.sample)
    assert abs(profile.time_nanos - time.time_ns()) < 60e9
    piped = prec("-o", "-", "sh", "-c", 'echo noise; "$0"', program(), text=False).stdout
    assert time_in("burn", convert("-", "--strict", input=piped).samples) > 0


def test_a_recording_that_cannot_be_converted_is_kept():
    os.mkdir("a.svg")
    said = prec("-o", "a.svg", program(), status=125).stderr
    (kept,) = set(os.listdir()) - {"a.svg"}
    assert f"kept in {kept}" in said and convert(kept, "--strict").samples


def test_events_keep_their_own_periods():
    prec("-e", "faults/period=10/u", "-e", "task-clock:u", "-c", 10**7, program())
    samples = convert("perf.data").samples
    assert {(s["event"], s["weight"]) for s in samples} == {
        ("faults/period=10/u", 10), ("task-clock:u", 10**7)}
    assert time_in("touch_pages", [s for s in samples if s["weight"] == 10]) == pytest.approx(
        5000, abs=10 * os.cpu_count())


def test_off_cpu():
    recording.require(kernel=True)
    prec("--off-cpu", "--call-graph", "dwarf", "-o", "raw", "-o", "waits.jsonl", program())
    waits = [sample for sample in map(json.loads, open("waits.jsonl"))
             if sample["event"] == "off-cpu" and "nap" in functions(sample)]
    assert 95 <= sum(wait["labels"]["state"] == "blocked" for wait in waits) <= 100
    assert time_in("nap", waits) > 0.15e9
    assert "context-switches" in run("perf", "script", "-i", "raw", "-G").stdout


def test_tracepoints_come_with_their_formats():
    require_tracefs()
    prec("-e", "sched:sched_switch,sched:sched_process_exit", "-e", "cpu-clock", program(),
         before=WITH_TRACEFS)
    text = run("perf", "script", "-G").stdout
    assert "sched:sched_process_exit: comm=program" in text
    switches = convert("perf.data", "--event", "sched_switch", "--where", "prev_comm=program")
    assert len(switches.samples) == text.count("sched:sched_switch:") >= 95


def test_a_hit_that_counts_for_many_is_one_sample_of_that_weight():
    require_tracefs()
    prec("-e", "sched:sched_stat_runtime", program(), before=WITH_TRACEFS)
    assert 0.2e9 < sum(sample["weight"] for sample in convert("perf.data").samples) < 5e9


@pytest.mark.parametrize("rate", ["-c 1000000", "-F 1"])
def test_off_cpu_has_every_switch_at_any_rate(rate):
    require_tracefs()
    prec("--off-cpu", "-e", "cpu-clock,sched:sched_switch", *rate.split(), "-o", "waits.jsonl",
         program(), before=WITH_TRACEFS)
    assert sum(sample["event"] == "off-cpu" and len(sample["frames"]) > 1
               for sample in map(json.loads, open("waits.jsonl"))) >= 95


def test_a_buffer_smaller_than_asked_for_is_told():
    limits = ["prlimit", "--memlock=0", "setpriv", "--bounding-set=-ipc_lock"]
    allowance = int(open("/proc/sys/kernel/perf_event_mlock_kb").read())
    if (os.getuid() or subprocess.run([*limits, "true"]).returncode or allowance > 4096
            or int(open("/proc/sys/kernel/perf_event_paranoid").read()) < 0):
        pytest.skip("the memory that this user locks cannot be bounded")
    done = subprocess.run([*limits, PREC, "--buffer", "65536", "true"], capture_output=True,
                          text=True)
    if "cannot map" in done.stderr:
        pytest.skip("other recordings have used up this user's allowance")
    assert "buffer has only" in done.stderr and done.returncode == 0


@pytest.fixture
def server():
    """Twenty threads that work once their input ends, and whose main thread is gone."""
    shutil.copy(program(), "server")
    with subprocess.Popen(["./server", "serve"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.read(20)
        yield process


@pytest.mark.parametrize("mode", ["fp", "dwarf,1024"])
def test_a_running_process_with_more_threads_than_the_limit_of_open_files(server, mode):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    recorder = start_prec("-p", server.pid, "-e", "cpu-clock:u", "-F", 500, "--call-graph", mode,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, hard)))
    counter = start_prec("-p", server.pid, "--count", "--json", "-e", "faults:u")
    server.stdin.close()
    server.wait()
    assert 20000 <= json.loads(counter.communicate(timeout=30)[0])["value"] < 21000
    assert "samples in" in recorder.communicate(timeout=30)[1] and recorder.returncode == 0
    done = convert("perf.data", "--strict")
    burning = [sample for sample in done.samples if functions(sample)[:2] == ["burn", "serve"]]
    assert {sample["comm"] for sample in burning} == {"early"}
    assert len(collections.Counter(sample["tid"] for sample in burning)) == 20
    assert 1e9 < time_in("burn", burning) < 3e9 and done.module("server")["verified"]
    assert ["burn", "serve"] in [[frame.function for frame in sample.frames[:2]]
                                 for sample in recording.perf_script("perf.data")]


def test_too_few_open_files_are_explained(server):
    said = prec("-p", server.pid, before=["prlimit", "--nofile=16"], status=125).stderr
    assert "ulimit" in said and os.listdir() == ["server"]


def test_a_signal_finishes_the_file_and_leaves_a_running_process(server):
    recorder = start_prec("-p", server.pid)
    recorder.send_signal(signal.SIGINT)
    recorder.communicate(timeout=30)
    assert (recorder.returncode, server.poll()) == (0, None)
    assert "not finished" not in convert("perf.data").stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_finishes_the_file_and_ends_the_command(number):
    recorder = start_prec("-o", "out.folded", "sh", "-c", '"$0"; echo; exec sleep 60', program(),
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    recorder.stdout.readline()
    recorder.send_signal(number)
    recorder.communicate(timeout=30)
    assert recorder.returncode == 128 + number
    assert os.listdir() == ["out.folded"] and ";main;burn " in open("out.folded").read()


@pytest.mark.parametrize("before", [[], ["setsid"]])
def test_ctrl_c_reaches_the_command_in_any_process_group(before):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
            ["setsid", "--ctty", PREC, *before, "sh", "-c", "echo; exec sleep 60"], stdin=theirs,
            stdout=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as recorder:
        recorder.stdout.readline()
        os.write(ours, b"\x03")
        assert recorder.wait(timeout=30) == 128 + signal.SIGINT
    os.close(ours)
    os.close(theirs)
    assert "not finished" not in convert("perf.data").stderr


def test_messages_that_nobody_reads_cost_no_output():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([PREC, "-o", "raw", "-o", "a.folded", program()], stderr=writing)
    os.close(writing)
    assert done.returncode == 0 and ";main;burn " in open("a.folded").read()


def test_closed_streams_stay_closed():
    closed = ["sh", "-c", 'exec "$@" <&- >&-', "sh"]
    assert "Bad file" in prec("--count", "true", before=closed, status=125).stderr
    prec("sh", "-c", "test ! -e /proc/$$/fd/0 -a ! -e /proc/$$/fd/1", before=closed)


def test_every_sample_is_kept_or_reported_lost():
    script = 'kill -STOP $PPID; "$0"; kill -CONT $PPID'
    said = prec("-e", "faults/period=1/u", "--buffer", 16, "sh", "-c", script, program()).stderr
    samples = convert("perf.data").report["samples"]
    assert f"{samples['lost']} samples or other records were lost" in said
    assert samples["lost"] > 4000 and 5000 < samples["lost"] + samples["read"] < 5600


@pytest.mark.skipif(not shutil.which("node"), reason="there is no node")
def test_a_jitdump_lines_up():
    prec("-e", "cpu-clock:u", "node", "--perf-prof", "-e",
         "function hot() { let s = 0; for (let i = 0; i < 2e8; i++) s ^= i; return s } hot()")
    done = convert("perf.data")
    assert time_in("hot", done.samples) > 0 and "clock" not in done.stderr


@pytest.mark.parametrize("mode", [[], ["--count"]])
def test_the_commands_status_and_streams_are_passed_on(mode):
    done = prec(*mode, "-q", "-o", "out", "sh", "-c", "cat; ulimit -n >&2; exit 7", input="hi",
                before=["prlimit", "--nofile=99:"], status=7)
    assert (done.stdout, done.stderr) == ("hi", "99\n")
    os.remove("out")
    assert "no-such: cannot run" in prec(*mode, "-o", "out.svg", "no-such", status=127).stderr
    prec(*mode, "-o", "out", "/", status=126)
    assert os.listdir() == []


@pytest.mark.parametrize("arguments, message", [
    ("", "a command or -p"), ("-F 0 touch ran", "whole number"),
    ("-F 9 -c 9 touch ran", "not both"),
    ("--call-graph lbr touch ran", "fp, dwarf"), ("--call-graph dwarf,70000 touch ran", "65528"),
    ("-o no/a.svg touch ran", "cannot create"), ("-o no/a touch ran", "cannot create"),
    ("-o a -o b touch ran", "both"), ("--json touch ran", "--count"), ("-x", "no option"),
    ("--count -F 9 touch ran", "no samples"), ("-p 2147483000", "no process"),
    ("--count -o no/a touch ran", "cannot")])
def test_mistakes_are_told_before_the_command_runs(arguments, message):
    assert message in prec(*arguments.split(), status=125).stderr
    assert os.listdir() == []
