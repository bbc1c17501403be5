"""Jobs of one batch that share files, wait for FIFOs, or compete for memory."""
import contextlib
import json
import os
import pathlib
import resource
import select
import shutil
import subprocess

import pytest

from support.commands import BUILD, TESTDATA, pconv, psym

MEGABYTE = 1 << 20
PATIENCE = 60  # seconds, after which a worker counts as stuck
needs_plain_heap = pytest.mark.skipif("ASAN_OPTIONS" in os.environ,
                                      reason="the sanitizer reserves terabytes")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a", "a 1\n")
    write("b", "b 2\n")


def write(path, text):
    pathlib.Path(path).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(path).write_text(text)


def read(path):
    return pathlib.Path(path).read_text()


def job(source, output=None, **options):
    return {"inputs": [source], "outputs": [output] if output else [], "options": options}


def lines(jobs):
    return "".join(json.dumps(each) + "\n" for each in jobs)


def answers(*jobs, threads=2, status=0):
    write("jobs", lines(jobs))
    done = pconv("--batch", "jobs", f"-j{threads}", status=status)
    return sorted(map(json.loads, done.stdout.splitlines()), key=lambda answer: answer["line"])


class Worker:
    def __init__(self, process):
        self.process = process

    def send(self, *jobs):
        self.process.stdin.write(lines(jobs).encode())

    def answer(self):
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "no answer came"
        return json.loads(self.process.stdout.readline())

    def succeeds(self, *jobs):
        """Sends any jobs, and gives the line of the next answer, which has to be ok."""
        if jobs:
            self.send(*jobs)
        answer = self.answer()
        assert answer["ok"], answer
        return answer["line"]

    def resident(self):
        return int(read(f"/proc/{self.process.pid}/statm").split()[1]) * resource.getpagesize()


@contextlib.contextmanager
def running(*arguments, under=(), **how):
    with subprocess.Popen([*under, BUILD / "bin/pconv", *arguments], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0, **how) as process:
        try:
            yield Worker(process)
            process.stdin.close()
            assert process.wait(PATIENCE) in (0, 1)
        finally:
            process.kill()


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("second", [
    job("b", "d/o.folded"), job("b", "./d/../d//o.folded"), job("b", "linked/o.folded"),
    job("b", "dangling.folded"), job("b", report="d/o.folded"), job("b", pack="d/o.folded")])
def test_the_first_of_two_jobs_gets_their_output(second, threads):
    os.mkdir("d")
    os.symlink("d", "linked")
    os.symlink("d/o.folded", "dangling.folded")
    first, refused = answers(job("a", "d/o.folded"), second, threads=threads, status=1)
    assert first["ok"] and "the job on line 1 writes this file too" in refused["error"]
    assert read("d/o.folded") == "a 1\n"


@pytest.mark.parametrize("option", ["report", "pack"])
def test_two_jobs_do_not_share_a_report_or_a_bundle(option):
    given = answers(job("a", **{option: "x"}), job("b", "b.folded", **{option: "x"}), status=1)
    assert [answer["ok"] for answer in given] == [True, False] and not os.path.exists("b.folded")


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("other", [job("b", "o.samples.folded"),
                                   job("b", "o.{}.folded", **{"split-by": "event"})])
def test_a_part_of_a_split_is_an_output_like_any(other, order, threads):
    jobs = [job("a", "o.folded", **{"split-by": "event"}), other][::order]
    given = answers(*jobs, threads=threads, status=1)
    (winner,) = [each for each, answer in zip(jobs, given) if answer["ok"]]
    assert read("o.samples.folded") == read(winner["inputs"][0])


def test_a_job_that_fails_leaves_the_name_free_and_a_device_is_for_all():
    discard = job("a", {"path": "/dev/null", "format": "pprof"})
    given = answers(job("gone", "o.folded"), job("b", "o.folded"), discard, discard, status=1)
    assert [answer["ok"] for answer in given] == [False, True, True, True]


def test_an_output_can_be_written_again_after_its_answer():
    with running("--batch", "-", "-j4") as worker:
        for source in "ab" * 100:
            worker.succeeds(job(source, "o.folded"))
            assert read("o.folded") == read(source)
        worker.send(job("a", "o.folded"), job("b", "o.folded"))
        assert {worker.answer()["ok"], worker.answer()["ok"]} == {True, False}
        worker.succeeds(job("b", "o.folded"))


@pytest.mark.parametrize("first, made", [
    (job("pipe", "o.folded"), "o.folded"),
    (job("pipe", "o.folded", **{"split-by": "event"}), "o.samples.folded")])
def test_a_job_waits_for_the_one_that_writes_its_input(first, made):
    os.mkfifo("pipe")
    write(made, "stale 9\n")
    with running("--batch", "-", "-j1") as worker:
        assert worker.succeeds(first, job(made, "copy.folded"), job("a")) == 3
        write("pipe", "fresh 5\n")
        assert {worker.succeeds(), worker.succeeds()} == {1, 2}
    assert read("copy.folded") == "fresh 5\n"


def test_a_job_waits_for_the_one_that_reads_its_output():
    os.mkfifo("pipe")
    write("o.folded", "old 9\n")
    with running("--batch", "-", "-j2") as worker:
        merge = {"inputs": ["pipe", "o.folded"], "outputs": ["all.folded"]}
        assert worker.succeeds(merge, job("a", "o.folded"), job("b")) == 3
        write("pipe", "new 5\n")
        assert {worker.succeeds(), worker.succeeds()} == {1, 2}
    assert (read("all.folded"), read("o.folded")) == ("new 5\nold 9\n", "a 1\n")


@pytest.mark.parametrize("base", ["runs", "./runs/*.folded"])
def test_a_comparison_waits_for_the_runs_of_its_base(base):
    os.mkfifo("pipe")
    write("runs/1.folded", "a 10\n")
    with running("--batch", "-", "-j1") as worker:
        assert worker.succeeds(job("pipe", "runs/2.folded"), job("a", "d.folded", diff=base),
                               job("b")) == 3
        write("pipe", "a 30\n")
        assert {worker.succeeds(), worker.succeeds()} == {1, 2}
    assert read("d.folded") == "a 20 1\n"


def test_an_old_file_does_not_stand_in_for_a_failed_jobs_output():
    write("o.folded", "stale 9\n")
    _, second = answers(job("gone", "o.folded"), job("o.folded", "copy.folded"), status=1)
    assert "line 1 was to write this file, and failed" in second["error"]


def test_a_long_chain_of_jobs():
    write("0.folded", "a 1\n")
    answers(*({"inputs": [f"{n}.folded", "a"], "outputs": [f"{n + 1}.folded"]} for n in range(300)),
            threads=4)
    assert read("300.folded") == "a 301\n"


@pytest.mark.parametrize("waiting", [lambda pipe: job(pipe), lambda pipe: job("a", diff=pipe)])
def test_silent_inputs_stop_no_other_job(waiting):
    pipes = [f"pipe{n}" for n in range(20)]
    for pipe in pipes:
        os.mkfifo(pipe)
    with running("--batch", "-", "-j1") as worker:
        assert worker.succeeds(*map(waiting, pipes), job("a")) == 21
        for line, pipe in reversed(list(enumerate(pipes, 1))):
            write(pipe, "p 1\n")
            assert worker.succeeds() == line


def test_a_slow_writer_loses_nothing_and_keeps_its_output():
    os.mkfifo("pipe")
    with running("--batch", "-", "-j1") as worker:
        worker.send(job("pipe", "o.folded"))
        with open("pipe", "wb", buffering=0) as pipe:
            for piece in b"ma", b"in;f 12", b"00\nmain;g 3\n":
                pipe.write(piece)
                worker.succeeds(job("a"))
            worker.send(job("b", "o.folded"))
            assert "line 1 writes this file too" in worker.answer()["error"]
            worker.process.stdin.close()
        assert worker.succeeds() == 1
    assert read("o.folded") == "main;f 1200\nmain;g 3\n"


def test_a_silent_reader_stops_no_other_job_and_one_that_leaves_fails_alone():
    text = "".join(f"main;f{n:05} 1\n" for n in range(30000))
    write("large", text)
    os.mkfifo("pipe.folded")
    with running("--batch", "-", "-j1") as worker:
        assert worker.succeeds(job("large", "pipe.folded"), job("a")) == 2
        with open("pipe.folded") as pipe:
            start = pipe.read(1)
            assert worker.succeeds(job("a")) == 3
            assert start + pipe.read() == text
        assert worker.succeeds() == 1
        worker.send(job("large", "pipe.folded"))
        with open("pipe.folded") as pipe:
            pipe.read(1)
        assert "Broken pipe" in worker.answer()["error"]
        worker.succeeds(job("a"))


def test_one_job_can_feed_another_through_a_fifo():
    os.mkfifo("pipe.folded")
    answers(job("pipe.folded", "o.folded"), job("a", "pipe.folded"), threads=1)
    assert read("o.folded") == "a 1\n"


def test_a_silent_input_of_out_dir_stops_no_other():
    os.mkfifo("pipe")
    with running("--out-dir=out", "-vj1", "-t", "collapsed", "pipe", "a",
                 stderr=subprocess.STDOUT) as batch:
        assert select.select([batch.process.stdout], [], [], PATIENCE)[0]
        assert read("out/a.folded") == "a 1\n"
        write("pipe", "p 3\n")
    assert read("out/pipe.folded") == "p 3\n"


@pytest.mark.parametrize("split", ["none", "event"])
@pytest.mark.parametrize("folders", [("in/x", "in/y/z"), ("in", "in/y"), ("in/sub", "in/y")])
def test_two_out_dirs_in_a_searched_folder_leave_each_other_alone(folders, split):
    write("in/a", "a 1\n")
    for summary in "1 converted, 0 up to date", "0 converted, 1 up to date":
        for folder, kind in zip(folders, ["pprof", "collapsed"]):
            done = pconv("--out-dir", folder, "-t", kind, "--split-by", split, "in/")
            assert done.stderr == f"{summary}, 0 failed\n"


def test_what_lies_among_another_batchs_outputs_is_still_found():
    write("in/x/a", "a 1\n")
    pconv("--out-dir", "in/x", "-t", "collapsed", "in/x")
    write("in/x/a.mine.folded", "mine 1\n")
    pconv("--out-dir", "out", "-t", "pprof", "in")
    assert sorted(os.listdir("out/x")) == ["a.mine.folded.pprof", "a.pprof"]
    assert pconv("--out-dir=next", "-t", "collapsed", "out").stderr.startswith("2 converted")


@pytest.fixture
def with_new_symbols():
    """Makes jobs that each load about 10 MB of symbols that no earlier one did."""
    write("symbols", "".join(f"{0xffffffff81000000 + 16 * n:x} T f{n:060}\n" for n in range(80000)))
    write("stacks", "@[\n    0xffffffff81000014\n]: 1\n")

    def make(number):
        shutil.copy("symbols", f"symbols{number}")
        return job("stacks", f"{number}.folded", kallsyms=f"symbols{number}")
    return make


def limited(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


@needs_plain_heap
@pytest.mark.parametrize("kind", [resource.RLIMIT_DATA, resource.RLIMIT_AS])
@pytest.mark.parametrize("arguments", [[], ["--memory-limit", "1T"]])
def test_a_worker_lives_within_its_limit(with_new_symbols, kind, arguments):
    with running("--batch", "-", "-j2", *arguments, **limited(kind, 100 * MEGABYTE)) as worker:
        for number in range(16):
            worker.succeeds(with_new_symbols(number))
            assert f"f{1:060}" in read(f"{number}.folded")


@needs_plain_heap
def test_jobs_that_do_not_fit_together_run_alone_even_from_a_fifo(with_new_symbols):
    jobs = [with_new_symbols(number) for number in range(12)]
    os.mkfifo("pipe")
    jobs[3]["inputs"] = ["pipe"]
    with running("--batch", "-", "-j6", **limited(resource.RLIMIT_DATA, 76 * MEGABYTE)) as worker:
        worker.send(*jobs)
        write("pipe", read("stacks"))
        assert {worker.succeeds() for _ in jobs} == set(range(1, 13))
    assert all(f"f{1:060}" in read(f"{number}.folded") for number in range(12))


def growth(make_job, *arguments, **how):
    with running("--batch", "-", "-j1", *arguments, **how) as worker:
        worker.succeeds(make_job(0))
        before = worker.resident()
        for number in range(1, 16):
            worker.succeeds(make_job(number))
        return worker.resident() - before


@needs_plain_heap
def test_the_option_bounds_what_is_kept(with_new_symbols):
    assert growth(with_new_symbols) > 80 * MEGABYTE
    assert growth(with_new_symbols, "--memory-limit", "20M") < 50 * MEGABYTE


@needs_plain_heap
@pytest.mark.parametrize("mark, file", [("0::", "memory.max"),
                                        (":memory:", "memory/memory.limit_in_bytes")])
def test_the_cache_follows_a_control_group(with_new_symbols, mark, file):
    """A folder stands in for the groups' tree, in a mount namespace that only the worker sees."""
    write(f"groups/{file}", f"{100 * MEGABYTE}\n")
    under = ["unshare", "-rm", "sh", "-c", 'mount --bind groups /sys/fs/cgroup && exec "$@"', "-"]
    if mark not in read("/proc/self/cgroup") or subprocess.run([*under, "true"]).returncode:
        pytest.skip("the kernel lacks this version of control groups, or gives no mount namespace")
    assert growth(with_new_symbols, under=under) < 50 * MEGABYTE


def test_sizes():
    for size in "0", "4096", "64k", "1.5G", "512MiB", "2GB":
        pconv("a", "--memory-limit", size)
    for size in "-1", "M", "12X", "1GG", "99999999T":
        assert "is not a size" in pconv("a", f"--memory-limit={size}", status=2).stderr
    psym("--memory-limit", "1M", "-e", TESTDATA / "demo", "0x0")
    assert "command line" in answers(job("a", **{"memory-limit": "1M"}), status=1)[0]["error"]
    pconv("--out-dir=out", "-t", "pprof", "a")
    assert "1 up to date" in pconv("--out-dir=out", "-t", "pprof", "--memory-limit=1M", "a").stderr
