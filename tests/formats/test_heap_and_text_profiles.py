"""What gperftools, jemalloc and Go's debug=1 write during the test, against their own tools."""
import json
import os
import re
import shutil
import struct
from collections import Counter

import pytest

from support import pprof, toolchain
from support.commands import convert, functions, pconv, run
from support.pictures import save

LEAKY = "gcc -g -O1 -fno-optimize-sibling-calls leaky.c"


def preloaded(folder, library, program=None, **settings):
    path = run("gcc", f"-print-file-name={library}").stdout.strip()
    run(program or toolchain.build(LEAKY), cwd=folder,
        env={**os.environ, "LD_PRELOAD": path, **settings})


def heap_dumps(folder, allocator, program=None):
    if allocator == "jemalloc":
        preloaded(folder, "libjemalloc.so", program,
                  MALLOC_CONF="prof:true,prof_accum:true,lg_prof_sample:15,prof_prefix:dump")
    else:
        preloaded(folder, "libtcmalloc.so", program, HEAPPROFILE="dump",
                  HEAP_PROFILE_ALLOCATION_INTERVAL="0")
    return sorted(folder.glob("dump*.heap"))[:2]


def totals(path):
    found = Counter()
    for sample in convert(path, "--strict").samples:
        found[sample["event"]] += sample["weight"]
    return dict(found)


def totals_by_pprof(path):
    converted = path.with_name("theirs.pb.gz")
    run("go", "tool", "pprof", "-symbolize=none", "-proto", "-output", converted, path)
    profile = pprof.read(converted)
    return [sum(values) for values in zip(*(sample.value for sample in profile.sample))]


def rows(*arguments):
    return json.loads(pconv(*arguments, "-t", "top-json").stdout)["rows"]


def test_a_cpu_profile(tmp_path):
    preloaded(tmp_path, "libprofiler.so", CPUPROFILE="cpu.prof", CPUPROFILE_FREQUENCY="1000")
    samples = convert(tmp_path / "cpu.prof", "--strict").samples
    assert [sum(sample[key] for sample in samples) for key in ("count", "weight")] == (
        totals_by_pprof(tmp_path / "cpu.prof"))
    assert any(["churn", "main"] == functions(sample)[at:at + 2]
               for sample in samples for at in range(3))


def test_tcmallocs_totals_are_pprofs(tmp_path):
    _, dump = heap_dumps(tmp_path, "tcmalloc")
    ours = totals(dump)
    assert [ours[name] for name in ("alloc_objects", "alloc_space", "inuse_objects",
                                    "inuse_space")] == totals_by_pprof(dump)


@pytest.mark.parametrize("event", ["inuse_space", "inuse_objects", "alloc_space", "alloc_objects"])
def test_jemallocs_totals_are_jeprofs(tmp_path, event):
    _, dump = heap_dumps(tmp_path, "jemalloc")
    text = run(
        "jeprof",
        "--text",
        "--show_bytes",
        f"--{event}",
        toolchain.build(LEAKY),
        dump).stdout
    # jeprof sums fractions, and pconv rounds each stack.
    assert totals(dump)[event] == pytest.approx(int(re.search(r"Total: (\d+)", text)[1]), abs=4)


@pytest.mark.parametrize("allocator", ["tcmalloc", "jemalloc"])
def test_a_comparison_of_two_dumps_finds_the_leak(tmp_path, allocator):
    before, after = heap_dumps(tmp_path, allocator)
    assert rows(after)[0]["name"] == "keep"
    first, *others = rows(after, "--diff", before)
    assert first["name"] == "leak" and first["self_change"] == pytest.approx(20e6, rel=0.25)
    assert all(abs(row["self_change"]) < 1e6 for row in others)


def test_a_rebuilt_program_does_not_name_an_old_dump(tmp_path):
    program = shutil.copy(toolchain.build(LEAKY), tmp_path / "app")
    _, dump = heap_dumps(tmp_path, "jemalloc", program)
    shutil.copyfile(toolchain.build(LEAKY.replace("-O1", "-O0")), program)
    assert rows(dump)[0]["name"].startswith("[app")


def test_an_allocator_that_is_linked_in_is_left_out_too(tmp_path):
    program = toolchain.build(f"{LEAKY} -l:libjemalloc_pic.a -lm -lstdc++ -rdynamic")
    run(program, cwd=tmp_path, env={**os.environ, "MALLOC_CONF": "prof:true,prof_final:true"})
    assert {row["name"] for row in rows(*tmp_path.glob("*.f.heap"))[:2]} == {"keep", "leak"}


@pytest.fixture(scope="module")
def of_go(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    run("go", "run", toolchain.PROGRAMS / "waiters.go", cwd=folder)
    return folder


@pytest.mark.parametrize("name, events, caller", [
    ("heap", "alloc_objects alloc_space inuse_objects inuse_space", "main.grow"),
    ("goroutine", "goroutine", "time.Sleep"), ("block", "contentions delay", "main.contend"),
    ("mutex", "contentions delay", "main.contend.func1")])
def test_gos_text_has_pprofs_totals_and_its_own_names(of_go, tmp_path, name, events, caller):
    path = shutil.copy(of_go / name, tmp_path / name)
    theirs, ours = totals_by_pprof(path), totals(path)
    assert [ours[event] for event in events.split()][-len(theirs):] == theirs
    assert caller in {row["name"] for row in rows(path)}


def test_gos_labels_and_lines(of_go):
    (napping,) = [sample for sample in convert(of_go / "goroutine").samples if "labels" in sample]
    assert napping["labels"] == {"job": "nap"} and "time.Sleep" in functions(napping)
    grow = rows(of_go / "heap", "--by", "line")[0]
    assert (grow["name"], os.path.basename(grow["file"]), grow["line"]) == (
        "main.grow", "waiters.go", 17)


def test_gos_text_as_powershell_saves_it(of_go, tmp_path):
    saved = save(tmp_path, (of_go / "block").read_text().replace("\n", "\r\n").encode("utf-16"))
    assert totals(saved) == totals(of_go / "block")


@pytest.mark.parametrize("text", [
    "heap profile: 2: 3000000 [2: 3000000] @ growth\n1: 1000000 [1: 1000000] @ 0x11 0x21\n"
    "1: 2000000 [1: 2000000] @ 0x31\n",
    "heap profile: 7: 700 [7: 700] @ heap_v2/524288\n7: 700 [7: 700] @ 0x11 0x21\n",
    "--- contentionz 1 ---\ncycles/second = 3000000000\nsampling period = 100\n"
    "ms since reset = 5\n  9000 3 @ 0x11 0x21\n"])
def test_growth_samples_and_contention_are_scaled_as_by_pprof(tmp_path, text):
    path = save(tmp_path, text)
    assert list(totals(path).values()) == totals_by_pprof(path)


@pytest.mark.parametrize("layout", ["<Q", ">Q", "<I", ">I"])
def test_a_cut_cpu_profile_of_any_machine_keeps_its_whole_stacks(tmp_path, layout):
    words = [0, 3, 0, 100, 0, 7, 2, 0x10, 0x20, 9, 3, 0x30]
    done = convert(save(tmp_path, b"".join(struct.pack(layout, word) for word in words)))
    assert [(item["count"], item["weight"], len(item["frames"])) for item in done.samples] == [
        (7, 700000, 2)]
    assert f"offset {9 * struct.calcsize(layout)}" in done.stderr


def test_a_cut_jemalloc_dump_says_so(tmp_path):
    done = convert(save(tmp_path, "heap_v2/1\n t*: 3: 96 [0: 0]\n@ 0x10\n t*: 1: 32 [0: 0]\n"
                                  "@ 0x20\n t*: 2: 6"))
    assert [item["weight"] for item in done.samples] == [1, 32] and "cut short" in done.stderr
