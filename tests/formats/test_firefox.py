"""The Firefox Profiler's formats: ours in Mozilla's loader, and samply's and Firefox's in ours."""
import json
import os
import shutil
from collections import Counter

import pytest

from support import toolchain
from support.browser import ask_firefox_profiler
from support.commands import TESTDATA, convert, functions, pconv, run
from support.pictures import MS, sample, save, write
from support.recording import record

INLINED = {"function": "mix", "file": "/src/a.c", "line": 3, "inlined": True, "module": "/srv/app"}
WORK = {"function": "work", "file": "/src/a.c", "line": 9, "module": "/srv/app"}


def table(answer):
    return {row["name"]: (round(row["selfSamples"], 6), round(row["totalSamples"], 6))
            for row in answer["functions"]}


def test_mozillas_loader_has_our_threads_functions_and_inlined_calls(tmp_path):
    samples = [sample(["main", WORK, INLINED] if n % 4 else ["main", WORK], 2 * MS, pid=7, tid=7,
                      comm="app", time=10 ** 9 + 2 * MS * n) for n in range(100)]
    samples.append(sample("idle", pid=7, tid=8, comm="helper", time=10 ** 9))
    info, functions, tree = ask_firefox_profiler(
        write(tmp_path, samples, "out.firefox.json.gz"), "profile info", "thread functions",
        "thread samples-top-down")
    assert [(thread["name"], thread["tid"], thread["cpuMs"]) for process in info["processes"]
            for thread in process["threads"]] == [("app", 7, 198), ("helper", 8, 0)]
    assert table(functions) == {"mix": (150, 150), "work": (50, 200), "main": (0, 200)}
    assert '"inlineStatus": "inlined"' in json.dumps(tree)


def test_mozillas_loader_shows_that_waits_use_no_cpu(tmp_path):
    steps = [("work", 1, "running", 1), ("poll", 40, "blocked", 41), ("work", 3, "running", 44)]
    samples = [sample(name, weight * MS, event="wall", labels={"state": state}, time=time * MS)
               for name, weight, state, time in steps]
    info, functions = ask_firefox_profiler(write(tmp_path, samples, "out.firefox.json", "--wall"),
                                           "profile info", "thread functions")
    assert table(functions) == {"poll": (40, 40), "work": (4, 4)}
    assert info["processes"][0]["threads"][0]["cpuMs"] == 3


@pytest.mark.parametrize("options", [[], ["--unit", "bytes"], ["--focus", "nothing"]], ids=str)
def test_mozillas_loader_opens_stacks_without_times(tmp_path, options):
    (functions,) = ask_firefox_profiler(
        write(tmp_path, "main;a 30\nmain 12\n", "out.firefox.json", *options), "thread functions")
    assert table(functions) == ({} if "nothing" in options else {"a": (30, 30), "main": (12, 42)})


def test_a_recording_comes_back_with_its_times_lines_and_kinds(tmp_path):
    def essence(samples):
        return sorted((item["time"] - samples[0]["time"], item["tid"], item["weight"],
                       [[frame.get(key) for key in ("function", "line", "kind", "inlined",
                                                    "build_id")] for frame in item["frames"]])
                      for item in samples)
    demo = [TESTDATA / "demo.data", "--debug-dir", TESTDATA]
    pconv(*demo, "-o", tmp_path / "out.firefox.json")
    assert essence(
        convert(
            tmp_path /
            "out.firefox.json").samples) == essence(
        convert(
            *
            demo).samples)


@pytest.mark.parametrize("output, is_large", [("json", True), ("speedscope.json", True),
                                              ("firefox.json", False)])
def test_a_timeline_too_large_for_its_viewers_says_so(tmp_path, output, is_large):
    # A trace repeats the names, and speedscope only their numbers.
    length, repeats = (1000, 14) if output == "json" else (1, 2900)
    document = processed([f"{'f' * length}{n}" for n in range(10000)],
                         [None, *range(4999), None, *range(5000, 9999)], [4999, 9999] * repeats)
    source = save(tmp_path, json.dumps(document))
    message = pconv(source, "-o", tmp_path / f"out.{output}.zst").stderr
    assert ("--time" in message and "firefox" in message) == is_large


def processed(names, prefixes, stacks, addresses=None, library=None):
    """Version 49, as samply 0.13 writes it. Stack n has frame n, which has function n."""
    rows = list(range(len(names)))
    return {"meta": {"interval": 2, "preprocessedProfileVersion": 49}, "libs": [library or {}],
            "threads": [{"name": "app", "pid": "7.1", "tid": "7", "stringArray": names,
                         "samples": {"stack": stacks, "time": list(range(len(stacks)))},
                         "stackTable": {"prefix": prefixes, "frame": rows},
                         "frameTable": {"func": rows, "address": addresses or [-1] * len(rows)},
                         "funcTable": {"name": rows,
                                       "resource": [0 if library else -1 for _ in rows]},
                         "resourceTable": {"lib": [0]}}]}


def unnamed_in(program, build_id=None):
    """One stack, with the addresses of two functions as they count from the program's start."""
    base = int(run("readelf", "-lW", program).stdout.split("LOAD")[1].split()[1], 16)
    addresses = [toolchain.starts(program)[name] + 4 - base for name in ("main", "probed")]
    library = {"name": "app", "path": str(program),
               "codeId": build_id or toolchain.build_id(program)}
    return json.dumps(processed(list(map(hex, addresses)), [None, 0], [1], addresses, library))


@pytest.mark.parametrize("flags", ["", "-no-pie", "-fuse-ld=lld", "-fuse-ld=lld -no-pie"])
def test_addresses_are_named_from_their_library(tmp_path, flags):
    program = toolchain.build(f"gcc -g calls.c {flags}")
    (only,) = convert(save(tmp_path, unnamed_in(program))).samples
    assert (functions(only), only["weight"], only["pid"]) == (["probed", "main"], 2 * MS, 7)
    assert functions(
        convert(
            save(
                tmp_path,
                unnamed_in(
                    program,
                    "ab" * 20))).samples[0]) == [None] * 2


@pytest.mark.parametrize("stored", ["out.pprof", "out.jsonl"])
def test_addresses_can_be_named_later_from_a_debug_file(tmp_path, stored):
    program = shutil.copy(toolchain.build("gcc -g calls.c -fuse-ld=lld"), tmp_path / "app")
    source = save(tmp_path, unnamed_in(program))
    (tmp_path / "debug").mkdir()
    run("objcopy", "--only-keep-debug", program,
        tmp_path / f"debug/{toolchain.build_id(program)}.debug")
    program.unlink()
    pconv(source, "--no-cache", "-o", tmp_path / stored)
    assert functions(convert(tmp_path / stored, "--debug-dir", tmp_path / "debug").samples[0]) == [
        "probed", "main"]


def test_what_samply_makes_of_a_recording_has_the_same_leaves(tmp_path):
    samply = toolchain.runtime("samply", "samply")
    recording = record(tmp_path / "perf.data", [toolchain.build(
        "gcc -g -O1 -fuse-ld=lld -static -pthread one_hot_function.c")])
    run(samply, "import", "--save-only", "-o", tmp_path / "theirs.json.gz", recording)

    def leaves(path):
        return Counter((item["frames"][0].get("function"), item["frames"][0].get("line"),
                        item["tid"], item["weight"]) for item in convert(path).samples)
    assert leaves(tmp_path / "theirs.json.gz") == leaves(recording) != {}


def test_version_75_has_flags_in_place_of_nulls(tmp_path):
    shared = {"stringArray": ["main", "inner", "a.c"], "sources": {"filename": [2]},
              "stackTable": {"prefixOffset": [0, 1], "frame": [0, 1]},
              "frameTable": {"func": [0, 1], "flags": [0, 17], "line": [5, 6], "lib": [0, 0],
                             "address": [0, 0]},
              "funcTable": {"name": [0, 1], "flags": [0, 8], "source": [0, 0], "resource": [0, 0]},
              "resourceTable": {}}
    document = {"meta": {"interval": 1, "preprocessedProfileVersion": 75, "startTime": 1000},
                "libs": [{"name": "not.so", "path": "/not.so"}], "shared": shared,
                "threads": [{"samples": {"stack": [1, 1], "timeDeltas": [3, 0.5], "weight": [1, 4],
                                         "weightType": "samples"}}]}
    first, second = convert(save(tmp_path, json.dumps(document)), "--strict").samples
    assert (first["time"], second["time"], second["count"], second["weight"]) == (
        1003 * MS, 1003.5 * MS, 4, 4 * MS)
    assert [[frame.get(key) for key in ("function", "file", "line", "inlined", "module")]
            for frame in first["frames"]] == [["inner", "a.c", 6, True, None],
                                              ["main", None, None, None, None]]
    document["meta"]["preprocessedProfileVersion"] = 76
    assert "version 76" in convert(save(tmp_path, json.dumps(document))).stderr


def test_a_profile_that_firefox_writes_of_itself(tmp_path):
    firefox = shutil.which("firefox-esr") or pytest.skip("there is no firefox-esr")
    page = save(tmp_path, "<script>function spin() { for (const end = Date.now() + 300; "
                          "Date.now() < end;); }\nspin();</script>", "page.html")
    (tmp_path / "home").mkdir()
    settings = {"HOME": str(tmp_path / "home"), "MOZ_PROFILER_STARTUP": "1",
                "MOZ_PROFILER_SHUTDOWN": str(tmp_path / "gecko.json")}
    run(firefox, "--headless", "--profile", tmp_path / "home", "--screenshot",
        tmp_path / "page.png", page.as_uri(), env={**os.environ, **settings})

    def count(process):
        return sum(len(thread["samples"]["data"]) for thread in process["threads"]) + sum(
            map(count, process["processes"]))
    expected = count(json.loads((tmp_path / "gecko.json").read_text()))
    for event, options in ("time", []), ("cpu", ["--event", "cpu"]):
        top = json.loads(pconv(tmp_path / "gecko.json", "--strict", "-t", "top-json",
                               *options).stdout)
        rows = {row["name"]: row for row in top["rows"]}
        assert (top["event"], top["total_samples"]) == (event, expected)
        assert rows["spin"]["file"].endswith("page.html") and rows["spin"]["total"] > 0
        assert rows["__libc_start_main"]["module"] == "libc.so.6"


def test_stacks_that_loop_or_lead_nowhere_are_skipped_and_counted(tmp_path):
    document = processed(["main", "loop", "lost"], [None, 1, 99], [0, 1, 2, 7, None])
    done = convert(save(tmp_path, json.dumps(document)))
    assert [functions(item) for item in done.samples] == [["main"], []]
    assert "skipped 3 samples" in done.stderr


def test_a_cut_file_keeps_its_whole_threads(tmp_path):
    document = processed(["main"], [None], [0, 0])
    document["threads"] *= 2
    done = convert(save(tmp_path, json.dumps(document)[:-40]))
    assert len(done.samples) == 2 and "skipped 2 samples" in done.stderr
