"""The indexes on disk: they change no answer, and nothing that happens to them costs one."""
import os
import random
import shutil
import stat
import subprocess
import time

import pytest

from support import aiming, toolchain
from support.commands import BUILD, TESTDATA, pconv, psym, run

SHAPES = "g++ -O2 -g shapes.cc"
MARK_SIZE = 128


def answers(program, *options, **how):
    """All that psym knows of every byte of code, columns and start lines included."""
    segment = toolchain.code_segment(program)
    every = range(segment.address, segment.address + segment.size + 1)
    addresses = random.Random(1).sample(every, min(len(every), 30000))
    done = psym("--llvm-symbolizer", "--verbose", "-e", program, *options, **how,
                input="".join(f"{address:#x}\n" for address in addresses))
    return done.stdout, done.stderr


def indexes(folder, kind="symbols"):
    return sorted(path for path in folder.glob(f"*.{kind}.pconv-index")
                  if path.stat().st_size > MARK_SIZE)


def own_copy(tmp_path, command=SHAPES):
    return shutil.copy(toolchain.build(command), tmp_path / "program")


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.mark.parametrize("build", [
    *(lambda command=command: toolchain.build(command) for command in [
        SHAPES, "clang++ -O2 -gdwarf-5 -gz shapes.cc", "g++ -O2 -g -flto shapes.cc",
        "g++ -O2 -gdwarf-4 -ffunction-sections -Wl,--gc-sections shapes.cc", "g++ -O2 shapes.cc",
        "g++ -O2 -g -Wl,--build-id=none shapes.cc", "g++ -O2 -s shapes.cc"]),
    toolchain.build_go, lambda: toolchain.build_rust("v0")])
def test_the_index_gives_the_same_answers(build, cache):
    program = build()
    expected = answers(program, "--no-cache")
    psym("--cache-dir", cache, "--index", program)
    assert len(indexes(cache)) == 1
    assert answers(program, "--cache-dir", cache) == expected


def test_the_second_run_builds_it_and_the_third_uses_it(cache):
    program = toolchain.build(SHAPES)
    expected = answers(program, "--no-cache")
    assert answers(program, "--cache-dir", cache) == expected and not indexes(cache)
    assert answers(program, "--cache-dir", cache) == expected
    (index,) = indexes(cache)
    os.utime(index, (1, 1))
    inode = index.stat().st_ino
    assert answers(program, "--cache-dir", cache) == expected
    assert index.stat().st_ino == inode and index.stat().st_mtime > 1


@pytest.mark.parametrize("format", ["pprof", "jsonl", "flamegraph"])
def test_conversions_and_reports_are_the_same(tmp_path, cache, format):
    program = toolchain.build(SHAPES)
    path = aiming.aim(program, toolchain.every_address(toolchain.symbols(program))[::7])

    def convert(*options):
        done = pconv(path, "-v", "-t", format, "--report",
                     tmp_path / "report", *options, text=False)
        return done.stdout, done.stderr, (tmp_path / "report").read_text()
    expected = convert("--no-cache")
    assert [convert("--cache-dir", cache) for _ in range(3)] == [expected] * 3
    assert indexes(cache)


def test_one_batch_is_one_run(tmp_path, cache):
    program = toolchain.build(SHAPES)
    inputs = [aiming.aim(program, [toolchain.starts(program)["main"]]) for _ in range(3)]
    pconv("--out-dir", tmp_path / "out", "-t", "pprof", "--memory-limit", "1", "--cache-dir", cache,
          *inputs)
    assert list(cache.iterdir()) and not indexes(cache)


def test_a_debug_file_that_arrives_later_is_used(tmp_path, cache):
    program, store = own_copy(tmp_path), tmp_path / "store"
    expected = answers(program, "--no-cache")
    run("objcopy", "--only-keep-debug", program, tmp_path / "saved")
    run("strip", program)
    store.mkdir()
    options = "--cache-dir", cache, "--debug-dir", store
    psym(*options, "--index", program)
    assert "shapes.cc" not in answers(program, *options)[0]
    (tmp_path / "saved").rename(store / f"{toolchain.build_id(program)}.debug")
    assert [answers(program, *options) for _ in range(3)] == [expected] * 3


def test_other_content_under_the_same_build_id_size_and_time_is_noticed(tmp_path, cache):
    program = own_copy(tmp_path)
    time.sleep(0.05)  # or its times are too fresh to be relied on, and are not put to the test
    psym("--cache-dir", cache, "--index", program)
    before = program.stat()
    with open(program, "r+b") as file:
        content = file.read().replace(b"shapes.cc", b"shades.cc")
        file.seek(0)
        file.write(content)
    os.utime(program, ns=(before.st_atime_ns, before.st_mtime_ns))
    got = answers(program, "--cache-dir", cache)
    assert got == answers(program, "--no-cache") and "shades.cc" in got[0]


def test_a_copy_uses_the_index_of_its_original(tmp_path, cache):
    psym("--cache-dir", cache, "--index", toolchain.build(SHAPES))
    (index,) = indexes(cache)
    os.utime(index, (1, 1))
    inode = index.stat().st_ino
    answers(own_copy(tmp_path), "--cache-dir", cache)
    assert list(cache.iterdir()) == [index]
    assert index.stat().st_ino == inode and index.stat().st_mtime > 1


def flip(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1:]


@pytest.mark.parametrize("damage", [
    lambda c: b"", lambda c: c[:50], lambda c: c[:len(c) // 2], lambda c: c + b"x",
    lambda c: flip(c, 0), lambda c: flip(c, 24), lambda c: flip(c, len(c) // 2),
    lambda c: c[:MARK_SIZE] + bytes(len(c) - MARK_SIZE)],
    ids=["empty", "header cut", "cut", "longer", "magic", "other release", "one bit", "zeros"])
def test_a_damaged_index_is_rebuilt(cache, damage):
    program = toolchain.build(SHAPES)
    psym("--cache-dir", cache, "--index", program)
    (index,) = indexes(cache)
    whole = index.read_bytes()
    index.write_bytes(damage(whole))
    assert answers(program, "--cache-dir", cache) == answers(program, "--no-cache")
    assert index.read_bytes()[MARK_SIZE:] == whole[MARK_SIZE:]


def test_many_processes_share_the_folder_and_kills_leave_nothing_half_written(cache):
    program = toolchain.build_go()
    main = hex(toolchain.starts(program)["main.main"])
    command = [BUILD / "bin/psym", "--cache-dir", cache, "-e", program, main]
    expected = psym("--no-cache", "-e", program, main).stdout
    for delay in range(10):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as victim:
            time.sleep(delay / 200)
            victim.kill()
    running = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(8)]
    assert {process.communicate()[0] for process in running} == {expected}
    assert run(*command).stdout == expected
    assert len(indexes(cache)) == 1
    assert {path.stat().st_size for path in cache.iterdir()} == {indexes(cache)[0].stat().st_size}


def test_it_is_private(tmp_path):
    psym("--index", TESTDATA / "demo", env={"HOME": str(tmp_path)}, umask=0)
    folder = tmp_path / ".cache/pconv"
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}


def test_links_and_files_that_others_can_write_are_not_used(tmp_path, cache):
    program = toolchain.build(SHAPES)
    psym("--cache-dir", cache, "--index", program)
    (index,) = indexes(cache)
    index.chmod(0o666)
    os.utime(index, (1, 1))
    answers(program, "--cache-dir", cache)
    assert index.stat().st_mtime == 1

    (tmp_path / "precious").write_text("keep")
    index.unlink()
    index.symlink_to(tmp_path / "precious")
    answers(program, "--cache-dir", cache)
    psym("--cache-dir", cache, "--index", program)
    assert (tmp_path / "precious").read_text() == "keep" and not index.is_symlink()


def test_the_limit_drops_what_was_used_least(cache):
    programs = [toolchain.build(f"g++ -O{level} -g shapes.cc") for level in (1, 2, 3)]
    psym("--cache-dir", cache, "--index", *programs)
    (cache / "notes.txt").write_text("not ours")
    for age, program in enumerate(programs):
        (index,) = cache.glob(f"{toolchain.build_id(program)}-*")
        os.utime(index, (1000 + age, 1000 + age))
    limit = sum(index.stat().st_blocks * 512 for index in indexes(cache)) - 1
    psym("--cache-dir", cache, "--cache-limit", limit, "-e", programs[0], "0")
    assert {path.name.split("-")[0] for path in cache.iterdir()} == {
        toolchain.build_id(programs[0]), toolchain.build_id(programs[2]), "notes.txt"}


def test_an_index_beyond_the_limit_is_not_kept(cache):
    program, options = toolchain.build(SHAPES), ("--cache-dir", cache, "--cache-limit", "8K")
    assert "--cache-limit" in psym(*options, "--index", program, status=1).stderr
    assert [answers(program, *options) for _ in range(3)] == [answers(program, "--no-cache")] * 3
    assert not indexes(cache)


@pytest.mark.parametrize("home", [None, "missing", "/proc", "/dev/null"])
def test_a_home_that_cannot_be_used_costs_nothing(tmp_path, home):
    program = toolchain.build(SHAPES)
    environment = {"HOME": str(tmp_path / home)} if home else {}
    assert [answers(program, env=environment) for _ in range(3)] == [
        answers(program, "--no-cache")] * 3
    assert not list(tmp_path.iterdir())
    assert psym("--index", program, env=environment,
                status=1 if home and home[0] == "/" else 2).stderr


def test_the_folder_follows_xdg_and_no_cache_writes_nothing(tmp_path):
    environment = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "xdg")}
    psym("--no-cache", "-e", TESTDATA / "demo", "0", env=environment)
    assert not list(tmp_path.iterdir())
    psym("--index", TESTDATA / "demo", env=environment)
    assert indexes(tmp_path / "xdg/pconv") and not (tmp_path / ".cache").exists()


def test_split_dwarf_is_read_anew_each_time(tmp_path, cache):
    run("g++", "-O2", "-g", "-gsplit-dwarf", toolchain.PROGRAMS / "shapes.cc", "-o", "program",
        cwd=tmp_path)
    program = tmp_path / "program"
    assert "split DWARF" in psym("--cache-dir", cache, "--index", program, status=1).stderr
    whole = [answers(program, "--cache-dir", cache) for _ in range(3)]
    next(tmp_path.glob("*.dwo")).unlink()
    assert answers(program, "--cache-dir", cache) == answers(program, "--no-cache") != whole[2]


def test_the_kernels_index_gives_the_same_answers(cache):
    with open("/proc/kallsyms") as listing:
        starts = [int(line.split()[0], 16) for line in listing if line.split()[1] in "tT"]
    if not any(starts):
        pytest.skip("the kernel hides its addresses")
    # BPF programs come and go while the tests run, so only the kernel's own code is compared.
    addresses = "".join(f"{start + 1:x}\n" for start in sorted(starts)[:20000:7])

    def names(*options):
        return psym("-p", os.getpid(), *options, "-", input=addresses).stdout
    expected = names("--no-cache")
    assert [names("--cache-dir", cache) for _ in range(3)] == [expected] * 3
    assert len(indexes(cache, "kallsyms")) == 1 and expected.count("??") < expected.count("\n") / 10
