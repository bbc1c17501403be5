"""What the summary and the report say about the frames that have no name, or an unverified one."""
import json

import pytest

from support import toolchain
from support.commands import convert, pconv
from support.pictures import sample, save as save_text
from support.scenes import APP, APP_ID, APP_PATH, app, kernel_stack, save

JIT = 0x7e0000000000
AMBIGUOUS = "[ambiguous: a | b]"


def test_what_is_unnamed_is_weighed_by_time(tmp_path):
    data = app()
    for _ in range(9):
        data.sample(7, kernel=kernel_stack(*["copy"] * 20), period=80)
    data.sample(7, [APP], period=280)
    result = convert(*save(data, tmp_path))
    weight = result.report["weight"]
    assert (weight["unit"], weight["total"], weight["unnamed"]) == ("nanoseconds", 1000, 280)
    assert (result.module("app")["weight"], result.module("app")["unnamed_weight"]) == (280, 280)
    assert "72.0% of the time named" in result.stderr
    assert "28.0% of the time unnamed" in result.stderr and APP_PATH in result.stderr


def test_unnamed_callers_are_still_told(tmp_path):
    data = app()
    data.sample(7, [APP], kernel_stack("copy", "sys_read", "entry"))
    summary = convert(*save(data, tmp_path)).stderr
    assert "100.0% of the time named" in summary and "25.0% of the frames unnamed" in summary


def test_names_from_a_perf_map_are_unverified(tmp_path):
    data = app()
    data.mmap(7, JIT, 0x1000, "//anon")
    data.sample(7, [JIT + 4], period=30)
    data.sample(7, [APP], period=70)
    (tmp_path / "given.map").write_text(f"{JIT:x} 10 compiled\n")
    result = convert(data.write(tmp_path / "perf.data"), "--perf-map", tmp_path / "given.map")
    assert result.report["weight"]["unverified"] == 30
    assert "30.0% from unverified symbols" in result.stderr


def test_names_that_the_input_gave_are_not_called_unverified(tmp_path):
    result = convert(save_text(tmp_path, [sample([{"function": "f", "module": "/app"}])]))
    assert result.report["weight"]["unverified"] == 0 and "unverified" not in result.stderr


@pytest.mark.parametrize("detail", [[], ["-v"]], ids=["brief", "verbose"])
def test_a_refusal_is_stated_once(tmp_path, detail):
    program = toolchain.build("gcc -O1 one_hot_function.c")
    data = app()
    data.mmap(7, JIT, 0x1000, str(program), 0x1000, build_id=APP_ID)
    data.sample(7, [JIT + 4])
    summary = pconv(data.write(tmp_path / "perf.data"), "-o", tmp_path / "out.pb", *detail).stderr
    assert summary.count(toolchain.build_id(program)) == 1
    assert [line.count(str(program)) for line in summary.splitlines() if str(program) in line] == [
        1] * (1 + len(detail))
    assert "100.0% of the time unnamed" in summary


@pytest.mark.parametrize("ending", ["folded", "pprof", "speedscope", "jsonl", "json"])
def test_gaps_and_ambiguous_frames_survive_a_format(tmp_path, ending):
    ambiguous = {"function": AMBIGUOUS, "kind": "jit", "module": "/tmp/perf-7.map"}
    gap = {"function": "[unknown caller]", "kind": "marker"}
    samples = [sample(["main", gap, ambiguous], 1000), sample(["main", gap, "leaf"], 3000)]
    pconv(save_text(tmp_path, samples), "-o", tmp_path / f"out.{ending}")
    result = convert(tmp_path / f"out.{ending}")
    assert {frame["function"]: frame["kind"] for item in result.samples
            for frame in item["frames"]} == {
        "main": "native", "leaf": "native", "[unknown caller]": "marker", AMBIGUOUS: "jit"}
    assert result.report["frames"] == {"named": 3, "unnamed": 1}
    assert result.report["weight"]["unnamed"] == 1000 and "75.0% of the" in result.stderr
    pconv(tmp_path / f"out.{ending}", "--fail-if", "unnamed>24%", status=3)


def test_text_that_says_unknown_is_unnamed(tmp_path):
    pconv(save_text(tmp_path, "main;[unknown] 0.5\nmain;f 1\n"), "--report", tmp_path / "report")
    weight = json.loads((tmp_path / "report").read_text())["weight"]
    assert (weight["total"], weight["unnamed"]) == (1.5, 0.5)
