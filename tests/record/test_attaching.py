"""prec -p on families of processes, on real servers, and in containers."""
import contextlib
import glob
import http.client
import json
import os
import pathlib
import shutil
import socket
import subprocess
import sys
import tempfile
import time

import pytest

from support import recording, releases, toolchain
from support.commands import convert, functions, run
from support.events import hottest, kept_up, prec, running, share_whole, start_prec

NOBODY = {"user": 65534, "group": 65534} if os.getuid() == 0 else {}


@pytest.fixture(autouse=True)
def allowed(tmp_path, monkeypatch):
    recording.require(kernel=False)
    monkeypatch.chdir(tmp_path)


def family(count):
    return running(toolchain.build("gcc -O0 -g family.c"), count, stdin=subprocess.PIPE)


def let_work(*servers):
    for server in servers:
        server.communicate()


def finish(started):
    output, said = started.communicate(timeout=60)
    assert started.returncode == 0, said
    return output, said


def pids_in(name):
    return {sample["pid"] for sample in convert("perf.data").samples if name in functions(sample)}


@pytest.mark.parametrize("attempt", range(3))
def test_workers_that_fork_meanwhile_are_counted_once(attempt):
    with family(100) as server:
        time.sleep(0.02 * attempt)
        counting = start_prec("--count", "--json", "-e", "page-faults:u", "-p", server.pid)
        let_work(server)
    assert 100 * 1000 <= json.loads(finish(counting)[0])["value"] < 100 * 1000 + 100 * 60


def test_workers_that_fork_meanwhile_are_sampled_and_named():
    with family(60) as server:
        time.sleep(0.05)
        sampling = start_prec("-p", server.pid)
        let_work(server)
    finish(sampling)
    assert len(pids_in("serve")) == 60


@pytest.mark.parametrize("spelling", ["-p {0},{1}", "-p {0} -p {1}", "-p {0},{1},{0}"])
def test_every_named_process_is_watched_once(spelling):
    with family(2) as first, family(3) as second:
        counting = start_prec("--count", "--json", "-e", "page-faults:u",
                              *spelling.format(first.pid, second.pid).split())
        let_work(first, second)
    assert 5000 <= json.loads(finish(counting)[0])["value"] < 5900


def test_without_children_the_silence_is_explained():
    with family(200) as server:
        time.sleep(0.05)
        sampling = start_prec("--no-children", "-e", "page-faults:u", "-c", 900, "-p", server.pid,
                              "--duration", 0.1)
        said = finish(sampling)[1]
        sampling = start_prec("--no-children", "-p", server.pid)
        let_work(server)
    finish(sampling)
    assert "there are no samples" in said and "child processes" in said and not pids_in("serve")


def test_a_duration_or_a_command_ends_the_watching_and_not_the_process():
    with running("sleep", 100) as idle:
        assert "no thread ran" in prec("-p", idle.pid, "--duration", 0.2).stderr
        prec("-p", idle.pid, "--", "sh", "-c", "exit 7", status=7)
        assert "task-clock" in prec("--count", "-p", idle.pid, "--duration", 0.2).stdout
        assert idle.poll() is None
    prec("--duration", 0.2, "sleep", 1000)


@pytest.mark.parametrize("arguments", ["-p 1,", "-p a", "--duration 0 true", "--duration 1s true",
                                       "--no-children true", "--call-graph lbr true"])
def test_wrong_usage(arguments):
    assert "prec: " in prec(*arguments.split(), status=125).stderr and not os.listdir()


@contextlib.contextmanager
def folder_for_anyone():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        yield pathlib.Path(folder)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_postgresql_under_pgbench():
    tools = max(glob.glob("/usr/lib/postgresql/*/bin"), default=None) or pytest.skip("no postgres")
    port = free_port()
    where = ["-h", "127.0.0.1", "-p", str(port), "-U", "tester"]
    pathlib.Path("query").write_text("select md5(repeat(repeat('x', 3000), 1000));\n")
    with folder_for_anyone() as folder:
        run(f"{tools}/initdb", "-N", "-U", "tester", "-A", "trust", folder / "data", cwd=folder,
            **NOBODY)
        with running(f"{tools}/postgres", "-D", folder / "data", "-h", "127.0.0.1", "-p", port,
                     "-k", folder, cwd=folder, stderr=subprocess.DEVNULL, **NOBODY) as server:
            try:
                wait_until(lambda: not subprocess.run(
                    [f"{tools}/pg_isready", "-q", *where]).returncode)
                with running(f"{tools}/pgbench", *where, "-n", "-c", 2, "-T", 100, "-f", "query",
                             "postgres"):
                    time.sleep(0.5)
                    said = prec("-p", server.pid, "--duration", 1.5).stderr
            finally:
                server.send_signal(2)  # Its children have process groups of their own.
                server.wait()
    samples = convert("perf.data").samples
    assert len(samples) > 200 and share_whole(samples) >= 0.99 and kept_up(said)
    assert sum("md5_text" in functions(sample) for sample in samples) > len(samples) / 3
    assert sum("PostgresMain" in functions(sample) for sample in samples) > 0.95 * len(samples)


LOAD = """import http.client, sys
server = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
while True:
    server.request("GET", "/page.html", headers={"Accept-Encoding": "gzip"})
    server.getresponse().read()
"""


def answers(port):
    with contextlib.suppress(OSError), contextlib.closing(
            http.client.HTTPConnection("127.0.0.1", port)) as server:
        server.request("HEAD", "/page.html")
        return server.getresponse().status == 200


def test_nginx_under_load():
    nginx = shutil.which("nginx", path="/usr/sbin:/usr/local/sbin") or pytest.skip("no nginx")
    port = free_port()
    with folder_for_anyone() as folder:
        (folder / "page.html").write_text(" ".join(str(n * n) for n in range(50000)))
        paths = "".join(f"{kind}_temp_path {folder}/{kind}; "
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (folder / "conf").write_text(
            f"daemon off; worker_processes 2; pid {folder}/pid; error_log stderr; events {{}} "
            f"http {{ {paths} access_log off; gzip on; "
            f"server {{ listen 127.0.0.1:{port}; root {folder}; }} }}")
        with running(nginx, "-c", folder / "conf") as master:
            wait_until(lambda: answers(port))
            with running(sys.executable, "-c", LOAD, port):
                prec("-p", master.pid, "--", "sleep", 1.5)
    samples = convert("perf.data").samples
    assert len(samples) > 200 and share_whole(samples) >= 0.99
    assert sum("deflate" in functions(sample) for sample in samples) > len(samples) / 2
    assert master.pid not in {s["pid"] for s in samples if "deflate" in functions(s)}


def require_namespaces():
    if subprocess.run(["unshare", "-mpf", "--root=/", "true"], capture_output=True).returncode:
        pytest.skip("the kernel does not let this user make a container")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("way", ["attach", "start"])
def test_a_container_is_named_after_it_has_been_redeployed(way, build_id):
    require_namespaces()
    os.makedirs("root/bin")
    shutil.copy(toolchain.build(f"gcc -O0 -g -static -Wl,--build-id={build_id} family.c"),
                "root/bin/true")
    container = ["unshare", "-mpf", "--root=root", "/bin/true", 10]
    if way == "start":
        prec(*container)
    else:
        with running(*container, stdin=subprocess.PIPE) as server:
            time.sleep(0.3)
            sampling = start_prec("-p", server.pid)
            let_work(server)
        finish(sampling)
    shutil.copy(toolchain.build("gcc -O1 -g -static mixed_frames.c"), "root/bin/true")
    os.rename("perf.data", "moved.data")
    samples = convert("moved.data", "--strict").samples
    assert hottest(samples) == "serve" and share_whole(samples) > 0.9


def test_a_containers_debug_file_comes_along():
    require_namespaces()
    program = toolchain.build("gcc -O0 -g -static family.c")
    id = toolchain.build_id(program)
    os.makedirs(f"root/usr/lib/debug/.build-id/{id[:2]}")
    run("objcopy", "--only-keep-debug", program,
        f"root/usr/lib/debug/.build-id/{id[:2]}/{id[2:]}.debug")
    run("strip", "-o", "root/app", program)
    prec("unshare", "-mpf", "--root=root", "/app", 60)
    shutil.rmtree("root")
    assert hottest(convert("perf.data").samples) == "serve"


def test_a_binary_that_its_command_deletes_is_named():
    shutil.copy(toolchain.build("gcc -O0 -g family.c"), "app")
    prec("sh", "-c", "./app 60; rm app")
    assert hottest(convert("perf.data").samples) == "serve"
    content = bytearray(pathlib.Path("perf.data").read_bytes())
    content[content.index(b"PRECENC1") + 8 + 7] = 0x7f
    pathlib.Path("perf.data").write_bytes(content)
    damaged = convert("perf.data")
    assert "that it encloses is damaged" in damaged.stderr and hottest(damaged.samples) is None


# prec is paused while two releases run from one path, as a busy machine may hold it up. The second
# is deleted once prec has caught up, which the growth of its file shows.
TWO_RELEASES = """until [ -e perf.data ]; do :; done; kill -STOP $PPID
    cp "$0" app; taskset -c $2 ./app & echo $!; wait
    $4 app; cp "$1" app; taskset -c $3 ./app & echo $!; wait
    kill -CONT $PPID; sleep 0.3; size=$(stat -c %s perf.data)
    until [ $(stat -c %s perf.data) -gt $size ]; do :; done; rm app"""


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("between", ["rm", "touch"], ids=["replaced", "overwritten"])
def test_a_late_prec_does_not_enclose_a_successor_for_its_predecessor(between, order):
    """Each CPU has a buffer, so the order decides which mapping prec reads first."""
    cpus = sorted(os.sched_getaffinity(0))[::order]
    builds = [made("-Wl,--build-id=none") for made in (releases.that_ran, releases.renamed)]
    pids = prec("sh", "-c", TWO_RELEASES, *builds, cpus[0], cpus[-1], between).stdout.split()
    samples = convert("perf.data").samples
    first, second = (hottest([s for s in samples if s["pid"] == int(pid)]) for pid in pids)
    assert first is None
    # An overwritten file keeps its inode, so nothing tells the two runs apart.
    assert second == ("new_inner" if between == "rm" else None)
