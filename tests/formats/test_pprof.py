"""The pprof output, field by field and through `go tool pprof`."""
import collections
import json
import re
from dataclasses import replace

import pytest

from support import pprof, scenes
from support.commands import pconv, run
from support.perfdata import KERNEL_TEXT
from support.perfevent import Event
from support.scenes import (APP, APP_ID, APP_PATH, CPU_CLOCK, CYCLES, FAULTS, LIB, LIB_PATH, app,
                            kernel_stack, save, workload)


@pytest.fixture
def write(tmp_path):
    def write(data, *options):
        pconv(*save(data, tmp_path), *options, "-o", tmp_path / "out.pprof")
        return tmp_path / "out.pprof"
    return write


def totals(profile):
    return {name: sum(sample.value[n] for sample in profile.sample)
            for n, name in enumerate(profile.types)}


def go_pprof(*arguments):
    return run("go", "tool", "pprof", "-symbolize=none", *arguments).stdout


@pytest.mark.parametrize("event, weight", [
    (CPU_CLOCK, "cpu/nanoseconds"), (Event("task-clock", config=1), "cpu/nanoseconds"),
    (Event("cpu-clock:u"), "cpu/nanoseconds"), (CYCLES, "cycles/count"),
], ids=lambda value: getattr(value, "name", ""))
def test_one_event_has_a_count_and_a_weight(write, event, weight):
    data = app(event)
    for period in 3, 2**40:
        data.sample(7, [APP], period=period)
    profile = pprof.read(write(data))
    assert list(totals(profile).items()) == [("samples/count", 2), (weight, 2**40 + 3)]
    assert profile.default_sample_type == weight.split("/")[0]
    assert f"{profile.period_type.type}/{profile.period_type.unit}" == weight
    assert profile.period == event.period


def three_events():
    data = app(FAULTS, CPU_CLOCK, CYCLES)
    for event, period in (0, 1), (1, 100), (1, 200), (1, 400), (2, 5000), (2, 6000):
        data.sample(7, [APP + event], event=event, period=period)
    return data


def test_events_keep_columns_of_their_own(write):
    profile = pprof.read(write(three_events()))
    assert totals(profile) == {
        "samples/count": 3, "cpu/nanoseconds": 700, "page-faults_samples/count": 1,
        "page-faults/count": 1, "cycles_samples/count": 2, "cycles/count": 11000}
    assert profile.default_sample_type == "cpu"
    cycles = profile.types.index("cycles/count")
    assert {s.locations[0].address for s in profile.sample if s.value[cycles]} == {APP + 2}


def test_chosen_event_becomes_the_main_one(write):
    profile = pprof.read(write(three_events(), "--event", "cycles"))
    assert totals(profile) == {"samples/count": 2, "cycles/count": 11000}
    assert profile.default_sample_type == "cycles"
    assert {s.locations[0].address for s in profile.sample} == {APP + 2}


def test_type_names_stay_distinct_with_two_clocks(write):
    data = app(CPU_CLOCK, Event("task-clock", config=1))
    for event in 0, 0, 1:
        data.sample(7, [APP], event=event, period=10)
    assert totals(pprof.read(write(data))) == {
        "samples/count": 2, "cpu/nanoseconds": 20,
        "task-clock_samples/count": 1, "task-clock/nanoseconds": 10}


def test_a_clocks_frequency_becomes_its_period(write):
    data = app(replace(CPU_CLOCK, period=500, flags=("freq",)))
    data.sample(7, [APP], period=2_000_000)
    assert pprof.read(write(data)).period == 2_000_000


def test_time_and_duration(write):
    data = app(replace(CPU_CLOCK, flags=("use_clockid",)))
    data.clock_data(wall_time=17 * 10**17, clock_time=10**9)
    for seconds in 5, 3, 10:
        data.sample(7, [APP], time=seconds * 10**9)
    profile = pprof.read(write(data))
    assert (profile.time_nanos, profile.duration_nanos) == (17 * 10**17 + 2 * 10**9, 7 * 10**9)


def test_stacks_run_leaf_first_and_equal_ones_merge(write):
    profile = pprof.read(write(workload()))
    assert sorted((sample.names, sample.value) for sample in profile.sample) == [
        ([], [1, 100]),
        (["copy", "sys_read", "entry"], [3, 550]),
        (["copy", "sys_write", "entry"], [1, 50]),
        (["sys_write", "entry"], [1, 300])]
    assert sorted(f.name for f in profile.function) == ["copy", "entry", "sys_read", "sys_write"]


def test_return_addresses_point_into_the_call(write):
    data = app()
    copy, entry = kernel_stack("copy", "entry")
    data.sample(7, [APP + 0x10, APP + 0x10, LIB + 0x20], [copy, entry])
    (sample,) = pprof.read(write(data)).sample
    assert [location.address for location in sample.locations] == [
        copy, entry - 1, APP + 0x10, APP + 0xf, LIB + 0x1f]


def test_mappings(write):
    profile = pprof.read(write(workload()))
    found = {m.filename: (m.memory_start, m.memory_limit, m.file_offset, m.build_id)
             for m in profile.mapping}
    assert found[APP_PATH] == (APP, APP + 0x10000, 0x1000, APP_ID)
    assert found[LIB_PATH] == (LIB, LIB + 0x10000, 0, "")
    assert profile.mapping[0].filename == APP_PATH  # pprof takes the first for the program.
    for location in profile.location:
        assert location.mapping.memory_start <= location.address < location.mapping.memory_limit


@pytest.mark.parametrize("options, named", [([], {KERNEL_TEXT}), (["--no-symbolize"], set())])
def test_only_named_mappings_claim_to_have_functions(write, options, named):
    """The flags stop pprof from symbolizing a mapping, which unnamed ones still need."""
    profile = pprof.read(write(workload(), *options))
    assert {m.memory_start for m in profile.mapping if m.has_functions} == named
    assert not any(m.has_filenames or m.has_line_numbers or m.has_inline_frames
                   for m in profile.mapping if m.memory_start not in named)


def test_file_offsets_survive_different_load_addresses(write):
    data = app()
    data.mmap(8, 0x5500000000, 0x20000, APP_PATH, 0, build_id=APP_ID)
    data.sample(7, [APP + 0x10])
    data.sample(8, [0x5500000020])
    data.sample(8, [0x550001f000])
    offsets = []
    for sample in pprof.read(write(data)).sample:
        (location,) = sample.locations
        mapping = location.mapping
        assert mapping.memory_start <= location.address < mapping.memory_limit
        offsets.append(location.address - mapping.memory_start + mapping.file_offset)
    assert sorted(offsets) == [0x20, 0x1010, 0x1f000]


def test_unmapped_address_is_kept(write):
    data = app()
    data.sample(7, [0x1234, APP + 1])
    (sample,) = pprof.read(write(data)).sample
    assert [location.address for location in sample.locations] == [0x1234, APP]


def test_labels_tell_threads_and_processes_apart(write):
    data = app()
    data.fork(7, 7, tid=8)
    data.fork(7, 9)
    data.comm(9, "child")
    for pid, tid, period in (7, 7, 1), (7, 8, 2), (9, 9, 4), (7, 7, 8), (5, 5, 16):
        data.sample(pid, kernel=kernel_stack("copy"), tid=tid, period=period)
    profile = pprof.read(write(data))
    assert {s.value[1]: s.labels for s in profile.sample} == {
        9: {"pid": 7, "tid": 7, "comm": "app"}, 2: {"pid": 7, "tid": 8, "comm": "app"},
        4: {"pid": 9, "tid": 9, "comm": "child"}, 16: {"pid": 5, "tid": 5}}


@pytest.mark.parametrize("raw, clean", [
    (b"a\xffb", "a\ufffdb"),
    ("worker-\u65e5\u672c\u8a9e".encode()[:14], "worker-\u65e5\u672c\ufffd"),
    ("gr\u00fc\u00df \U0001f525".encode(), "gr\u00fc\u00df \U0001f525"),
], ids=["stray-byte", "cut-character", "valid"])
def test_strings_are_valid_utf8(write, raw, clean):
    data = app()
    data.comm(7, raw)
    data.mmap(7, APP, 0x1000, b"/no/such/" + raw)
    data.sample(7, [APP])
    (sample,) = pprof.read(write(data)).sample
    assert sample.labels["comm"] == clean
    assert sample.locations[0].mapping.filename == "/no/such/" + clean


def test_go_tool_pprof_shows_flat_and_cumulative_weights(write):
    table = go_pprof("-top", "-unit=ns", write(workload()))
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)ns +\S+% +(\S+)$", table, re.M)
    assert {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows} == {
        "copy": (600, 600), "sys_write": (300, 350), "sys_read": (0, 550), "entry": (0, 900),
        "[app]": (100, 650), "[libc.so]": (0, 900)}


def test_labels_survive_go_tool_pprof(write, tmp_path):
    """It drops a numeric label of 0 that has no unit, and the idle task's pid is 0."""
    data = workload()
    data.sample(0, kernel=kernel_stack("entry"), period=7)
    go_pprof("-proto", "-output", tmp_path / "again.pb.gz", write(data))
    found = collections.Counter()
    for sample in pprof.read(tmp_path / "again.pb.gz").sample:
        found[tuple(sample.labels.get(key) for key in ("pid", "tid", "comm"))] += sample.value[1]
    assert found == {(7, 7, "app"): 650, (7, 8, "worker"): 350, (0, 0, "swapper"): 7}


def test_profile_without_samples_is_still_valid(write):
    path = write(app())
    assert pprof.read(path).sample == []
    assert "samples/count" in go_pprof("-raw", path)


def test_counts_survive_beside_an_event_that_is_called_samples(tmp_path):
    (tmp_path / "text").write_text("main 1\n")
    pconv(*scenes.save(scenes.workload(), tmp_path), tmp_path / "text", "-o", tmp_path / "both.pb")
    lines = pconv(tmp_path / "both.pb", "-t", "jsonl").stdout.splitlines()
    found = [json.loads(line) for line in lines
             if "nanoseconds" in line]
    assert sum(sample["count"] for sample in found) == 6
