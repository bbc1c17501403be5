"""Builds the test programs, each once a run, and asks binutils and LLVM what is in them."""
import functools
import json
import os
import pathlib
import re
import shutil
import tempfile
from collections import namedtuple

import pytest

from .commands import ROOT, run

PROGRAMS = ROOT / "tests/programs"

Symbol = namedtuple("Symbol", "name start size")
Segment = namedtuple("Segment", "offset address size")
Place = namedtuple("Place", "function file line")


def runtime(package, program):
    """A program that ./bootstrap has taken from conda-forge, or else one on PATH."""
    found = shutil.which(program, path=ROOT / "build/runtimes" / package / "bin")
    return found or shutil.which(program) or pytest.skip(f"there is no {program}")


def _new_path(name):
    return pathlib.Path(tempfile.mkdtemp(prefix="program-"), name)


@functools.cache
def build(command):
    """Runs a C or C++ compiler in tests/programs. The result is shared: copy it to change it."""
    compiler, *arguments = command.split()
    program = _new_path("program")
    run(compiler, "-Wl,--build-id", *arguments, "-o", program, cwd=PROGRAMS)
    return program


@functools.cache
def build_go():
    program = _new_path("gopher")
    # Before 1.24, Go's linker writes a GNU build id only when it is given one.
    run("go", "build", "-ldflags=-B 0x" + "60" * 20, "-o", program, "gopher.go", cwd=PROGRAMS)
    return program


@functools.cache
def build_rust(mangling):
    program = _new_path("crab")
    # Asking for the legacy mangling by name is an unstable option.
    rustc = runtime("rust", "rustc")
    run(rustc, "-O", "-g", "-Zunstable-options", f"-Csymbol-mangling-version={mangling}",
        "-Clink-arg=-Wl,--build-id", "-o", program, "crab.rs",
        cwd=PROGRAMS, env={**os.environ, "RUSTC_BOOTSTRAP": "1"})
    return program


def assemble(text, *flags):
    """A shared library that holds nothing but this assembly."""
    library = _new_path("liblayout.so")
    run("gcc", "-shared", "-nostdlib", "-Wl,--build-id,-z,noexecstack", *flags, "-o", library,
        "-x", "assembler", "-", input=f".text\n{text}\n")
    return library


def build_id(path):
    found = re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)
    return found and found[1]


def code_segment(path):
    (segment,) = re.findall(r"LOAD +(\S+) (\S+) \S+ \S+ (\S+) [R ][W ]E",
                            run("readelf", "-lW", path).stdout)
    return Segment(*(int(number, 16) for number in segment))


def symbols(path):
    """The functions that have a size, from both symbol tables, by address."""
    rows = re.findall(r"^ *\d+: (\w+) +(\w+) FUNC +\w+ +\w+ +\d+ (.+)$",
                      run("readelf", "-sW", path).stdout, re.MULTILINE)
    found = {Symbol(name, int(start, 16), int(size, 0)) for start, size, name in rows}
    return sorted((s for s in found if s.size), key=lambda s: (s.start, s.name))


def starts(path):
    return {symbol.name: symbol.start for symbol in symbols(path)}


def every_address(functions):
    return sorted({s.start + at for s in functions for at in range(s.size)})


def llvm_chains(path, addresses):
    """Each address's inline chain, innermost first and not demangled, from llvm-symbolizer."""
    done = run("llvm-symbolizer", "--output-style=JSON", "--no-demangle", f"--obj={path}",
               input="".join(f"{address:#x}\n" for address in addresses))
    return [[place(frame["FunctionName"], frame["FileName"], frame["Line"])
             for frame in json.loads(line)["Symbol"]] for line in done.stdout.splitlines()]


def place(function, file, line):
    """Tools spell paths differently, and differ on whether line 0 is in a file."""
    return Place(function or None, os.path.normpath(file) if file and line else None, line or 0)


def demangle(names):
    """Maps each name to what c++filt makes of it."""
    names = sorted(names)
    return dict(zip(names, run("c++filt", "-i", input="\n".join(names)).stdout.splitlines()))
