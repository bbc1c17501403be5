"""Code that runs from elsewhere than its file: from a memfd, or from a copy on anonymous pages."""
import os
import pathlib
import re

import pytest

from support import releases
from support.aiming import AIMED, LOAD_BIAS, PID, leaves, save
from support.attaching import attach, perf_record, serving
from support.commands import convert, psym_json
from support.perfdata import PerfData
from support.releases import assert_named, assert_unnamed, install
from support.texts import read
from support.toolchain import build, build_id, code_segment, starts

MEMFD = "memfd:app"
HUGE_PAGE = 2 << 20

# The padding puts the busy functions into the part that is moved.
LAYOUTS = {"all": "", "front": "-DTAIL=0x40000", "back": "-DPADDING=0x40000", "memfd": ""}


def mover(part, folder, release=releases.that_ran):
    """The installed program, and how to run it so that it moves this part."""
    app = install(release(f"mover.c {LAYOUTS[part]}"), folder / "bin/app")
    return app, {"env": os.environ | {"MOVE": part}}


def mappings(pid):
    return pathlib.Path(f"/proc/{pid}/maps").read_text()


@pytest.mark.parametrize("options", ["", "--buildid-mmap", "-o -"])
def test_a_memfd_is_named_from_a_copy_of_its_program(options, tmp_path):
    app, how = mover("memfd", tmp_path)
    recording = perf_record(tmp_path / "perf.data", ["-g", "-N", *options.split()], app, **how)
    assert_named(convert(recording, "--debug-dir", app.parent), MEMFD)
    install(releases.shifted(), app)
    assert_unnamed(convert(recording, "--debug-dir", app.parent), MEMFD)


def test_a_memfd_is_found_by_its_build_id(tmp_path):
    app, how = mover("memfd", tmp_path)
    recording = perf_record(tmp_path / "perf.data", ["-g", "-N", "--buildid-mmap"], app, **how)
    install(app, tmp_path / f"store/.build-id/{build_id(app)[:2]}/{build_id(app)[2:]}")
    mover("memfd", tmp_path, releases.renamed)
    assert_unnamed(convert(recording, "--debug-dir", app.parent), MEMFD)
    assert_named(convert(recording, "--debug-dir", tmp_path / "store"), MEMFD)


def test_a_memfd_is_read_while_its_process_runs(tmp_path):
    app, how = mover("memfd", tmp_path)
    with serving(app, "serve", **how) as pid:
        app.unlink()
        recording = attach(tmp_path / "perf.data", pid)
        assert_named(convert(recording), MEMFD)
    conversion = convert(recording)
    assert_unnamed(conversion, MEMFD)
    assert "--debug-dir" in conversion.stderr


@pytest.mark.parametrize("options", ["-g", "-g --buildid-mmap", "-g -o -",
                                     "--call-graph dwarf,2048"])
@pytest.mark.parametrize("part", ["all", "front", "back"])
def test_text_that_moves_during_the_recording(part, options, tmp_path):
    app, how = mover(part, tmp_path)
    recording = perf_record(tmp_path / "perf.data", ["-N", *options.split()], app, **how)
    assert_named(convert(recording))
    mover(part, tmp_path, releases.renamed)
    assert_unnamed(convert(recording))


@pytest.mark.parametrize("options", [[], ["-B"]], ids=["ids", "no-ids"])
@pytest.mark.parametrize("part", ["front", "back"])
def test_text_that_had_moved_before_perf_attached(part, options, tmp_path):
    app, how = mover(part, tmp_path)
    with serving(app, "serve", **how) as pid:
        recording = attach(tmp_path / "perf.data", pid, *options)
    assert_named(convert(recording))


@pytest.mark.parametrize("part", ["all", "front", "back"])
def test_moved_text_in_the_maps_of_a_process(part, tmp_path):
    app, how = mover(part, tmp_path)
    with serving(app, "serve", **how) as pid:
        maps = mappings(pid)
        address = int(maps.partition("-")[0], 16) + starts(app)["ran_inner"]
        assert "ran_inner" in str(psym_json("--pid", pid, hex(address)))
    anonymous = re.findall(r"(?m)^(\w+)-(\w+) r-xp 0+ 00:00 0 *$", maps)
    assert any(int(start, 16) <= address < int(end, 16) for start, end in anonymous)
    (tmp_path / "maps").write_text(maps)
    conversion = read(f"@[\n    {address:#x}\n]: 1\n", "--maps", tmp_path / "maps")
    assert leaves(conversion) == ["ran_inner"]


@pytest.mark.parametrize("old, new", [
    ("", ""), ("2000-3000 r--p 2000", "2000-3000 r--p 1000"), ("2000 0:0 5", "2000 0:0 6"),
    ("2000-3000 r--p 2000", "3000-4000 r--p 3000")], ids=["fits", "offset", "inode", "apart"])
def test_only_an_exact_gap_in_a_file_holds_its_text(old, new, tmp_path):
    maps = "0-1000 r--p 0 0:0 5 /app\n1000-2000 r-xp 0 0:0 0\n2000-3000 r--p 2000 0:0 5 /app\n"
    (tmp_path / "maps").write_text(maps.replace(old, new))
    (sample,) = read("@[\n    0x1100\n]: 1\n", "--maps", tmp_path / "maps").samples
    assert (sample["frames"][0].get("module") == "/app") == (not old)


def large_library():
    return build(f"{releases.COMPILE} -shared -fPIC -DRELEASE=ran -DPADDING=0x300000"
                 " -DTAIL=0x300000")


def leaf_under(path, start, size):
    """The name in a large library, once other memory has been mapped over part of its text."""
    library, data = large_library(), PerfData(AIMED)
    code, base = code_segment(library), LOAD_BIAS + 16 * HUGE_PAGE
    data.comm(PID, "app", exec=True)
    data.mmap(PID, LOAD_BIAS, 0x1000, "/srv/app", inode=5)
    data.mmap(PID, base + code.address, code.size, library, code.offset, build_id=build_id(library))
    data.mmap(PID, base + start, size, path, inode=9 * ("hugetlbfs" in path))
    data.sample(PID, user=[base + starts(library)["ran_inner"]])
    (leaf,) = leaves(convert(save(data)))
    return leaf


@pytest.mark.parametrize("path", ["//anon", "/anon_hugepage (deleted)", "/memfd:text (deleted)",
                                  "/dev/hugepages/libhugetlbfs.tmp.x1 (deleted)"])
def test_whole_huge_pages_over_a_library_hold_its_text(path):
    assert leaf_under(path, HUGE_PAGE, HUGE_PAGE) == "ran_inner"


@pytest.mark.parametrize("start, size", [(0x300000, 0x10000), (HUGE_PAGE, 8 * HUGE_PAGE)])
def test_other_memory_where_a_library_was_is_not_its_text(start, size):
    """No record says that a library was unloaded, and a JIT may be given its addresses."""
    assert leaf_under("//anon", start, size) is None
