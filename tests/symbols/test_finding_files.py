"""Finding a module's binary and debug file, and refusing any that is not the recorded one."""
import os
import pathlib
import shutil
import time

import pytest

from support.aiming import AIMED, aim, assert_same_chains, chains, leaves
from support.commands import TESTDATA, convert, pconv, run
from support.perfdata import PerfData
from support.toolchain import build, build_id, every_address, llvm_chains, symbols

COMMAND = "clang -g -O2 chains.c other_unit.c"
# The same code at the same addresses: only a check of identity can tell the two builds apart.
IMPOSTOR = " -Dholder=impost"


class Subject:
    """A program, the addresses to sample, and the chains that its full build gives them."""

    def __init__(self, command):
        self.program, self.impostor = build(command), build(command + IMPOSTOR)
        self.build_id = build_id(self.program)
        self.addresses = every_address(s for s in symbols(self.program) if s.name == "holder")
        self.expected = llvm_chains(self.program, self.addresses)

    def recorded_at(self, path, **how):
        return aim(self.program, self.addresses, path, **how)

    def recorded_by_inode(self, path):
        """As perf pipes it on this machine: no build id, only where the file was on disk."""
        host, status = os.uname(), os.stat(path)
        data = PerfData(AIMED, hostname=host.nodename, osrelease=host.release, arch=host.machine)
        return self.recorded_at(path, data=data, pipe=True, inode=status.st_ino,
                                device=(os.major(status.st_dev), os.minor(status.st_dev)))

    def debug_path(self, folder):
        return folder / ".build-id" / self.build_id[:2] / f"{self.build_id[2:]}.debug"

    def assert_named(self, conversion, verified=True):
        assert_same_chains(self.addresses, chains(conversion), self.expected)
        module = conversion.module("app")
        assert (module["source"], module["verified"]) == ("dwarf", verified)

    def assert_unnamed(self, conversion):
        assert leaves(conversion) == [None] * len(self.addresses)
        module = conversion.module("app")
        assert (module["named"], module["unnamed"]) == (0, len(self.addresses))
        assert module["reason"]
        assert module["path"] in conversion.stderr

    def assert_refused(self, conversion):
        self.assert_unnamed(conversion)
        assert conversion.module("app")["source"] is None
        assert conversion.report["warnings"]


@pytest.fixture(scope="module")
def subject():
    return Subject(COMMAND)


@pytest.fixture
def app(tmp_path):
    """Where the program was when it was recorded."""
    return tmp_path / "app"


def copy(program, path, *objcopy_options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if objcopy_options:
        run("objcopy", *objcopy_options, program, path)
    else:
        shutil.copy(program, path)
    return path


@pytest.mark.parametrize("binary_is_left", [True, False], ids=["with-binary", "alone"])
@pytest.mark.parametrize("linking", ["", " -fuse-ld=lld", " -no-pie"])
def test_debug_file_by_build_id(linking, binary_is_left, app, tmp_path):
    subject = Subject(COMMAND + linking)
    copy(subject.program, subject.debug_path(tmp_path / "debug"), "--only-keep-debug")
    if binary_is_left:
        copy(subject.program, app, "--strip-all")
    subject.assert_named(convert(subject.recorded_at(app), "--debug-dir", tmp_path / "debug"))


def test_a_debug_file_filed_under_the_wrong_build_id_is_refused(subject, app, tmp_path):
    copy(subject.impostor, subject.debug_path(tmp_path / "debug"), "--only-keep-debug")
    copy(subject.program, app, "--strip-all")
    subject.assert_unnamed(convert(subject.recorded_at(app), "--debug-dir", tmp_path / "debug"))


@pytest.mark.parametrize("has_build_id", [True, False], ids=["build-id", "checksum-only"])
@pytest.mark.parametrize("place", ["app.dbg", ".debug/app.dbg"])
def test_debuglink_is_followed_until_it_goes_stale(place, has_build_id, app, tmp_path):
    subject = Subject(COMMAND + ("" if has_build_id else " -Wl,--build-id=none"))
    debug = copy(subject.program, tmp_path / place, "--only-keep-debug")
    copy(subject.program, app, "--strip-all", f"--add-gnu-debuglink={debug}")
    recording = subject.recorded_at(app) if has_build_id else subject.recorded_by_inode(app)
    subject.assert_named(convert(recording), verified=has_build_id)

    copy(subject.impostor, debug, "--only-keep-debug")
    subject.assert_unnamed(convert(recording))


def test_the_c_library_is_named_from_the_systems_debug_files():
    libc = pathlib.Path(run("gcc", "-print-file-name=libc.so.6").stdout.strip()).resolve()
    addresses = every_address(s for s in symbols(libc) if s.name.startswith("malloc@"))
    expected = llvm_chains(libc, addresses)
    assert max(map(len, expected)) > 1, "libc6-dbg is missing"
    found = chains(convert(aim(libc, addresses)))
    assert {chain[-1].function for chain in found} == {"malloc"}

    def lines(chain):
        """The library is built with relative paths, which tools join in different ways."""
        return [(os.path.basename(place.file or ""), place.line) for place in chain]

    assert_same_chains(addresses, [*map(lines, found)], [*map(lines, expected)])


@pytest.mark.parametrize("rebuilt", [False, True], ids=["removed", "rebuilt"])
def test_perfs_build_id_cache(subject, rebuilt, app, tmp_path):
    at_home = {**os.environ, "HOME": str(tmp_path)}
    run("perf", "buildid-cache", "--add", copy(subject.program, app), env=at_home)
    app.unlink()
    if rebuilt:
        copy(subject.impostor, app)
    subject.assert_named(convert(subject.recorded_at(app), env=at_home))


def test_debug_dir_is_searched_by_name_and_checked(subject, tmp_path):
    recording = subject.recorded_at("/nowhere/app")
    wrong = copy(subject.impostor, tmp_path / "wrong/app").parent
    right = copy(subject.program, tmp_path / "right/app").parent
    subject.assert_refused(convert(recording, "--debug-dir", wrong))
    subject.assert_named(convert(recording, "--debug-dir", wrong, "--debug-dir", right))


def test_a_deleted_file_is_found_again_by_its_path(subject, app):
    copy(subject.program, app)
    conversion = convert(subject.recorded_at(f"{app} (deleted)"))
    assert_same_chains(subject.addresses, chains(conversion), subject.expected)


@pytest.mark.parametrize("in_table", [False, True], ids=["in-mapping", "in-table"])
def test_another_build_is_refused_with_a_warning(subject, in_table, app):
    data = PerfData(AIMED)
    if in_table:
        data.build_id(app, subject.build_id)
    recording = subject.recorded_at(app, data=data, build_id=None if in_table else subject.build_id)
    copy(subject.program, app)
    subject.assert_named(convert(recording))

    copy(subject.impostor, app)
    conversion = convert(recording)
    subject.assert_refused(conversion)
    assert "build id" in conversion.stderr
    assert conversion.module("app")["build_id"] == subject.build_id


@pytest.mark.parametrize("make", [
    lambda path, elf: None,
    lambda path, elf: path.mkdir(),
    lambda path, elf: os.mkfifo(path),
    lambda path, elf: path.write_bytes(b""),
    lambda path, elf: path.write_bytes(b"#!/bin/sh\n" * 100),
    lambda path, elf: path.write_bytes(elf[:2000]),
], ids=["missing", "folder", "fifo", "empty", "script", "cut"])
def test_an_unusable_binary_costs_only_its_names(subject, make, app):
    make(app, subject.program.read_bytes())
    subject.assert_unnamed(convert(subject.recorded_at(app)))


def test_without_build_ids_the_same_file_is_used_but_unverified(subject, app):
    copy(subject.program, app)
    subject.assert_named(convert(subject.recorded_by_inode(app)), verified=False)


def test_without_build_ids_another_inode_is_refused(subject, app, tmp_path):
    copy(subject.program, app)
    # Older than the recording, so that only the inode gives it away.
    replacement = copy(subject.impostor, tmp_path / "replacement")
    recording = subject.recorded_by_inode(app)
    replacement.rename(app)
    os.utime(recording, (time.time() + 3600,) * 2)
    subject.assert_refused(convert(recording))


def test_without_build_ids_a_file_overwritten_since_is_refused(subject, app):
    recording = subject.recorded_by_inode(copy(subject.program, app))
    os.utime(recording, (time.time() - 3600,) * 2)
    app.write_bytes(subject.impostor.read_bytes())
    subject.assert_refused(convert(recording))


@pytest.mark.parametrize("order", [1, -1])
def test_a_binary_that_one_input_leads_to_names_the_others(tmp_path, order):
    (tmp_path / "lost").mkdir()
    (tmp_path / "found").mkdir()
    for folder in "lost", "found":
        shutil.copy(TESTDATA / "demo.data", tmp_path / folder)
    shutil.copy(TESTDATA / "demo", tmp_path / "found")
    lost, found = tmp_path / "lost/demo.data", tmp_path / "found/demo.data"
    expected = pconv(found, found, "-t", "collapsed").stdout
    assert pconv(lost, lost, "-t", "collapsed").stdout != expected
    assert pconv(*[lost, found][::order], "-t", "collapsed").stdout == expected
