"""Files that release 0.1 wrote still open whole, and code that was built for it still runs.

testdata/release-0.1/record says how each fixture was made.
"""
import collections
import gzip
import json
import re
import shutil

import pytest

from support import toolchain
from support.commands import BUILD, TESTDATA, convert, functions, pconv, run
from support.installation import compiler
from support.texts import stacks

RELEASE = TESTDATA / "release-0.1"
KERNEL_STACKS = {"entry;sys_read": 300, "entry;sys_write": 50}
PREC_PERIOD = 2_000_000


def perfs_stacks():
    lines = (RELEASE / "prec.stacks").read_text().splitlines()
    return {stack: int(count) * PREC_PERIOD for stack, count in map(str.split, lines)}


def stacks_without_inlining(conversion):
    totals = collections.Counter()
    for sample in conversion.samples:
        names = [frame.get("function", "?") for frame in sample["frames"]
                 if not frame.get("inlined")]
        totals[";".join(reversed(names))] += sample["weight"]
    return totals


@pytest.mark.parametrize("arguments", [
    ["prec.data", "--debug-dir", ".."], ["prec.data", "--symbols", "demo.tar.zst"],
    ["demo.jsonl.gz"], ["demo.pprof"]], ids=["prec", "bundle", "jsonl", "pprof"])
def test_a_recording_has_the_stacks_that_perf_saw(arguments):
    conversion = convert(*arguments, "--strict", cwd=RELEASE)
    assert stacks_without_inlining(conversion) == perfs_stacks()
    assert any("checksum" in functions(sample) for sample in conversion.samples)
    assert {sample["comm"] for sample in conversion.samples} == {"demo"}


def test_json_lines_keep_every_field():
    lines = gzip.decompress((RELEASE / "demo.jsonl.gz").read_bytes()).splitlines()
    samples = convert(RELEASE / "demo.jsonl.gz").samples
    for old, new in zip(map(json.loads, lines), samples, strict=True):
        for old_frame, new_frame in zip(old.pop("frames"), new["frames"], strict=True):
            assert old_frame.items() <= new_frame.items()
        assert old.items() <= new.items()


def test_a_pprof_with_the_scale_comment():
    conversion = convert(RELEASE / "fractions.pprof", "--strict")
    assert stacks(conversion, unit="seconds") == {"main;parse": 0.25, "main;print": 1.07}


@pytest.mark.parametrize("ending", ["jsonl", "pprof"])
def test_a_kernel_that_was_moved_at_boot(ending):
    assert stacks(convert(RELEASE / f"kernel.{ending}", "--strict")) == KERNEL_STACKS
    unnamed = convert(RELEASE / f"kernel.unnamed.{ending}", "--strict").samples
    assert sum(sample["weight"] for sample in unnamed) == 350
    assert {sample["frames"][0]["offset"] for sample in unnamed} == {"0x2010", "0x3010"}


def test_the_kernel_of_a_pprof_is_named_later():
    conversion = convert("kernel.unnamed.pprof", "--kallsyms", "kernel.kallsyms", cwd=RELEASE)
    assert stacks(conversion) == KERNEL_STACKS


def test_batch_state_still_says_which_input_owns_an_output(tmp_path):
    shutil.copytree(RELEASE / "batch", tmp_path / "out")
    (tmp_path / "web2").mkdir()
    (tmp_path / "web2/stacks").write_text("main;new 1\n")
    pconv("--out-dir", "out", "-t", "collapsed", "web2/stacks", cwd=tmp_path)
    outputs = {str(path.relative_to(tmp_path / "out")): path.read_text()
               for path in tmp_path.glob("out/**/*.folded")}
    assert outputs == {"stacks.folded": "main;web1 1\n", "web2/stacks.folded": "main;web2 1\n",
                       f"{tmp_path.name}/web2/stacks.folded": "main;new 1\n"}


def test_each_function_keeps_its_symbol_version():
    """A program that was linked with the release asks the loader for both name and version."""
    script = (RELEASE / "libconvert.map").read_text()
    version = script.split()[0]
    promised = {(name, version) for name in re.findall(r"pconv_\w+", script)}
    listing = run("nm", "--dynamic", "--defined-only", BUILD / "lib/libconvert.so.1").stdout
    assert set() < promised <= set(re.findall(r"(\w+)@@?(\S+)", listing))


def build_for_release(source, output, *flags):
    run(*compiler(), f"-I{RELEASE}/include", RELEASE / source, "-o", output, *flags)
    return output


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_for_release("program.c", tmp_path_factory.mktemp("release") / "program",
                             BUILD / "lib/libconvert.so.1", f"-Wl,-rpath,{BUILD}/lib")


def test_a_program_builds_a_profile(program):
    assert run(program, "build").stdout.splitlines() == [
        "cpu: 3 x 10 = 30 nanoseconds", "app 7/8 on 2 at 500", "host=web1",
        "interpreter shop::pay shop.rb:12", "native abcd /no/such/app+0x3010"]


def test_a_program_converts(program):
    assert run(program, "convert", "-", input="main;a;b 2\nmain;a 3\n").stdout == "a 3\na;b 2\n"


def test_a_program_names_an_address(program):
    demo = TESTDATA / "demo"
    addresses = toolchain.every_address(
        symbol for symbol in toolchain.symbols(demo) if symbol.name == "hash_keys")
    chains = toolchain.llvm_chains(demo, addresses)
    address, chain = max(zip(addresses, chains), key=lambda pair: len(pair[1]))
    assert len(chain) > 1
    assert run(program, "name", demo, address).stdout.splitlines() == [
        f"native {place.function} {place.file}:{place.line}" for place in chain]


def test_a_plugin_reads_and_writes(tmp_path):
    plugin = build_for_release("plugin.c", tmp_path / "words.so", "-shared", "-fPIC")
    done = pconv("-", "--plugin", plugin, "-o", tmp_path / "out.words",
                 input="words\n3 parse main\nbroken\n4 main\n")
    assert "a line has no weight" in done.stderr
    assert sorted((tmp_path / "out.words").read_text().splitlines()) == [
        "10 ?", "30 parse main", "40 main", "context 1000 50", "gap no-symbols 1",
        "mapping /no/such/app 0x2000"]
