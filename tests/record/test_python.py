"""Python's frames and lines, woven into the native stack of the same instant."""
import functools
import json
import os
import pathlib
import re
import shutil
import subprocess

import pytest

from support import recording, toolchain
from support.commands import ROOT, convert, functions, pconv, run
from support.events import prec, running, warnings_in

SNAKES = toolchain.PROGRAMS / "snakes.py"
DEBIAN = "/usr/bin/python3"
VERSIONS = ["debian", "3.9", "3.10", "3.12", "3.13", "3.14"]
WITHOUT_BPF = ["setpriv", "--bounding-set=-bpf,-sys_admin"] if os.getuid() == 0 else []


@pytest.fixture(autouse=True)
def allowed(tmp_path, monkeypatch):
    recording.require(kernel=False)
    monkeypatch.chdir(tmp_path)


def python_of(version):
    """PCONV_PYTHON puts another build in the place of Debian's."""
    if version == "debian":
        return os.environ.get("PCONV_PYTHON", DEBIAN)
    found = ROOT / f"build/runtimes/python{version}/bin/python"
    return found if found.exists() else pytest.skip(f"there is no Python {version}")


@functools.cache
def obstacle():
    return re.search("cannot be read: that takes .*",
                     prec("-o", "/dev/null", DEBIAN, "-c", "sum(range(10**6))").stderr)


@pytest.fixture
def bpf():
    if obstacle():
        pytest.skip(f"the kernel forbids it: {obstacle()[0]}")


def line_of(comment):
    lines = SNAKES.read_text().splitlines()
    return 1 + next(i for i, line in enumerate(lines) if line.endswith(f"# {comment}"))


def pythonic(sample):
    return [frame for frame in sample["frames"] if frame["kind"] == "interpreter"]


def names(sample):
    return [frame["function"] for frame in pythonic(sample)]


def innermost(sample):
    return [(frame["function"], frame["file"], frame.get("line")) for frame in pythonic(sample)[:1]]


def lies_in(library, frame):
    return os.path.basename(frame.get("module", "")).startswith(f"{library}.so")


def is_in_destructor(library, sample):
    """The compiler's part of a destructor has no unwind rules, so a stack may not reach `exit`."""
    is_cut_in_library = (functions(sample)[-2:] == [None, "[truncated]"]
                         and lies_in(library, sample["frames"][-2]))
    return "exit" in functions(sample) or (is_cut_in_library and not pythonic(sample))


def within(library, samples, fewest=50):
    """The samples that this library was running for. Its constructors run in an import and its
    destructors at exit, where no scene has called it, so those are left out."""
    found = [sample for sample in samples
             if "_find_and_load" not in names(sample) and not is_in_destructor(library, sample)
             and any(lies_in(library, frame) for frame in sample["frames"])]
    assert len(found) > fewest
    return found


def without_first_moments(samples):
    """A new process has no Python frames until prec has seen its interpreter."""
    known, kept = set(), []
    for sample in samples:
        known |= {sample["pid"]} if pythonic(sample) else set()
        kept += [sample] * (sample["pid"] in known)
    assert len(kept) > len(samples) / 2
    return kept


def record(version, *scene, options=(), converting=()):
    said = prec(*options, python_of(version), SNAKES, *scene).stderr
    assert not warnings_in(said)
    return without_first_moments(convert("perf.data", *converting).samples)


def nearly_all(verdicts):
    verdicts = list(verdicts)
    return sum(verdicts) >= 0.99 * len(verdicts) > 0


def assert_alternates(samples):
    for library, function in ("libz", "Packer.pack"), ("libcrypto", "digest"):
        expected = [(function, str(SNAKES), line_of(f"in {library}"))]
        assert nearly_all(innermost(sample) == expected for sample in within(library, samples))


@pytest.mark.parametrize("version", VERSIONS)
def test_each_library_is_under_its_own_function_and_line(bpf, version):
    samples = record(version, "alternate")
    assert_alternates(samples)
    packing = within("libz", samples)
    assert nearly_all(names(sample) == ["Packer.pack", "alternate", "<module>"] and
                      pythonic(sample)[1]["line"] == line_of("calls pack") for sample in packing)
    assert not any(re.match("(lib)?python", os.path.basename(frame.get("module", "")))
                   or frame["kind"] == "marker" for sample in packing for frame in sample["frames"])


@pytest.mark.parametrize("version", VERSIONS)
def test_python_that_c_calls_back_stands_in_its_true_order(bpf, version):
    samples = record(version, "callback", converting=["--show-interpreter"])
    wanted = {"deflate", "Packer.pack", "callback.<locals>.größe", "PyList_Sort", "builtin_sorted",
              "list_sort_impl", "callback"}
    deflating = [sample for sample in samples if "deflate" in functions(sample)]
    for sample in deflating:
        order = [name for name in functions(sample) if name in wanted]
        assert order[:3] == ["deflate", "Packer.pack", "callback.<locals>.größe"]
        assert order[-1] == "callback"
        # Even in a stripped build, the native frames of sorted() lie between the two.
        stack = functions(sample)
        assert stack.index("callback") - stack.index("callback.<locals>.größe") > 2
    assert len(deflating) > 50


@pytest.mark.parametrize("version", VERSIONS)
def test_generators_and_coroutines(bpf, version):
    callers = [names(sample)[1:3] for sample in within("libz", record(version, "suspended"))]
    kinds = [["suspended.<locals>.generate", "suspended"],
             ["suspended.<locals>.serve", "Handle._run"]]
    assert nearly_all(caller in kinds for caller in callers) and all(k in callers for k in kinds)


@pytest.mark.parametrize("version", VERSIONS)
def test_threads_forks_and_subprocesses(bpf, version):
    samples = record(version, "family")
    assert_alternates(samples)
    packing = [sample for sample in within("libz", samples) if "Packer.pack" in names(sample)]
    assert len({s["pid"] for s in packing}) == 3 and len({s["tid"] for s in packing}) == 4


@pytest.mark.parametrize("version", VERSIONS)
def test_freed_code_never_lends_its_name(bpf, version):
    samples = record(version, "reused")
    for library, name in ("libz", "zz"), ("libcrypto", "hh"):
        assert {(f["function"], f["file"], f["line"]) for s in within(library, samples, 20)
                for f in pythonic(s)[:1]} == {(name, f"/{name}.py", 2)}


@pytest.mark.parametrize("version", ["debian", "3.9", "3.14"])
def test_deep_stacks_are_whole_or_marked(bpf, version):
    assert nearly_all(names(sample).count("descend") == 301 and names(sample)[-1] == "<module>"
                      for sample in within("libz", record(version, "deep", 300), 20))
    assert all("[Python frames missing]" in functions(sample) and "deep" not in names(sample)
               for sample in within("libz", record(version, "deep", 800), 20))


@pytest.mark.parametrize("version", VERSIONS)
def test_functions_that_recur_far_apart_keep_their_files_and_lines(bpf, version):
    """The stack goes twice round a ring of more functions than the walker remembers."""
    count = 100
    pathlib.Path("ring.py").write_text(f"""import zlib
for n in range({count}):
    source = f"def f{{n}}(left): return f{{(n + 1) % {count}}}(left - 1) if left else work()"
    exec(compile("\\n" * n + source, f"/part{{n // 2 % 3}}.py", "exec"))
def work():
    for _ in range(300):
        zlib.compress(bytes(range(256)) * 1000)
f0({2 * count - 1})
""")
    assert not warnings_in(prec(python_of(version), "ring.py").stderr)
    samples = within("libz", without_first_moments(convert("perf.data").samples))
    expected = [(f"f{n}", f"/part{n // 2 % 3}.py", n + 1) for n in reversed(range(count))] * 2
    assert nearly_all([(frame["function"], frame["file"], frame["line"])
                       for frame in pythonic(sample)[1:-1]] == expected for sample in samples)


@pytest.mark.parametrize("mode", ["fp", "dwarf"])
def test_other_call_graphs_keep_the_python_frames(bpf, mode):
    samples = record("debian", "alternate", options=["--call-graph", mode])
    assert nearly_all(names(s) == ["Packer.pack", "alternate", "<module>"] for s in samples
                      if os.path.basename(s["frames"][0].get("module", "")).startswith("libz.so"))


def test_attaching(bpf):
    with running(DEBIAN, SNAKES, "forever", stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert "Python" not in prec("-p", process.pid, "--duration", 1.5).stderr
    samples = convert("perf.data").samples
    assert_alternates(samples)
    assert sum(bool(pythonic(sample)) for sample in samples[:5]) >= 4


def test_source_lines_waits_and_comparisons(bpf):
    recording.require(kernel=True)
    prec("--off-cpu", "-o", "nap.data", DEBIAN, SNAKES, "nap")
    waits = [s for s in convert("nap.data", "--off-cpu").samples if names(s)[:1] == ["nap"]]
    assert sum(s["weight"] for s in waits if pythonic(s)[0]["line"] == line_of("sleeps")) > 0.19e9
    assert sum("schedule" in functions(sample) for sample in waits) >= 20
    prec(DEBIAN, SNAKES, "alternate")
    only = ["--show", r"snakes\.py|Packer|digest"]
    assert "# in libz" in pconv("perf.data", "-t", "source", *only).stdout
    assert f"snakes.py:{line_of('in libz')}" in pconv("perf.data", "--by", "line", *only).stdout
    assert "Packer.pack (" in pconv("perf.data", "--diff", "nap.data", "-t", "top", *only).stdout


def test_the_recording_needs_no_python_and_perf_reads_it(bpf):
    shutil.copy(SNAKES, "gone.py")
    prec(DEBIAN, "gone.py", "alternate")
    os.remove("gone.py")
    samples = convert("perf.data", "--no-symbolize").samples
    assert sum(names(sample)[:1] == ["Packer.pack"] for sample in samples) > 50
    recording.require_option("-z")
    assert len(recording.perf_script("perf.data")) == len(samples)
    assert "libz" in run("perf", "report", "--stdio", "-g", "none").stdout


def test_an_unknown_version_is_marked(bpf):
    source = """const unsigned long Py_Version = 0x036300f0;
        void PyEval_EvalFrameEx(void) {}
        void _PyEval_EvalFrameDefault(void) { for (volatile int i = 0; i < 200000000; i++); }
        int main(void) { _PyEval_EvalFrameDefault(); }"""
    run("gcc", "-o", "python3.99", "-x", "c", "-", input=source)
    assert "CPython 3.9 to 3.14" in prec("./python3.99").stderr
    stacks = [functions(s)[:2] for s in convert("perf.data").samples]
    assert stacks.count(["[Python frames missing]", "_PyEval_EvalFrameDefault"]) > len(stacks) / 2


@pytest.mark.parametrize("version", ["3.12", "3.13", "3.14"])
def test_without_the_privilege_the_trampolines_name_the_functions(version):
    done = prec("-o", "out.jsonl", python_of(version), SNAKES, "alternate", before=WITHOUT_BPF)
    assert "CAP_BPF" in done.stderr and "PYTHONPERFSUPPORT" in done.stderr
    stacks = [functions(sample) for sample in map(json.loads, open("out.jsonl"))]
    deflating = [stack for stack in stacks if "deflate" in stack]
    assert len(deflating) > 50 and nearly_all(
        {"Packer.pack", "alternate", "<module>"} <= set(stack) for stack in deflating)


@pytest.mark.parametrize("version", VERSIONS)
def test_the_table_of_layouts_agrees_with_the_headers(version):
    folder = ROOT / "libconvert/record/python"
    row = run(folder / "derive-layouts", python_of(version)).stdout.split("\n", 1)[1]
    assert ".minor" in row and row in pathlib.Path(folder, "layouts.inc").read_text()
