"""Includes point one way, and nothing is declared that nobody uses."""
import collections
import re

import pytest

from support.commands import ROOT

LAYERS = [["base"], ["profile", "process", "events"], ["symbols"], ["unwind"], ["ingest"],
          ["formats"], ["pipeline"]]
RANKS = {room: rank for rank, rooms in enumerate(LAYERS) for room in rooms}
SOURCES = {path.relative_to(ROOT).as_posix(): path.read_text()
           for top in ("libconvert", "formats", "cmd") for path in (ROOT / top).rglob("*.[ch]")}


def may_include(source, header):
    """Headers in quotes are the private ones."""
    room, other = source.removeprefix("libconvert/").split("/")[0], header.split("/")[0]
    if room == "cmd":
        return f"cmd/{header}" in SOURCES and other in ("common", source.split("/")[1])
    if header.endswith(".inc"):
        return room == "formats"
    return room in RANKS and other in RANKS and (room == other or RANKS[other] < RANKS[room])


def test_includes_point_one_way():
    includes = [(source, header) for source, text in SOURCES.items()
                for header in re.findall(r'#include "(.*)"', text)]
    assert len(includes) > 500 and [pair for pair in includes if not may_include(*pair)] == []


@pytest.mark.parametrize("source, header", [
    ("libconvert/base/a.c", "model/profile.h"), ("libconvert/process/a.c", "model/profile.h"),
    ("formats/perf/a.c", "convert/job.h"), ("cmd/pconv/a.c", "base/text.h"),
    ("libconvert/include/libconvert/a.h", "base/text.h"),
    ("libconvert/base/a.c", "../symbols/a.h")])
def test_the_rule_can_fail(source, header):
    assert not may_include(source, header)


def test_no_private_function_or_macro_is_dead():
    uses = collections.Counter(re.findall(r"\w+", "".join(SOURCES.values())))
    fewest = {}
    for source, text in SOURCES.items():
        if "/include/" not in source:
            fewest.update({name: 2 for name in re.findall(r"(?m)^#define (\w+)", text)})
        if "/include/" not in source and source.endswith(".h"):
            for line, name in re.findall(r"(?m)^(\w[^(;\n]*\b(\w+))\((?!\*)", text):
                fewest[name] = 2 if "static" in line or "typedef" in line else 3
    assert len(fewest) > 500
    for_libraries = {"HAVE_DECL_BASENAME", "XXH_INLINE_ALL"}
    assert {name for name in fewest if uses[name] < fewest[name]} == for_libraries
