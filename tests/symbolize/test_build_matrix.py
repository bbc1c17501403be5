"""One program, built and packaged in every way, has one stack."""
import os
import shutil
import subprocess

import pytest

from support import snapshot, toolchain
from support.commands import convert, pconv, run
from support.snapshot import INLINED_STACK, PHYSICAL_STACK, Snapshot, own_frames, own_functions

WAYS = {}
NO_EH_FRAME = "-fno-asynchronous-unwind-tables -fno-unwind-tables"


def way(flags="", stack=INLINED_STACK):
    """Registers a step that runs in the program's folder, and may return options for pconv."""
    def register(step):
        WAYS[step.__name__] = flags, step, stack
        return step
    return register


def shell(command):
    run("sh", "-ec", command)


def split_off(folder="."):
    shell(f"mkdir -p {folder}; objcopy --only-keep-debug app {folder}/app.debug; strip app")


for name, flags in [("plain", ""), ("no_pie", "-no-pie"), ("dwarf_4", "-gdwarf-4"),
                    ("zlib", "-Wl,--compress-debug-sections=zlib"), ("debug_frame", NO_EH_FRAME),
                    ("dwo", "-gsplit-dwarf -gdwarf-5"), ("gnu_dwo", "-gsplit-dwarf -gdwarf-4")]:
    WAYS[name] = flags, lambda: None, INLINED_STACK


def compress_with_zstd(file):
    if subprocess.run(["objcopy", "--compress-debug-sections=zstd", file]).returncode:
        pytest.skip("this objcopy has no zstd")


@way(NO_EH_FRAME)
def zstd():
    compress_with_zstd("app")


@way("-gdwarf-4")
def dwz():
    shell("cp app twin; dwz -m shared.debug -M shared.debug app twin; test -f shared.debug")


@way("-gsplit-dwarf -gdwarf-5")
def dwo_moved_and_compressed():
    compress_with_zstd("app.dwo")
    shell("mkdir objects; mv app.dwo objects")
    return ["--debug-dir", "objects"]


@way("-gsplit-dwarf -gdwarf-4")
def dwp():
    shell("dwp -o app.dwp app.dwo; rm app.dwo")


@way(NO_EH_FRAME)
def debuglink():
    split_off(".debug")
    shell("objcopy --add-gnu-debuglink=.debug/app.debug app")


@way()
def by_build_id_without_section_headers():
    build_id = toolchain.build_id("app")
    split_off()
    shell(f"mkdir -p ids/.build-id/{build_id[:2]}; llvm-objcopy --strip-sections app;"
          f"mv app.debug ids/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    return ["--debug-dir", "ids"]


@way(stack=PHYSICAL_STACK)
def mini_debug_info():
    shell("objcopy --only-keep-debug app mini; strip -g mini; xz mini; strip app;"
          "objcopy --add-section .gnu_debugdata=mini.xz app")


@way()
def symfs():
    shell('mkdir -p "root$PWD"; mv app "root$PWD"; cp /bin/true app')
    return ["--symfs", "root"]


def build(compiler, linker, flags):
    run(compiler, "-O2", "-g", "-fomit-frame-pointer", *flags.replace("-no-pie", "").split(), "-c",
        "-w", snapshot.SOURCE, "-o", "app.o")
    run(compiler, f"-fuse-ld={linker}", "-Wl,--build-id", "app.o", "-o", "app",
        *(flag for flag in flags.split() if flag.startswith(("-Wl", "-no-pie"))))
    return Snapshot(os.path.abspath("app"))


def line_of(text):
    return snapshot.SOURCE.read_text().splitlines().index(text) + 1


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("name", WAYS)
def test_the_same_stack(tmp_path, monkeypatch, name, compiler, linker):
    flags, step, expected = WAYS[name]
    monkeypatch.chdir(tmp_path)
    recording = build(compiler, linker, flags).recording(tmp_path)
    done = convert(recording, *(step() or []))
    (sample,) = done.samples
    assert own_functions(sample) == expected
    assert not done.report["warnings"]
    if expected == INLINED_STACK:
        assert [frame["line"] for frame in own_frames(sample)[1:5]] == [
            line_of("    take_snapshot();"), line_of("            inner();"),
            line_of("    outer(size);"), line_of("    realigned(sink);")]


@pytest.mark.parametrize("name", ["plain", "dwz", "dwo", "dwp", "debuglink", "mini_debug_info"])
def test_a_bundle_holds_all_that_is_needed(tmp_path, monkeypatch, name):
    flags, step, expected = WAYS[name]
    (tmp_path / "built").mkdir()
    monkeypatch.chdir(tmp_path / "built")
    recording = build("gcc", "bfd", flags).recording(tmp_path)
    pconv(recording, *(step() or []), "--pack", "../syms.tar.zst", "-o", "../here.pprof")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree("built")
    assert own_functions(convert(recording).samples[0]) != expected
    pconv(recording, "--symbols", "syms.tar.zst", "-o", "there.pprof")
    assert (tmp_path / "there.pprof").read_bytes() == (tmp_path / "here.pprof").read_bytes()


def test_a_package_of_dwarf_5(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recording = build("clang", "lld", "-gsplit-dwarf -gdwarf-5").recording(tmp_path)
    shell("llvm-dwp -o app.dwp app.dwo; rm app.dwo")
    assert own_functions(convert(recording).samples[0]) == INLINED_STACK


@pytest.mark.parametrize("damage", [
    "rm app.dwo", "rm app.dwo; mkfifo app.dwo", "truncate -s 200 app.dwo",
    "echo 'int f(void) { return 1; }' | gcc -g -gsplit-dwarf -c -x c - -o app.o"])
def test_a_dwo_that_is_not_the_right_one_costs_only_the_inlined_frames(tmp_path, monkeypatch,
                                                                       damage):
    monkeypatch.chdir(tmp_path)
    recording = build("gcc", "bfd", "-gsplit-dwarf").recording(tmp_path)
    shell(damage)
    done = convert(recording, timeout=20)
    assert own_functions(done.samples[0]) == PHYSICAL_STACK and "app.dwo" in done.stderr


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_a_deleted_program_of_which_only_the_debug_file_is_left(tmp_path, monkeypatch, linker):
    monkeypatch.chdir(tmp_path)
    taken = build("clang", linker, "-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer")
    recording = taken.recording(tmp_path, path="/gone/app (deleted)")
    split_off("debug")
    os.remove("app")
    (sample,) = convert(recording, "--debug-dir", "debug").samples
    assert own_functions(sample)[:7] == INLINED_STACK[:7]
