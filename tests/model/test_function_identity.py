"""Functions of one name stay apart in every output, and one function is never split."""
import json
import re
from collections import Counter

import pytest

from support import otlp, pprof, toolchain
from support.aiming import AIMED
from support.commands import TESTDATA, convert, pconv, run
from support.jitdump import JitDump
from support.perfdata import PerfData
from support.pictures import Graph, load, sample, save, self_weights, trace_slices

ENDINGS = ["folded", "pprof", "jsonl", "speedscope", "json"]


def frame(function, file=None, module=None, line=1, **more):
    fields = {"function": function, "file": file, "line": file and line, "module": module, **more}
    return {key: value for key, value in fields.items() if value}


def profile(folder, *leaves, name="input"):
    """The first frame weighs 1000, the second 2000, the third 4000."""
    return save(folder, [sample([leaf], 1000 << n, count=1000 << n)
                         for n, leaf in enumerate(leaves)], name)


def collapsed(*arguments):
    lines = pconv(*arguments, "-t", "collapsed", "--group-by", "none").stdout.splitlines()
    return {line.rpartition(" ")[0]: int(line.split()[-1]) for line in lines}


def rows(*arguments):
    return json.loads(pconv(*arguments, "-t", "top-json").stdout)["rows"]


def changes(new, base):
    return {row.get("label", row["name"]): (row["self_base"], row["self"])
            for row in rows(new, "--diff", base)}


NAMESAKES = {
    "files": ([frame("work", "/s/a.c", "/app"), frame("work", "/s/b.c", "/app"), frame("once")],
              ["work (a.c)", "work (b.c)", "once"]),
    "folders": ([frame("f", "/s/x/u.c", "/app"), frame("f", "/s/y/u.c", "/app")],
                ["f (x/u.c)", "f (y/u.c)"]),
    "modules": ([frame("f", None, "/liba.so"), frame("f", None, "/app")],
                ["f (liba.so)", "f (app)"]),
    "one source": ([frame("f", "/a.c", "/liba.so"), frame("f", "/a.c", "/libb.so")],
                   ["f (liba.so)", "f (libb.so)"]),
    "both": ([frame("f", "/a.c", "/x"), frame("f", "/a.c", "/y"), frame("f", "/b.c", "/x")],
             ["f (a.c, x)", "f (a.c, y)", "f (b.c)"]),
    "kernel": ([frame("memset", None, "/libc.so.6"),
                frame("memset", None, "[kernel.kallsyms]", kind="kernel")],
               ["memset (libc.so.6)", "memset (kernel)"]),
    "scripts": ([frame("get", f"/s/{name}/index.js", "/perf-7.map", kind="jit") for name in "ab"],
                ["get (a/index.js)", "get (b/index.js)"]),
    "python": ([frame("loads", f"/usr/lib/python3.13/{file}", "/perf-7.map", kind="jit")
                for file in ["json/__init__.py", "tomllib/_parser.py"]],
               ["loads (json/__init__.py)", "loads (tomllib/_parser.py)"]),
}


@pytest.fixture(params=NAMESAKES)
def namesakes(request, tmp_path):
    leaves, labels = NAMESAKES[request.param]
    return profile(tmp_path, *leaves), {label: 1000 << n for n, label in enumerate(labels)}


def test_namesakes_stay_apart_in_every_output(namesakes, tmp_path):
    source, expected = namesakes
    pconv(source, "--weight", "samples", "-o", tmp_path / "out.svg")
    pconv(source, *(word for ending in ["json", "speedscope", "otlp"]
                    for word in ("-o", tmp_path / f"out.{ending}")))
    assert collapsed(source) == expected
    assert dict(Graph(tmp_path / "out.svg").counts()) == expected
    assert {row.get("label", row["name"]): row["self"] for row in rows(source)} == expected
    table = pconv(source).stdout
    assert all(f"  {label}\n" in table for label in expected)
    assert self_weights((piece.stack, piece.end - piece.start) for slices in trace_slices(
        tmp_path / "out.json").values() for piece in slices) == expected
    assert len({(item["name"], item.get("file")) for item in load(
        tmp_path / "out.speedscope")["shared"]["frames"]}) == len(expected)
    (written, _) = otlp.read((tmp_path / "out.otlp").read_bytes())
    assert {item.stack.locations[0].lines[0].function.name: sum(item.values)
            for item in written.samples} == expected


def test_go_tool_pprof_shows_them_apart(namesakes, tmp_path):
    source, expected = namesakes
    pconv(source, "-o", tmp_path / "out.pprof")
    text = run("go", "tool", "pprof", "-symbolize=none", "-top", "-unit=ns",
               tmp_path / "out.pprof").stdout
    assert {name: int(weight) for weight, name
            in re.findall(r"(?m)^ *(\d+)ns(?: +\S+){4}  (.*)$", text)} == expected


@pytest.mark.parametrize("ending", ENDINGS)
def test_they_come_back_from_each_format(namesakes, tmp_path, ending):
    source, expected = namesakes
    pconv(source, "-o", tmp_path / f"out.{ending}")
    found = collapsed(tmp_path / f"out.{ending}")
    assert sorted(found.values()) == sorted(expected.values())
    if ending != "speedscope":  # which has no modules
        assert found == expected


def test_a_pprof_gives_the_plain_names_back_and_compares_with_its_source(namesakes, tmp_path):
    source, expected = namesakes
    pconv(source, "-o", tmp_path / "out.pprof")
    assert [row["name"] for row in rows(tmp_path / "out.pprof")] == [
        row["name"] for row in rows(source)]
    assert changes(source, tmp_path / "out.pprof") == {k: (v, v) for k, v in expected.items()}


def test_lines_and_filters_tell_them_apart(tmp_path):
    source = profile(tmp_path, *NAMESAKES["folders"][0])
    assert collapsed(source, "--lines") == {"f (x/u.c:1)": 1000, "f (y/u.c:1)": 2000}
    assert collapsed(source, "--focus", r"f \(y/u.c\)") == {"f (y/u.c)": 2000}


def test_a_namesake_in_samples_that_are_not_selected_changes_nothing(tmp_path):
    source = save(tmp_path, [sample([frame("main", f"/{pid}.c", f"/{pid}")], 5, pid=pid)
                             for pid in (7, 8)])
    assert collapsed(source, "--pid", 7) == {"main": 5}


@pytest.mark.parametrize("leaves", [
    [frame("f", "/s/x/../inc/h.h", "/app"), frame("f", "/s/./inc/h.h", "/liba.so")],
    [frame("f", "/s/lib.rs", "/x"), frame("f", "/s/lib.rs", "/y", inlined=True)],
    [frame("f", "/s/a.c", "/app"), frame("f", None, "/app")],
    [frame("f", "/s/a.c", "/app"), frame("f", "/s/macro.h", "/app", line=0)],
    [frame("f", "/s/a.c", "/app"), frame("f", "/s/ops.def", "/app", function_file="/s/a.c")],
    [frame("f", "/1/a.c", "/1/app"), frame("f", "/2/a.c", "/2/app")],
    [frame("f", None, f"/perf-{pid}.map", kind="jit") for pid in (7, 8)],
    [frame("f", None, f"/jitted-7-{tier}.so") for tier in (1, 2)],
    [frame("f"), frame("f", "/s/a.c", "/app")],
], ids=["header", "inlined", "no file", "no line", "macro", "builds", "processes", "tiers", "text"])
def test_one_function_is_not_split(tmp_path, leaves):
    source = profile(tmp_path, *leaves)
    assert collapsed(source) == {"f": 3000}
    assert [(row["name"], row["self"]) for row in rows(source)] == [("f", 3000)]


def test_a_go_function_takes_in_its_wrapper_and_its_generated_lines(tmp_path):
    files = ["<autogenerated>", "/s/y.go", "/s/yaccpar"]
    (row,) = rows(profile(tmp_path, *(frame("main.parse", file, "/app") for file in files)))
    assert (row["name"], row["file"], row["self"]) == ("main.parse", "/s/y.go", 7000)
    assert "label" not in row


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_source_lines_of_perf_script_do_not_split_a_function(tmp_path, ending):
    text = "".join(f"app 7 1.{n}: 5 cpu-clock:\n\t{n}0 f+0x{n} (/app)\n  {file}:3\n\n"
                   for n, file in enumerate(["main.rs", "vec.rs"], 1))
    pconv(save(tmp_path, text), "--group-by", "none", "-o", tmp_path / f"out.{ending}")
    assert collapsed(tmp_path / f"out.{ending}") == {"f": 10}


# Python

@pytest.mark.parametrize("path, shown", [
    ("/srv/app/pkg/__init__.py", "pkg/__init__.py"), ("/srv/app/main.py", "main.py"),
    ("/v/lib/python3.13/site-packages/a/b/c.py", "a/b/c.py"), ("a/b/c.py", "a/b/c.py"),
    ("<frozen os>", "<frozen os>")])
def test_python_frames_show_their_file(tmp_path, path, shown):
    for text in f"<module> ({path}:3) 5\n", f"{path}:<module>:3 5\n":
        pconv(save(tmp_path, text), "-o", tmp_path / "out.svg", "-o", tmp_path / "out.pprof")
        assert Graph(tmp_path / "out.svg").counts() == [(f"<module> ({shown})", 5)]
        (function,) = pprof.read(tmp_path / "out.pprof").function
        assert (function.name, function.filename) == ("<module>", path)
        assert pconv(tmp_path / "input", "-t", "collapsed").stdout == text


def test_a_recording_of_python_shows_files():
    assert any(stack.endswith("fib (fib.py)") or ";fib (fib.py);" in stack
               for stack in collapsed(TESTDATA / "python/perf.data"))


def test_anonymous_functions_stay_apart(tmp_path):
    leaves = [frame("(anonymous)", file, kind="jit", function_line=line)
              for file, line in [("/a/i.js", 1), ("/b/i.js", 1), ("/b/i.js", 9)]]
    for ending in ENDINGS:
        pconv(profile(tmp_path, *leaves), "-o", tmp_path / f"out.{ending}")
        assert collapsed(tmp_path / f"out.{ending}") == {
            "(anonymous a/i.js:1)": 1000, "(anonymous b/i.js:1)": 2000, "(anonymous i.js:9)": 4000}


def test_a_line_that_a_jit_inlined_stays_in_its_function(tmp_path):
    code, dump, data = 0x7f1200000000, JitDump(), PerfData()
    data.mmap(7, code, 0x1000, "//anon")
    for n, name in enumerate(["f /a.js:1:1", "f /b.js:1:1", " /b.js:5:1"]):
        start = code + 0x100 * n
        dump.lines(0, start, [(start + 0x10, 9, b"/inlined.js")])
        dump.load(0, start, 0x100, f"JS:*{name}")
        data.sample(7, [start + 0x80], period=1 << n)
    pconv(data.write(tmp_path / "perf.data"), "--jitdump", dump.write(tmp_path),
          "-o", tmp_path / "out.jsonl")
    assert collapsed(tmp_path / "out.jsonl") == {
        "f (a.js)": 1, "f (b.js)": 2, "(anonymous b.js:5)": 4}


# Comparisons

def test_namesakes_are_compared_with_their_own_kind_in_other_folders(tmp_path):
    base = profile(tmp_path, *(frame("f", f"/old/{d}/u.c", "/old/v1") for d in "xy"), name="old")
    new = profile(tmp_path, *(frame("f", f"/new/{d}/u.c", "/new/v2") for d in "yx"), name="new")
    assert changes(new, base) == {"f (x/u.c)": (1000, 2000), "f (y/u.c)": (2000, 1000)}
    for rule in "^f$", "f (x/u.c)":
        failure = pconv(new, "--diff", base, "--fail-if", f"function:{rule}>10%", status=3).stderr
        assert "f (x/u.c) grew" in failure and "y/u.c" not in failure
    pconv(new, "--diff", base, "--fail-if", "function:f (y/u.c)>10%")


def test_a_namesake_that_only_one_side_has(tmp_path):
    base = profile(tmp_path, frame("f", "/old/b.c", "/old/app"), name="old")
    new = profile(tmp_path, *(frame("f", f"/new/{n}.c", "/new/app") for n in "ab"), name="new")
    assert changes(new, base) == {"f (a.c)": (0, 1000), "f (b.c)": (1000, 2000)}


@pytest.mark.parametrize("old, new, is_one", [
    (frame("f", "/a/old.c", "/a/old"), frame("f", "/b/new.c", "/b/new"), True),
    (frame("f"), frame("f", "/b/new.py"), True),
    (frame("f", "/1/app.py"), frame("f", "/2/app.py"), True),
    (frame("f", "/s/old.py"), frame("f", "/s/new.py"), True),
    (frame("f", "json/__init__.py"), frame("f", "tomllib/_parser.py"), False),
    (frame("f", "a/__init__.py"), frame("f", "b/__init__.py"), False)])
def test_a_name_that_each_side_has_once(tmp_path, old, new, is_one):
    found = changes(profile(tmp_path, new, name="new"), profile(tmp_path, old, name="old"))
    assert sorted(found.values()) == ([(1000, 1000)] if is_one else [(0, 1000), (1000, 0)])


@pytest.mark.parametrize("old, new, lasting", [
    ("A$$Lambda$14/0x00007fb9880485b8.run", "A$$Lambda$14/0x00007f11a40485b8.run",
     "A$$Lambda$14.run"),
    ("void A$$Lambda/0x000076d2bc000a00.run()", "void A$$Lambda/0x00000008000c0a00.run()",
     "void A$$Lambda.run()"),
    ("A$$Lambda.0x000076d2bc000a00.run_[j]", "A$$Lambda.0x00000008000c0a00.run_[j]",
     "A$$Lambda.run_[j]"),
    ("A$$Lambda$1/1831932724.run", "A$$Lambda$1/918221580.run", "A$$Lambda$1.run"),
    ("A$$Lambda$2+0x0000000800c01000.20132171.run", "A$$Lambda$2+0x0000000800c02000.7654321.run",
     "A$$Lambda$2.run"),
    ("LambdaForm$MH/0x0000000800c0a400.invoke", "LambdaForm$MH/0x0000000800c0b000.invoke",
     "LambdaForm$MH.invoke"),
    ("A$$EnhancerByCGLIB$$1a2b3c4d.f", "A$$EnhancerByCGLIB$$9f8e7d6.f", "A$$EnhancerByCGLIB.f"),
    ("m;#<Class:0x000055d0c0a011b5>#f", "m;#<Class:0x00007f11a40485b8>#f", "m;#<Class>#f"),
    ("A$$Lambda$14/0x00007fb9880485b8.run_[j]", "A$$Lambda$15/0x00007f11a40485b8.run_[j]",
     "A$$Lambda.run_[j]"),
    ("jdk.proxy1.$Proxy7.f", "jdk.proxy2.$Proxy9.f", "jdk.proxy.$Proxy.f")])
def test_generated_classes_match_across_runs(tmp_path, old, new, lasting):
    sides = [save(tmp_path, f"{new} 5000\n", "new"), "--diff", save(tmp_path, f"{old} 5000\n")]
    done = pconv(*sides, "--fail-if", "function:.>10%", "-t", "collapsed")
    assert done.stdout == f"{lasting} 5000 5000\n"
    assert len(pconv(*sides, "--no-demangle", "-t", "collapsed").stdout.splitlines()) == 2


def test_numbers_that_mean_something_are_kept(tmp_path):
    text = ("A$$Lambda$1.run 1\nA$$Lambda$2.run 2\nA$1.lambda$main$0 3\nf+0x0000000000000010 4\n"
            "v/0x1234.go 5\n")
    source = save(tmp_path, text)
    assert pconv(source, "-t", "collapsed").stdout == text
    assert len(rows(source, "--diff", source)) == 5


# Real compilers

def sample_everywhere(program, folder, wanted):
    """A recording with a sample at every byte of the wanted functions."""
    segment = toolchain.code_segment(program)
    data = PerfData(AIMED)
    data.mmap(7, segment.address + 0x400000, segment.size, str(program), segment.offset,
              build_id=toolchain.build_id(program))
    functions = [symbol for symbol in toolchain.symbols(program) if wanted in symbol.name]
    for address in toolchain.every_address(functions):
        data.sample(7, [address + 0x400000], period=1)
    return data.write(folder / "perf.data"), functions


@pytest.mark.parametrize("compiler", ["gcc", "clang", "g++ -x c++", "gcc -flto",
                                      "gcc -gsplit-dwarf", "clang -gdwarf-4"])
def test_static_functions_with_a_header_and_included_code(tmp_path, compiler):
    (tmp_path / "h.h").write_text("static inline void shared(volatile long *p) { *p += 3; }\n")
    (tmp_path / "body.inc").write_text("\n\nsum += n * 7;\n")
    for name, folder in ("a", "."), ("b", f"../{tmp_path.name}"):
        (tmp_path / f"{name}.c").write_text(
            f'#include "{folder}/h.h"\nstatic volatile long sum;\n'
            f"static __attribute__((noinline)) void work(long n) {{ /* of {name} */\n"
            f'shared(&sum);\n#include "body.inc"\n}}\nvoid {name}(long n) {{ work(n); }}\n'
            f'void work_of_{name}(long n) {{\nsum++;\n#include "body.inc"\n}}\n')
    (tmp_path / "m.c").write_text(
        "void a(long), b(long), work_of_a(long), work_of_b(long);\n"
        "void (*volatile all[])(long) = {a, b, work_of_a, work_of_b};\n"
        "int main(int n, char **v) { all[n](n); }\n")
    run(*compiler.split(), "-O2", "-g", "-Wl,--build-id", "a.c", "b.c", "m.c", "-o", "app",
        cwd=tmp_path)
    recording, functions = sample_everywhere(tmp_path / "app", tmp_path, "work")
    for ending in ["pprof", "jsonl"]:
        pconv(recording, "-o", tmp_path / f"out.{ending}")
    for source in recording, tmp_path / "out.pprof", tmp_path / "out.jsonl":
        found = rows(source)
        works = [row for row in found if row["name"].startswith("work")]
        assert sorted(row["total"] for row in works) == sorted(f.size for f in functions)
        assert sorted(row["file"][-3:] for row in works) == ["a.c", "a.c", "b.c", "b.c"]
        assert len(found) == 5 and sum("label" in row for row in found) == 2
    listing = pconv(recording, "-t", "source").stdout
    assert "/* of a */" in listing and "/* of b */" in listing


def test_the_frames_of_an_optimised_rust_function_have_its_file(tmp_path):
    (tmp_path / "main.rs").write_text("""#[inline(never)]
fn churn(text: &str) -> usize {
    let mut counts = std::collections::HashMap::new();
    for word in text.split_whitespace() {
        *counts.entry(word.to_lowercase()).or_insert(0) += 1;
    }
    counts.len()
}
fn main() { println!("{}", churn(&std::env::args().collect::<String>())); }
""")
    rustc = toolchain.runtime("rust", "rustc")
    run(rustc, "-O", "-g", "-Clink-arg=-Wl,--build-id", "main.rs", cwd=tmp_path)
    recording, (function, *_) = sample_everywhere(tmp_path / "main", tmp_path, "4main5churn17")
    holders = Counter((item["frames"][-1]["file"], "line" in item["frames"][-1])
                      for item in convert(recording).samples)
    assert set(holders) == {(str(tmp_path / "main.rs"), True), (str(tmp_path / "main.rs"), False)}
    listing = pconv(recording, "-t", "source", "--show", r"main\.rs").stdout
    assert re.search(r"main::churn: \S+ self, 100.0% total", listing)
    assert "split_whitespace" in listing
