"""What users of libconvert rely on: its soname, its symbols, and how it is built and installed."""
import os
import re

import pytest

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


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    run("make", "-s", "install", f"BUILD={os.path.relpath(BUILD, ROOT)}", f"DESTDIR={stage}",
        "PREFIX=/opt/pconv", cwd=ROOT)
    assert os.listdir(stage) == ["opt"]
    return stage / "opt/pconv"


def test_install(installed):
    assert run(installed / "bin/pconv", "--version").stdout.startswith("pconv ")
    for library in ("libconvert.a", "libconvert.so", "libconvert.so.1"):
        assert (installed / "lib" / library).is_file()
    # A link that led into the staging folder would break once the files are packaged.
    assert not os.path.isabs(os.readlink(installed / "lib/libconvert.so"))
    assert sorted(os.listdir(installed / "include/libconvert")) == HEADERS


@pytest.mark.parametrize("compiler, language", [("gcc", "c"), ("g++", "c++")])
def test_each_installed_header_stands_alone(installed, compiler, language):
    assert HEADERS
    for header in HEADERS:
        run(compiler, "-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{installed}/include",
            "-x", language, "-", input=f"#include <libconvert/{header}>\n")
