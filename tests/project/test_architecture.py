"""The page for newcomers is true: its files exist, and its reader compiles."""
import re

from support.commands import ROOT, run

PAGE = (ROOT / "docs/architecture.md").read_text()


def test_the_files_that_it_names_exist():
    named = set(re.findall(r"`([\w/-]+\.(?:[ch5]|py|map))`", PAGE)) - {"formats/NAME/reader.c"}
    tops = ["libconvert", "formats", "tests", "man"]
    files = [path.as_posix() for top in tops for path in (ROOT / top).rglob("*.*")
             if "node_modules" not in path.parts]
    assert len(named) > 20
    assert {name for name in named if not any(file.endswith("/" + name) for file in files)} == set()


def test_its_reader_compiles():
    (reader,) = re.findall(r"(?s)```c\n(.*?)```", PAGE)
    run("gcc", "-std=gnu11", "-D_GNU_SOURCE", "-Wall", "-Werror", "-fsyntax-only", "-xc", "-",
        "-Ilibconvert/include", "-Ilibconvert", "-I.", input=reader, cwd=ROOT)
