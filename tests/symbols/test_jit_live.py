"""What real runtimes write."""
import collections
import os
import platform
import shutil

import pytest

from support import toolchain
from support.commands import TESTDATA, convert, functions, psym_json, run
from support.recording import record
from support.toolchain import PROGRAMS


def require(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def convert_and_clean(recording, *options):
    """Runtimes write their maps to /tmp, whatever TMPDIR says."""
    done = convert(recording, *options)
    for pid in {sample["pid"] for sample in done.samples}:
        if os.path.exists(f"/tmp/perf-{pid}.map"):
            os.remove(f"/tmp/perf-{pid}.map")
    return done


def test_a_jit_that_reuses_and_moves_code(tmp_path):
    if platform.machine() != "x86_64":
        pytest.skip("the JIT writes x86-64 code")
    program = toolchain.build("gcc -O0 -g tiny_jit.c")
    done = convert(record(tmp_path / "perf.data", [program], "-k", "mono", cwd=tmp_path))
    seen = collections.Counter(
        (leaf["function"], leaf["file"], leaf["line"], caller["function"])
        for leaf, caller, *_ in (s["frames"] for s in done.samples if len(s["frames"]) > 2)
        if leaf["kind"] == "jit" and caller["function"] != "main")
    assert set(seen) == {("first", "tiny.src", 10, "call_first"),
                         ("second", "tiny.src", 20, "call_second"),
                         ("second", "tiny.src", 20, "call_moved_second"),
                         ("third", "tiny.src", 30, "call_third")}


@pytest.mark.parametrize("flag, source", [("--perf-prof", "jitdump"),
                                          ("--perf-basic-prof", "perf-map")])
def test_node(tmp_path, flag, source):
    require("node")
    script = PROGRAMS / "spin.js"
    command = ["node", flag, "--interpreted-frames-native-stack", "--no-turbo-inlining",
               "--always-sparkplug", script]
    done = convert_and_clean(record(tmp_path / "perf.data", command, "-k", "mono", cwd=tmp_path))
    hot = [sample for sample in done.samples if functions(sample)[:2] == ["spin", "drive"]]
    assert len(hot) > len(done.samples) / 3
    assert {sample["frames"][0]["file"] for sample in hot} == {str(script)}
    assert source in {module["source"] for module in done.report["modules"]}
    lines = collections.Counter(sample["frames"][0]["line"] for sample in hot)
    if source == "perf-map":
        assert set(lines) == {1}
    else:
        assert lines[3] + lines[4] > 0.9 * len(hot)
        # drive stays baseline code, whose line table is of no use.
        assert {sample["frames"][1]["line"] for sample in hot} == {8}
        (dump,) = tmp_path.glob("jit-*.dump")
        assert ("spin", str(script), 1) in {(s["function"], s.get("file"), s.get("line"))
                                            for s in psym_json("--jitdump", dump)}


def test_node_without_its_flag_gets_a_hint(tmp_path):
    require("node")
    done = convert(record(tmp_path / "perf.data", ["node", PROGRAMS / "spin.js"]))
    assert "--perf-basic-prof" in done.stderr


def test_hotspot(tmp_path):
    require("javac")
    run("javac", "-d", tmp_path, PROGRAMS / "Spin.java")
    command = ["java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
               "-XX:+DumpPerfMapAtExit", "-XX:-MethodFlushing", "-XX:-Inline", "-XX:-UsePerfData",
               "-cp", tmp_path, "Spin"]
    done = convert_and_clean(record(tmp_path / "perf.data", command))
    leaves = collections.Counter(functions(sample)[0] for sample in done.samples)
    assert leaves.most_common(1)[0][0] == "long Spin.spin(int)"


def python_frames(sample):
    return [f for f in sample["frames"] if f["kind"] == "jit" and "function" in f]


def test_cpython():
    expected = (TESTDATA / "python/perf.frames").read_text().splitlines()
    done = convert(TESTDATA / "python/perf.data", "--no-demangle")
    assert len(expected) > 5
    assert [f"{s['time']} {f['function']}" for s in done.samples
            for f in python_frames(s)] == expected

    done = convert(TESTDATA / "python/perf.data")
    assert ("fib", "/srv/demo/fib.py") in {(f["function"], f["file"]) for sample in done.samples
                                           for f in python_frames(sample)}
    assert "without frame pointers" in done.stderr and "-X perf_jit" in done.stderr


def test_what_perf_inject_made(tmp_path):
    if platform.machine() != "x86_64":
        pytest.skip("the JIT writes x86-64 code")
    program = toolchain.build("gcc -O0 -g tiny_jit.c")
    path = record(tmp_path / "perf.data", [program], "-k", "mono", cwd=tmp_path)
    run("perf", "inject", "--jit", "-i", path, "-o", tmp_path / "injected.data")
    leaves = [sample["frames"][0] for sample in convert(tmp_path / "injected.data").samples]
    assert {leaf.get("function") for leaf in leaves if "jitted-" in leaf.get("module", "")} == {
        "first", "second", "third"}


def test_the_lines_of_llvms_jit(tmp_path):
    require("lli")
    (tmp_path / "a.c").write_text("""int main(void) {
        volatile unsigned long n = 0;
        while (n < 100000000) n += n % 3 + 1;
        n = n * 3 + n / 5 + n * 7 + n / 9;
        n = n * 3 + n / 5 + n * 7 + n / 9;
        return 0;
    }""")
    run("clang", "-g", "-O1", "-S", "-emit-llvm", "a.c", cwd=tmp_path)
    path = record(tmp_path / "perf.data", ["lli", "--jit-kind=mcjit", "a.ll"], "-k", "mono",
                  cwd=tmp_path, env={**os.environ, "JITDUMPDIR": str(tmp_path)})
    if not list(tmp_path.rglob("jit-*.dump")):
        pytest.skip("this LLVM is built without perf's listener")
    leaves = [sample["frames"][0] for sample in convert(path).samples]
    lines = collections.Counter(leaf["line"] for leaf in leaves if leaf["kind"] == "jit")
    assert lines[3] > 0.9 * lines.total() > 20
