"""Installs the build that is under test, and builds programs against that through pkg-config."""
import functools
import os
import pathlib
import shlex
import tempfile

from .commands import BUILD, ROOT, run

COMMANDS = sorted(path.name for path in BUILD.glob("bin/*"))
STRICT = ["-Wall", "-Wextra", "-Werror"]


def make(*words, **how):
    # -o takes the build as it is. Paths that the outer make was given must not redirect this one.
    outer = ("MAKEFLAGS", "DESTDIR", "LIBDIR", "ZSHDIR")
    run("make", "-s", "-o", "all", f"BUILD={os.path.relpath(BUILD, ROOT)}", *words, cwd=ROOT,
        env={name: value for name, value in os.environ.items() if name not in outer}, **how)


@functools.cache
def prefix():
    folder = pathlib.Path(tempfile.mkdtemp(prefix="installed-"))
    make("install", f"PREFIX={folder}")
    return folder


def environment():
    """That of a user who installed under a prefix of their own."""
    return os.environ | {"PATH": f"{prefix()}/bin:{os.environ['PATH']}",
                         "PKG_CONFIG_PATH": f"{prefix()}/lib/pkgconfig",
                         "LD_LIBRARY_PATH": f"{prefix()}/lib"}


def pkg_config(libdir, *words):
    return run("pkg-config", *words, "libconvert",
               env=os.environ | {"PKG_CONFIG_PATH": f"{libdir}/pkgconfig"}).stdout.split()


def flags(*words):
    return pkg_config(prefix() / "lib", *words)


def libraries(static=False):
    if static:
        return ["-l:libconvert.a" if word == "-lconvert" else word
                for word in flags("--libs", "--static")]
    return [*flags("--libs"), f"-Wl,-rpath,{prefix()}/lib"]


def compiler():
    """As the library was compiled, since a sanitized library needs a sanitized program."""
    return shlex.split(" ".join(os.environ.get(name, default) for name, default in
                                [("CC", "cc"), ("CFLAGS", "-O2"), ("LDFLAGS", "")])) + STRICT


def compile_c(source, name, *words):
    program = pathlib.Path(tempfile.mkdtemp(prefix="program-"), name)
    run(*compiler(), *flags("--cflags"), source, "-o", program, *words)
    return program
