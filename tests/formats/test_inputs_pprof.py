"""What a pprof says beside its samples: frames to drop, columns and its documentation."""
import collections
import json

import pytest

from support import pprof
from support.commands import convert, pconv, run
from support.protobuf import make_pprof, message
from support.texts import stacks

# Root first. A + joins a function and those that are inlined in it.
STACKS = ["main;malloc;brk", "malloc;brk", "malloc;main;tc_new;brk", "main;work+malloc+brk;mmap",
          "work+malloc;main;free", "main;tc_kept;brk", "main;malloc_usable", "main;.malloc;x",
          "main;operator new[](unsigned long);x", "main;(anonymous namespace)::grow(int);x",
          "main;F::operator()(int);x", "main;runtime.gc12;x", "main;a-b;x"]


def make(path, drop="", keep="", texts=STACKS):
    places = sorted({place for text in texts for place in text.split(";")})
    names = sorted({name for place in places for name in place.split("+")})
    return make_pprof(path, lambda s: [
        (1, message((1, s("space")), (2, s("count")))),
        *((2, message(*((1, places.index(p) + 1) for p in reversed(text.split(";"))), (2, 2**n)))
          for n, text in enumerate(texts)),
        *((4, message((1, id), *((4, message((1, names.index(name) + 1), (2, 5), (3, 70 + id)))
                                 for name in reversed(place.split("+")))))
          for id, place in enumerate(places, 1)),
        *((5, message((1, id), (2, s(name)))) for id, name in enumerate(names, 1)),
        (7, s(drop)), (8, s(keep)), (15, s("https://example.invalid/doc"))])


def as_pprof_shows(path):
    """Maps each stack of `pprof -traces`, root first, to its weight."""
    totals = collections.Counter()
    text = run("go", "tool", "pprof", "-symbolize=none", "-traces", path).stdout
    for block in text.split("-----------+" + "-" * 55 + "\n")[1:-1]:
        names = [line[13:].removesuffix(" (inline)") for line in block.splitlines()]
        totals[";".join(reversed(names))] += int(block.split()[0])
    return dict(totals)


@pytest.mark.parametrize("drop, keep", [
    ("malloc|tc_.*", "tc_kept"), (r"operator new(\[\])?|.*::grow|F::operator\(\)", ""),
    (r"(?:runtime)\.[\w]+?\d{1,2}|[a\-]+b", ""), ("(?i)MALLOC", ""), (".*", "main"), ("", "x")])
def test_frames_are_dropped_as_pprof_drops_them(tmp_path, drop, keep):
    source = make(tmp_path / "in.pb", drop, keep)
    assert stacks(convert(source, "--strict")) == as_pprof_shows(source)


def test_patterns_hold_only_for_their_own_input(tmp_path):
    sources = [make(tmp_path / name, drop, texts=["main;work+malloc;brk"])
               for name, drop in [("a", ""), ("b", "malloc"), ("c", "brk")]]
    for order in sources, sources[::-1]:
        pconv(*order, "-o", tmp_path / "all.pb")
        assert as_pprof_shows(tmp_path / "all.pb") == {
            "main;work;malloc;brk": 1, "main;work": 1, "main;work;malloc": 1}


def test_frames_are_dropped_once_they_have_names(tmp_path):
    (tmp_path / "jit.map").write_text("1000 10 main\n2000 10 malloc\n3000 10 brk\n")
    source = make_pprof(tmp_path / "in.pb", lambda s: [
        (1, message((1, s("space")), (2, s("count")))),
        (2, message((1, 3), (1, 2), (1, 1), (2, 5))),
        *((4, message((1, id), (3, 0x1000 * id + 4))) for id in (1, 2, 3)), (7, s("malloc"))])
    assert stacks(convert(source, "--perf-map", tmp_path / "jit.map")) == {"main": 5}


@pytest.mark.parametrize("drop", [
    "(", r"(a*)\1", "((a{200}){200}){200}", "(" * 9999, "a" + "+" * 60], ids=range(5))
def test_a_pattern_that_cannot_be_used(tmp_path, drop):
    conversion = convert(make(tmp_path / "in.pb", drop, texts=["main;a"]))
    assert stacks(conversion) == {"main;a": 1} and "not applied" in conversion.stderr


def test_columns_and_the_documentation_survive(tmp_path):
    source = make(tmp_path / "in.pb", texts=["main;work"])
    pconv(source, "-o", tmp_path / "out.pb", "-o", tmp_path / "out.jsonl")
    pconv(tmp_path / "out.jsonl", "-o", tmp_path / "again.pb")
    assert pprof.read(tmp_path / "out.pb").doc_url == "https://example.invalid/doc"
    frames = json.loads((tmp_path / "out.jsonl").read_text())["frames"]
    assert [frame["column"] for frame in frames] == [72, 71]
    for name in "out.pb", "again.pb":
        assert convert(tmp_path / name).samples[0]["frames"] == frames


def test_other_protocol_buffers_are_not_damaged_pprofs(tmp_path):
    (tmp_path / "b").write_bytes(message((1, message((1, b"name"))), (2, message((3, 1)))))
    assert "damaged" not in pconv(tmp_path / "b", status=1).stderr
