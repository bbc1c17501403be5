"""--split-by: an output for each pid, comm or event."""
import gzip
import json
import resource

import pytest

from support import pprof, scenes
from support.commands import pconv
from support.scenes import CPU_CLOCK, FAULTS, kernel_stack


def recording(folder, name="perf.data", copy=100):
    """Process 7 has the threads "app" and "worker"; process 9 is "app" too."""
    data = scenes.app(CPU_CLOCK, FAULTS)
    data.fork(7, 7, tid=8)
    data.comm(7, "worker", tid=8)
    data.fork(7, 9)
    data.sample(7, kernel=kernel_stack("copy"), period=copy)
    data.sample(9, kernel=kernel_stack("sys_read"), period=20)
    data.sample(7, kernel=kernel_stack("sys_write"), period=3, tid=8)
    data.sample(9, kernel=kernel_stack("entry"), period=1, event=1)
    return scenes.save(data, folder, name)


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("key, expected", [
    ("pid", {"7": "app;copy 100\nworker;sys_write 3\n", "9": "app;sys_read 20\n"}),
    ("comm", {"app": "app;copy 100\napp;sys_read 20\n", "worker": "worker;sys_write 3\n"}),
    ("event", {"cpu-clock": "app;copy 100\napp;sys_read 20\nworker;sys_write 3\n",
               "page-faults": "app;entry 1\n"})])
def test_each_part_has_its_samples(tmp_path, out, key, expected):
    done = pconv(*recording(tmp_path), "--split-by", key, "--group-by", "comm",
                 "-o", out / "p.folded")
    assert contents(out) == {f"p.{value}.folded": text for value, text in expected.items()}
    assert ("showing only" in done.stderr) == (key != "event")


def test_a_part_holds_nothing_of_the_others(tmp_path, out):
    pconv(*recording(tmp_path), "--split-by", "pid", "-o", out / "{}.pprof", "-o", out / "{}.jsonl")
    profile = pprof.read(out / "9.pprof")
    assert sorted(function.name for function in profile.function) == ["entry", "sys_read"]
    timeline = [json.loads(line) for line in (out / "7.jsonl").read_text().splitlines()]
    assert [(sample["tid"], sample["weight"]) for sample in timeline] == [(7, 100), (8, 3)]


@pytest.mark.parametrize("given, written", [
    ("perf.data.folded", "perf.data.7.folded"), ("a.folded.gz", "a.7.folded.gz"),
    ("a.speedscope.json", "a.7.speedscope.json"), ("pid-{}.svg", "pid-7.svg")])
def test_the_value_goes_before_the_ending(tmp_path, out, given, written):
    pconv(*recording(tmp_path), "--split-by", "pid", "-o", out / given)
    assert {path.name for path in out.iterdir()} == {written, written.replace("7", "9")}
    if written.endswith(".gz"):
        assert b"copy 100" in gzip.decompress((out / written).read_bytes())


def test_awkward_names_stay_in_the_folder_and_apart(tmp_path, out):
    data = scenes.app()
    for pid, comm in enumerate(["../up", "a/b", "a b", "-"], 10):
        data.comm(pid, comm)
        data.sample(pid, kernel=kernel_stack("copy"), period=pid)
    done = pconv(*scenes.save(data, tmp_path), "--split-by", "comm", "--group-by", "none",
                 "-t", "collapsed", "-o", "{}", cwd=out)
    assert contents(out) == {"___up": "copy 10\n", "a_b": "copy 11\n", "a_b~2": "copy 12\n",
                             "_": "copy 13\n"}
    assert not done.stdout


def test_more_parts_than_descriptors(tmp_path, out):
    data = scenes.app()
    for pid in range(100, 1300):
        data.sample(pid, kernel=kernel_stack("copy"), period=pid)
    pconv(*scenes.save(data, tmp_path), "--split-by", "pid", "--group-by", "none",
          "-o", out / "{}.folded",
          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert contents(out) == {f"{pid}.folded": f"copy {pid}\n" for pid in range(100, 1300)}


def test_a_comparison_is_split_too(tmp_path, out):
    base = recording(tmp_path, "base.data", copy=40)[0]
    pconv(*recording(tmp_path), "--diff", base, "--split-by", "comm", "-t", "top-json",
          "-o", out / "{}")
    rows = {name: {row["name"]: (row["self_base"], row["self"]) for row in json.loads(text)["rows"]}
            for name, text in contents(out).items()}
    assert rows == {"app": {"copy": (40, 100), "sys_read": (20, 20)},
                    "worker": {"sys_write": (3, 3)}}


@pytest.mark.parametrize("output", ["-", "/dev/stdout", "/dev/null"])
def test_a_stream_cannot_be_split(tmp_path, output):
    done = pconv(*recording(tmp_path), "--split-by", "pid", "-t", "collapsed", "-o", output,
                 status=2)
    assert "--split-by" in done.stderr


def test_a_failure_leaves_no_part(tmp_path, out):
    (out / "p.9.folded").mkdir()
    pconv(*recording(tmp_path), "--split-by", "pid", "-o", out / "p.folded", status=1)
    assert [path.name for path in out.iterdir()] == ["p.9.folded"]


def test_many_names_that_come_out_as_one_word(tmp_path, out):
    """Each part has its own samples and strings, and its process keeps the main thread's name."""
    names = ["main"] + [chr(0x4e00 + n) for n in range(1500)]
    (tmp_path / "in").write_text("".join(
        json.dumps({"event": "e", "count": 1, "weight": n + 1, "pid": 1, "tid": n + 1, "comm": name,
                    "frames": [{"function": f"f{n}"}]}) + "\n" for n, name in enumerate(names)))
    pconv(tmp_path / "in", "--split-by", "comm", "--group-by", "process", "-o", out / "{}.folded",
          "-o", out / "{}.pprof")
    for n, word in enumerate(["main", "___"] + [f"___~{n}" for n in range(2, 1501)]):
        root, rest = (out / f"{word}.folded").read_text().split(";")
        assert root.startswith("main") and rest == f"f{n} {n + 1}\n"
    shared = gzip.decompress((out / "___~7.pprof").read_bytes())
    assert names[7].encode() in shared and names[8].encode() not in shared
