"""Recordings of real runtimes, against perf's reading and the programs in testdata/runtimes."""
import collections
import os
import shutil

import pytest

from support.commands import TESTDATA, convert, pconv

RUNTIMES = TESTDATA / "runtimes"
NAMES = ["node-map", "node-dump", "dotnet", "erlang", "yjit", "zjit", "julia", "php", "jvmti"]

JS, RUBY, JULIA = (f"/srv/demo/work.{ending}" for ending in ("js", "rb", "jl"))
DOTNET_SPIN, JAVA_SPIN = "int64 [work] Work::Spin(int32)", "long Work.spin(int)"


def place(frame):
    return frame.get("function"), frame.get("file"), frame.get("line")


def perfs_leaves(name):
    lines = (RUNTIMES / name / "perf.leaves").read_text().splitlines()
    return {int(time): leaf for time, leaf in (line.split(" ", 1) for line in lines)}


def stacks_in_spin(name, folder=None):
    """The stacks whose leaf perf calls spin, in whatever spelling."""
    times = {time for time, leaf in perfs_leaves(name).items() if "spin" in leaf.lower()}
    samples = convert((folder or RUNTIMES / name) / "perf.data").samples
    stacks = [sample["frames"] for sample in samples if sample["time"] in times]
    assert len(stacks) == len(times) > 5
    return stacks


@pytest.mark.parametrize("name", NAMES)
def test_names_as_written_are_perfs(name):
    expected = perfs_leaves(name)
    samples = convert(RUNTIMES / name / "perf.data", "--no-demangle", "--strict").samples
    assert {sample["time"]: sample["frames"][0].get("function") for sample in samples
            if sample["time"] in expected} == expected


@pytest.mark.parametrize("name, spin", [
    ("node-map", ("spin", JS, 1)),
    ("node-dump", ("spin", JS, 3)),
    ("dotnet", (DOTNET_SPIN, None, None)),
    ("erlang", ("work:spin/2", "work.erl", 3)),
    ("yjit", ("spin", RUBY, 1)),
    ("zjit", ("spin", RUBY, 2)),
    ("php", ("spin", None, 3)),
    ("jvmti", (JAVA_SPIN, "Work.java", 4)),
])
def test_the_hot_function_has_one_name_and_file_in_all_tiers(name, spin):
    places = collections.Counter(place(stack[0]) for stack in stacks_in_spin(name))
    assert {found[:2] for found in places} == {spin[:2]}
    assert places[spin] > 0.9 * places.total()


@pytest.mark.parametrize("name, drive", [
    ("node-dump", ("drive", JS, 7)),
    ("dotnet", ("int64 [work] Work::Drive(int32)", None, None)),
    ("erlang", ("work:drive/2", "work.erl", 8)),
    ("zjit", ("block in drive", RUBY, 9)),
    ("julia", ("drive", JULIA, 9)),
    ("jvmti", ("long Work.drive(java.lang.String[], int)", "Work.java", 11)),
])
def test_its_caller(name, drive):
    assert {place(frame) for stack in stacks_in_spin(name) for frame in stack
            if frame.get("function") == drive[0]} == {drive}


def test_julias_lines_are_those_of_what_it_inlined():
    leaves = {place(stack[0]) for stack in stacks_in_spin("julia")}
    assert {(function, line if file == JULIA else file) for function, file, line in leaves} <= {
        ("spin", 3), ("spin", "./int.jl"), ("spin", "./range.jl")}
    table = pconv(RUNTIMES / "julia/perf.data", "-t", "collapsed").stdout
    assert len({line.rsplit(" ", 1)[0].split(";")[-1] for line in table.splitlines()
                if "spin" in line}) == 1


@pytest.mark.parametrize("name, spin", [("dotnet", DOTNET_SPIN), ("erlang", "work:spin/2"),
                                        ("php", "spin"), ("jvmti", JAVA_SPIN)])
def test_the_perf_map_alone_gives_the_name_that_the_jitdump_does(tmp_path, name, spin):
    shutil.copytree(RUNTIMES / name, tmp_path / name, ignore=shutil.ignore_patterns("*.dump"))
    assert {stack[0]["function"] for stack in stacks_in_spin(name, tmp_path / name)} == {spin}


@pytest.mark.parametrize("name", NAMES)
def test_files_that_lost_their_times_still_serve(tmp_path, name):
    for path in shutil.copytree(RUNTIMES / name, tmp_path / name).iterdir():
        os.utime(path, (1, 1))
    assert all("function" in stack[0] for stack in stacks_in_spin(name, tmp_path / name))


@pytest.mark.parametrize("name, advice", [
    ("node-map", "--perf-basic-prof"), ("dotnet", "DOTNET_PerfMapStubGranularity=2"),
    ("erlang", "+JPperf true"), ("yjit", "--yjit-perf"), ("julia", "ENABLE_JITPROFILING=1"),
    ("php", "opcache.jit_debug"), ("jvmti", "-XX:-MethodFlushing")])
def test_without_its_files_each_runtime_gets_its_advice(tmp_path, name, advice):
    assert advice in convert(shutil.copy(RUNTIMES / name / "perf.data", tmp_path)).stderr


def test_a_jitdump_that_dotnet_gave_up_on(tmp_path):
    (dump,) = shutil.copytree(RUNTIMES / "dotnet", tmp_path / "cut").glob("*.dump")
    dump.write_bytes(dump.read_bytes()[:60])
    assert "DOTNET_PerfMapStubGranularity=2" in convert(tmp_path / "cut/perf.data").stderr
    assert {stack[0]["function"] for stack in stacks_in_spin("dotnet", tmp_path / "cut")} == {
        DOTNET_SPIN}
