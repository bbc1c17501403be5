"""Includes point one way, and nothing is declared that nobody uses."""
import collections
import re

import pytest

from support.commands import ROOT

LAYERS = [["base"], ["io"], ["model", "process", "events"], ["symbols"], ["unwind"], ["symbolize"],
          ["ingest", "transform"], ["views"], ["formats"], ["convert"], ["batch", "record"]]
# A format sees the plumbing, the model and its views, and these headers of the rooms between.
FORMAT_ROOMS = {"base", "io", "model", "events", "views", "formats"}
FORMAT_HEADERS = {"ingest/reader.h", "process/history.h", "symbols/names.h"}
RANKS = {room: rank for rank, rooms in enumerate(LAYERS) for room in rooms}
SOURCES = {path.relative_to(ROOT).as_posix(): path.read_text()
           for top in ("libconvert", "formats", "cmd") for path in (ROOT / top).rglob("*.[ch]")}


def may_include(source, header):
    """Headers in quotes are the private ones."""
    room, other = source.removeprefix("libconvert/").split("/")[0], header.split("/")[0]
    if room == "cmd":
        return f"cmd/{header}" in SOURCES and other in ("common", source.split("/")[1])
    if header.endswith(".inc"):
        return room in ("formats", "symbols", "record")  # these hold generated data
    if room == "formats":
        return other in FORMAT_ROOMS or header in FORMAT_HEADERS
    if room in ("transform", "views") and other in ("symbols", "unwind", "symbolize", "ingest"):
        return False
    return room in RANKS and other in RANKS and (room == other or RANKS[other] < RANKS[room])


def test_includes_point_one_way():
    includes = [(source, header) for source, text in SOURCES.items()
                for header in re.findall(r'#include "(.*)"', text)]
    assert len(includes) > 500 and [pair for pair in includes if not may_include(*pair)] == []


@pytest.mark.parametrize("source, header", [
    ("libconvert/base/a.c", "io/file.h"), ("libconvert/process/a.c", "model/profile.h"),
    ("formats/perf/a.c", "convert/job.h"), ("formats/perf/a.c", "ingest/builder.h"),
    ("formats/perf/a.c", "symbolize/capture.h"), ("formats/top/a.c", "transform/frame_filter.h"),
    ("libconvert/symbolize/a.c", "ingest/reader.h"), ("libconvert/views/a.c", "ingest/reader.h"),
    ("cmd/pconv/a.c", "base/text.h"),
    ("libconvert/include/libconvert/a.h", "base/text.h"),
    ("libconvert/base/a.c", "../symbols/a.h")])
def test_the_rule_can_fail(source, header):
    assert not may_include(source, header)


def reached_from(header):
    """The private headers that including this one brings in."""
    found, waiting = set(), [header]
    while waiting:
        name = waiting.pop()
        text = SOURCES.get(f"libconvert/{name}", SOURCES.get(name, ""))
        if name not in found:
            found.add(name)
            waiting += re.findall(r'#include "(.*)"', text)
    return found


def test_the_builder_is_opaque_to_formats():
    reached = {header for source in SOURCES if source.startswith("formats/")
               for header in reached_from(source)}
    assert "ingest/reader.h" in reached
    assert {header for header in reached if header.startswith(("ingest/", "symbolize/"))} == {
        "ingest/reader.h", "ingest/options.h"}


def test_only_the_top_sees_all_options():
    rooms = {source.removeprefix("libconvert/").split("/")[0] for source, text in SOURCES.items()
             if "pconv_options" in text}
    assert rooms == {"include", "convert", "batch", "cmd"}


def test_one_file_knows_the_streaming_json_parser():
    users = [source for source, text in SOURCES.items() if "<yajl/" in text]
    assert users == ["libconvert/io/json_stream.c"]


def test_no_private_function_or_macro_is_dead():
    uses = collections.Counter(re.findall(r"\w+", "".join(SOURCES.values())))
    fewest = {}
    for source, text in SOURCES.items():
        if "/include/" not in source:
            fewest.update({name: 2 for name in re.findall(r"(?m)^#define (\w+)", text)})
        if "/include/" not in source and source.endswith(".h"):
            for line, name in re.findall(r"(?m)^(\w[^(;\n]*\b(\w+))\((?!\*)", text):
                fewest[name] = 2 if re.search("static|typedef|PREFETCHER", line) else 3
    assert len(fewest) > 500
    for_libraries = {"XXH_INLINE_ALL"}
    assert {name for name in fewest if uses[name] < fewest[name]} == for_libraries
