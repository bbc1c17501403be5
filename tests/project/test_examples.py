"""Programs and plug-ins that are built against the installed library: examples/, and one more."""
import csv
import gzip
import json
import platform
import re
import subprocess
import time

import pytest

from support import pprof, scenes, toolchain
from support.commands import ROOT, pconv, run
from support.installation import STRICT, compile_c, libraries

EXAMPLES = ROOT / "examples"
FORBIDDEN = 77


@pytest.fixture(scope="module")
def plugin():
    return compile_c(EXAMPLES / "csv_plugin.c", "csv.so", "-shared", "-fPIC")


@pytest.fixture
def stacks(tmp_path):
    path = tmp_path / "in.folded"
    path.write_text('main;parse 3\nmain;say "a, b" 4\n')
    return path


@pytest.mark.parametrize("static", [False, True])
def test_conversion(stacks, tmp_path, static):
    convert = compile_c(EXAMPLES / "convert.c", "convert", *libraries(static))
    assert ("[libconvert.so.1]" in run("readelf", "-d", convert).stdout) != static
    run(convert, stacks, tmp_path / "out.pprof")
    assert sorted((s.names, s.value) for s in pprof.read(tmp_path / "out.pprof").sample) == [
        (["parse", "main"], [3]), (['say "a, b"', "main"], [4])]
    assert "absent" in run(convert, tmp_path / "absent", tmp_path / "no.pprof", status=1).stderr
    assert not (tmp_path / "no.pprof").exists()


def test_cxx_links_with_the_c_names(tmp_path):
    source = tmp_path / "user.cc"
    source.write_text("#include <libconvert/libconvert.h>\n"
                      "int main() { return pconv_get_host()->version != PCONV_HOST_VERSION; }\n")
    run(compile_c(source, "user", *libraries(), "-lstdc++"))


def leaves(text):
    return sorted((row["function"], float(row["weight"]))
                  for row in csv.DictReader(text.splitlines()))


@pytest.mark.parametrize("words", ["--plugin csv.so -t csv", "-t csv --plugin csv.so"])
def test_plugin_by_name(plugin, stacks, words):
    done = pconv(stacks, *words.split(), cwd=plugin.parent)
    assert leaves(done.stdout) == [("parse", 3), ('say "a, b"', 4)]


def test_plugin_by_ending_and_compressed(plugin, tmp_path):
    pconv("-", "-o", tmp_path / "out.csv.gz", "--plugin", plugin, input="a;b 1.25\na 2\n")
    text = gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode()
    assert leaves(text) == [("a", 2), ("b", 1.25)]


def test_plugin_sees_a_recording(plugin, tmp_path):
    done = pconv(*scenes.save(scenes.workload(), tmp_path), "--plugin", plugin, "-t", "csv")
    assert leaves(done.stdout) == [("", 100), ("copy", 50), ("copy", 550), ("sys_write", 300)]


def test_plugin_formats_are_listed(plugin):
    assert "csv" not in pconv("--list-formats").stdout
    for words in ["--list-formats", "--plugin", plugin], ["--plugin", plugin, "--list-formats"]:
        listing = pconv(*words).stdout
        assert re.search(r"(?m)^csv +write +the function .*; \.csv$", listing)
        assert re.search(r"(?m)^pprof ", listing)


def test_what_is_no_plugin_is_refused(plugin, stacks, tmp_path):
    assert "absent.so" in pconv(stacks, "--plugin", tmp_path / "absent.so", status=1).stderr
    library = toolchain.assemble("")
    assert "pconv_plugin_init" in pconv(stacks, "--plugin", library, status=1).stderr
    assert "already" in pconv(stacks, "--plugin", plugin, "--plugin", plugin, status=2).stderr
    assert "csv" in pconv(stacks, "--plugin", plugin, "-f", "csv", status=2).stderr


@pytest.fixture(scope="module")
def one_mapping():
    program = compile_c(toolchain.PROGRAMS / "one_mapping.c", "one_mapping", *libraries())
    return lambda *words: [json.loads(line) for line in run(program, *words).stdout.splitlines()]


@pytest.mark.parametrize("option, name", [("no-inline", "hot"), ("no-native", "")])
@pytest.mark.parametrize("flags, bias", [
    ("-no-pie", 0), ("-pie -fPIE", 0x550000000000),
    ("-shared -fPIC -Wl,-Ttext-segment=0x30000", 0x7f0000000000)])
def test_mapping_agrees_with_readelf(one_mapping, flags, bias, option, name):
    path = toolchain.build(f"gcc -pthread {flags} one_hot_function.c")
    segment, hot = toolchain.code_segment(path), toolchain.starts(path)["hot"]
    elf_type = {"EXEC": 2, "DYN": 3}[re.search(r"Type: +(\w+)",
                                               run("readelf", "-h", path).stdout)[1]]
    start = bias + segment.address & ~0xfff
    extent = [start, start + 0x2000, segment.offset & ~0xfff]
    assert one_mapping(option, path, "", *extent, bias + hot) == [
        [str(path), toolchain.build_id(path), *extent, elf_type, segment.offset, segment.address],
        [name, bias + hot, hot - segment.address + segment.offset]]


def test_file_of_another_build_is_not_used(one_mapping):
    path = toolchain.build("gcc -pthread -no-pie one_hot_function.c")
    segment, hot = toolchain.code_segment(path), toolchain.starts(path)["hot"]
    extent = [segment.address, segment.address + segment.size, segment.offset]
    mapping, leaf = one_mapping("no-inline", path, "ab" * 20, *extent, hot)
    assert mapping == [str(path), "ab" * 20, *extent, 0, 0, 0]
    assert leaf[0] == ""


def test_profiler_finds_the_hot_function(tmp_path):
    run("clang", "-target", "bpf", "-O2", "-g", *STRICT, "-idirafter",
        f"/usr/include/{platform.machine()}-linux-gnu", "-c", EXAMPLES / "profiler/profiler.bpf.c",
        cwd=tmp_path)
    profiler = compile_c(EXAMPLES / "profiler/profiler.c", "profiler", *libraries(), "-lbpf")
    child = toolchain.build("gcc -g -O0 -fno-omit-frame-pointer -pthread one_hot_function.c")
    before = time.time_ns()
    done = subprocess.run([profiler, "profiler.bpf.o", "out.pprof", child], cwd=tmp_path,
                          capture_output=True, text=True, timeout=60)
    after = time.time_ns()
    if done.returncode == FORBIDDEN:
        pytest.skip(f"the kernel forbids BPF: {done.stderr.splitlines()[-1]}")
    assert done.returncode == 0, done.stderr

    profile = pprof.read(tmp_path / "out.pprof")
    assert profile.types == ["samples/count", "cpu/nanoseconds"]
    assert profile.period == 1_000_000
    assert before < profile.time_nanos < profile.time_nanos + profile.duration_nanos < after
    assert all(s.value[1] == s.value[0] * profile.period for s in profile.sample)
    assert {s.labels["comm"] for s in profile.sample} == {child.name}
    # A stack that collides with another in the BPF map is lost.
    total = sum(s.value[0] for s in profile.sample if s.locations)
    hot = sum(s.value[0] for s in profile.sample if ";hot;start;" in f";{';'.join(s.names)};")
    # A third of a second is 333 samples. A busy virtual machine misses some.
    assert 50 < total < 1000
    assert hot > 0.8 * total
