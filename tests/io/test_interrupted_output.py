"""However a run ends, old outputs stay whole and nothing is left behind."""
import os
import resource
import shutil
import signal
import stat
import subprocess
import time

import pytest

from support import recording, toolchain
from support.commands import BUILD, TESTDATA, UNCOUNTED, pconv, psym, run
from support.scenes import WORKLOAD_COLLAPSED, save, workload

PCONV = BUILD / "bin/pconv"
NOBODY = 65534
needs_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can act for another user")


@pytest.fixture
def folder(tmp_path):
    """Holds old.folded, and has to hold just that at the end."""
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "old.folded").write_text("precious")
    yield folder
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"old.folded": "precious"}


@pytest.fixture
def named_temporaries():
    """What runs a command as on a file system without O_TMPFILE, such as NFS."""
    return toolchain.build("gcc -O1 without_tmpfile.c")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def with_usual_signals():
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("mode", ["one", "batch"])
def test_a_signal_while_it_waits_for_input(folder, tmp_path, named_temporaries, mode, number):
    os.mkfifo(tmp_path / "fifo")
    job = f'{{"inputs": ["{tmp_path}/fifo"], "outputs": ["old.folded", "new.svg"]}}\n'
    (tmp_path / "jobs").write_text(job)
    words = {"one": [tmp_path / "fifo", "-o", "old.folded", "-o", "new.svg"],
             "batch": ["--batch", tmp_path / "jobs"]}[mode]
    with subprocess.Popen([named_temporaries, PCONV, *words], cwd=folder, stderr=subprocess.PIPE,
                          preexec_fn=with_usual_signals) as process, open(tmp_path / "fifo", "w"):
        assert len(list(folder.glob(".pconv-*"))) == 2
        process.send_signal(number)
        assert (process.wait(60), process.stderr.read()) == (-number, b"")


def test_a_signal_while_parts_wait_for_their_names(folder, tmp_path):
    source = tmp_path / "input"
    source.write_text("".join(f"app {pid}/{pid} 1.000000: 1 cycles:\n\t10 f (/a)\n\n"
                              for pid in (1, 2, 3)))
    os.mkfifo(folder / "part.3.folded")  # Opening it waits for a reader.
    with subprocess.Popen([PCONV, source, "--split-by", "pid", "-o", "part.folded"],
                          cwd=folder) as process:
        wait_for(lambda: len(list(folder.glob(".pconv-*"))) == 2)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    (folder / "part.3.folded").unlink()


def test_a_busy_batch_ends_quietly(tmp_path):
    (tmp_path / "in").mkdir()
    for n in range(2000):
        (tmp_path / f"in/{n}").write_text("a;b 1\n")
    for turn in range(10):
        out = tmp_path / str(turn)
        with subprocess.Popen([PCONV, "-q", "-j8", "--out-dir", out, "-t", "collapsed", "in"],
                              cwd=tmp_path, stderr=subprocess.PIPE) as process:
            wait_for(lambda: any(out.glob("**/*.folded")))
            process.terminate()
            assert process.stderr.read() == b"" and process.wait(60) in (0, -signal.SIGTERM)
        assert not list(out.glob("**/.pconv-*.tmp"))


def test_an_ignored_signal_stays_ignored(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with subprocess.Popen(["nohup", PCONV, "-q", "fifo", "-o", "out.folded"], cwd=tmp_path,
                          stdout=subprocess.DEVNULL) as process:
        with open(tmp_path / "fifo", "w") as feed:
            process.send_signal(signal.SIGHUP)
            feed.write("a;b 1\n")
        assert process.wait(60) == 0
    assert (tmp_path / "out.folded").read_text() == "a;b 1\n"


def test_prec_is_interrupted_while_it_converts(folder):
    recording.require(kernel=False)
    os.mkfifo(folder / "new.svg")
    with subprocess.Popen([BUILD / "bin/prec", "-e", "cpu-clock:u", "-o", "new.svg", "true"],
                          cwd=folder) as process:
        wait_for(lambda: any(path.stat().st_size for path in folder.glob("new.svg.*.data")))
        while process.poll() is None:  # One that comes too early only ends the recording.
            process.terminate()
            time.sleep(0.01)
    assert process.returncode == -signal.SIGTERM
    (folder / "new.svg").unlink()


def test_prec_is_interrupted_at_each_change_of_a_handler(tmp_path):
    recording.require(kernel=False)
    recording.require_strace()

    def calls(*tampering):
        done = subprocess.run(
            ["strace", "-e", "trace=rt_sigaction", *tampering, BUILD / "bin/prec", "-e", "faults:u",
             "-c", "1", "-o", "new.folded", "true"], cwd=tmp_path, capture_output=True, text=True,
            env={**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}, timeout=60)  # It would trace too.
        assert ("--- SIGTERM" in done.stderr) == bool(tampering), done.stderr
        assert set(os.listdir(tmp_path)) <= {"new.folded"}, done.stderr
        return done.stderr.count("rt_sigaction(")

    count = calls()
    assert count > 10 and (tmp_path / "new.folded").read_text()
    for call in range(1, count + 1):
        calls("-e", f"inject=rt_sigaction:signal=SIGTERM:when={call}")


@pytest.mark.parametrize("handling, status, said", [
    (signal.SIG_DFL, -signal.SIGPIPE, ""), (signal.SIG_IGN, 1, "Broken pipe")])
@pytest.mark.parametrize("threads", [1, 4])
def test_a_closed_pipe(folder, named_temporaries, threads, handling, status, said):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [named_temporaries, PCONV, TESTDATA / "demo.data", f"-j{threads}", "-t", "jsonl",
         "-o", "old.folded", "-o", "-"], cwd=folder, stdout=writing, stderr=subprocess.PIPE,
        text=True, preexec_fn=lambda: signal.signal(signal.SIGPIPE, handling))
    os.close(writing)
    assert done.returncode == status and said in done.stderr and bool(done.stderr) == bool(said)


@pytest.mark.parametrize("words", [["-o", "old.folded"], ["--pack", "new.tar.zst"],
                                   ["-o", "new.jsonl.gz"]])
def test_a_limit_on_the_size_of_files(folder, named_temporaries, words):
    done = run(named_temporaries, PCONV, TESTDATA / "demo.data", "--debug-dir", TESTDATA, *words,
               cwd=folder, status=1, env={**os.environ, **UNCOUNTED},
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "File too large" in done.stderr


@pytest.mark.parametrize("full", ["output", "spool"])
def test_a_full_disk(tmp_path, full):
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=16k none "$0" && eval "$1"',
               tmp_path]
    if subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("the kernel allows no mount namespace")
    convert = {"output": f"{PCONV} {TESTDATA}/demo.data",
               "spool": f"cat {TESTDATA}/demo.data | TMPDIR=. {PCONV} -"}[full]
    done = run(*mounted, f"cd $0; echo precious >old.jsonl; {convert} -o old.jsonl; echo $?; "
               "ls -A; cat old.jsonl")
    assert done.stdout.split() == ["1", "old.jsonl", "precious"]
    assert "No space left" in done.stderr
    assert {"output": "old.jsonl", "spool": "TMPDIR"}[full] in done.stderr


def test_too_few_descriptors_cost_no_names(tmp_path):
    statuses = set()
    for most in range(5, 12):
        done = subprocess.run(
            [PCONV, "-j1", TESTDATA / "demo.data", "--debug-dir", TESTDATA, "-t", "collapsed"],
            capture_output=True, text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (most, most)))
        assert "Too many open files" in done.stderr if done.returncode else "mix" in done.stdout
        statuses.add(done.returncode)
    assert statuses == {0, 1}


def test_an_unwritable_folder(folder):
    folder.chmod(0o555)
    powerless = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    done = run(*powerless, PCONV, TESTDATA / "demo.data", "-o", folder / "old.folded", status=1)
    folder.chmod(0o755)
    assert "old.folded: cannot create: Permission denied" in done.stderr


@pytest.mark.parametrize("script", [
    "pconv in.folded -o in.folded", "pconv in.folded -o link.folded", "pconv - -o in.folded <$0",
    "pconv in.folded -t collapsed >>$0", "pconv in.folded -t collapsed -o /dev/stdout >>$0",
    "pconv in.folded --report in.folded", "pconv in.folded --pack in.folded",
    "pconv threads --diff in.folded -o in.folded", "pconv threads -t jsonl -o threads/data.1",
    "psym --perf-map map --write-perf-map map", "psym -e demo --write-perf-map demo"])
def test_an_input_is_no_output(tmp_path, script):
    (tmp_path / "in.folded").write_text("a;b 1\n")
    (tmp_path / "map").write_text("10 10 f\n")
    (tmp_path / "link.folded").symlink_to("in.folded")
    shutil.copytree(TESTDATA / "threads.data", tmp_path / "threads")
    shutil.copy(TESTDATA / "demo", tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    done = run("sh", "-c", f"{BUILD}/bin/{script}", "in.folded", cwd=tmp_path, status=2)
    assert "an input cannot also be an output" in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_two_outputs_are_not_one_file(folder):
    done = pconv(TESTDATA / "demo.data", "-o", "new.folded", "--report", "../out/new.folded",
                 cwd=folder, status=2)
    assert "two outputs" in done.stderr


@pytest.mark.parametrize("words", ["-t collapsed --report ../new.txt >>../new.txt",
                                   "--split-by event -o a.folded --report a.samples.folded"])
def test_nor_by_other_ways(folder, words):
    done = run("sh", "-c", f"echo 'f 1' | {PCONV} - {words}", cwd=folder, status=2)
    assert "two outputs" in done.stderr


def test_a_job_spares_the_file_of_jobs(tmp_path):
    job = f'{{"inputs": ["{TESTDATA}/demo.data"], "outputs": ["jobs.jsonl"]}}\n'
    (tmp_path / "jobs.jsonl").write_text(job)
    done = pconv("--batch", "jobs.jsonl", cwd=tmp_path, status=1)
    assert "also be an output" in done.stdout and (tmp_path / "jobs.jsonl").read_text() == job


def test_standard_output_by_name_keeps_what_the_file_has(tmp_path):
    (tmp_path / "log").write_text("before\n")
    run("sh", "-c", '"$@" -t collapsed -o /dev/stdout >>log', "sh", PCONV,
        *save(workload(), tmp_path), cwd=tmp_path)
    assert (tmp_path / "log").read_text() == "before\n" + WORKLOAD_COLLAPSED


def test_permissions(tmp_path, named_temporaries):
    for name in "kept.folded", "bundle":
        (tmp_path / name).touch()
        (tmp_path / name).chmod(0o664)
    run(named_temporaries, PCONV, TESTDATA / "demo.data", "-o", "kept.folded", "-o", "new.folded",
        "--pack", "bundle", cwd=tmp_path, umask=0o027)
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {
        "kept.folded": 0o664, "new.folded": 0o640, "bundle": 0o600}


@needs_root
def test_root_leaves_a_file_to_its_owner(tmp_path):
    (tmp_path / "map").touch()
    os.chown(tmp_path / "map", NOBODY, NOBODY)
    psym("-e", TESTDATA / "demo", "--write-perf-map", tmp_path / "map")
    status = (tmp_path / "map").stat()
    assert (status.st_uid, status.st_gid) == (NOBODY, NOBODY) and status.st_size
