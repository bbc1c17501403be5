"""What users of libconvert rely on: its soname, its symbols, and how it is built and installed."""
import os
import re

import pytest

from support import installation
from support.commands import BUILD, ROOT, run

HEADERS = sorted(header.name for header in ROOT.glob("libconvert/include/libconvert/*.h"))


def test_soname():
    dynamic = run("readelf", "-d", BUILD / "lib/libconvert.so").stdout
    assert re.findall(r"soname: \[(.*)]", dynamic) == ["libconvert.so.1"]


@pytest.mark.parametrize("library, table", [("libconvert.so", "-D"), ("libconvert.a", "-g")])
def test_exported_symbols(library, table):
    """Add a new function to exported-symbols.txt. Taking one out needs a new soname."""
    promised = (ROOT / "tests/exported-symbols.txt").read_text().split()
    assert all(name.startswith("pconv_") for name in promised)
    listing = run("nm", table, "--defined-only", BUILD / "lib" / library).stdout
    # Absolute symbols (A) name versions, and ASan adds symbols of its own.
    names = re.findall(r"(?m)^\w+ [^A] ([^@\s]+)", listing)
    assert {name for name in names if "asan" not in name} == set(promised)


def test_make_names_a_missing_library(tmp_path):
    """pkg-config is shown every library of this machine but one."""
    search = run("pkg-config", "--variable=pc_path", "pkg-config").stdout.strip().split(":")
    descriptions = {name: f"{folder}/{name}" for folder in search if os.path.isdir(folder)
                    for name in os.listdir(folder) if name != "libdw.pc"}
    (tmp_path / "pkgconfig").mkdir()
    for name, path in descriptions.items():
        (tmp_path / "pkgconfig" / name).symlink_to(path)
    hidden = {"PKG_CONFIG_LIBDIR": str(tmp_path / "pkgconfig"), "PKG_CONFIG_PATH": ""}
    done = run("make", "-s", f"BUILD={tmp_path}/build", cwd=ROOT, env=os.environ | hidden, status=2)
    assert "libdw" in done.stderr
    assert "libzstd" not in done.stderr


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.mark.parametrize("settings, lib", [
    ([], "opt/pconv/lib"), (["LIBDIR=/opt/pconv/lib64"], "opt/pconv/lib64"),
    (["LIBDIR=/elsewhere"], "elsewhere")])
def test_install_and_uninstall(tmp_path, settings, lib):
    settings = [f"DESTDIR={tmp_path}", "PREFIX=/opt/pconv", *settings]
    installation.make("install", *settings, umask=0o077)
    expected = ["share/man/man3/libconvert.3", "share/man/man5/pconv-formats.5"]
    expected += [f"include/libconvert/{header}" for header in HEADERS]
    for name in installation.COMMANDS:
        expected += [f"bin/{name}", f"share/man/man1/{name}.1", f"share/zsh/site-functions/_{name}",
                     f"share/bash-completion/completions/{name}"]
    assert files(tmp_path) == {f"opt/pconv/{path}" for path in expected} | {
        f"{lib}/{name}" for name in
        ["libconvert.a", "libconvert.so", "libconvert.so.1", "pkgconfig/libconvert.pc"]}
    assert all(path.stat().st_mode & 0o004 for path in tmp_path.rglob("*"))

    # Nothing may lead into the staging folder, which is gone once the files are packaged.
    assert os.readlink(tmp_path / lib / "libconvert.so") == "libconvert.so.1"
    assert installation.pkg_config(tmp_path / lib, "--cflags", "--libs") == [
        "-I/opt/pconv/include", f"-L/{lib}", "-lconvert"]
    assert run(tmp_path / "opt/pconv/bin/pconv", "--version").stdout.split() == [
        "pconv", *installation.pkg_config(tmp_path / lib, "--modversion")]

    (tmp_path / "opt/pconv/bin/neighbour").touch()
    installation.make("uninstall", *settings)
    assert files(tmp_path) == {"opt/pconv/bin/neighbour"}
    assert not list(tmp_path.rglob("libconvert"))


@pytest.mark.parametrize("compiler", [
    "gcc -x c -std=c99", "clang -x c -std=c99", "g++ -x c++ -std=c++11", "clang++ -x c++"])
def test_each_installed_header_stands_alone(compiler):
    assert HEADERS
    for header in HEADERS:
        # ISO C forbids a file that declares nothing, which a header of macros would make it.
        run(*compiler.split(), "-fsyntax-only", *installation.STRICT, "-pedantic",
            *installation.flags("--cflags"), "-",
            input=f"#include <libconvert/{header}>\nextern int something;\n")
