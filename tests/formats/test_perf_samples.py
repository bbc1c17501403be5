"""What a sample record says: its fields, its event, its weight and its stack."""
import json
from dataclasses import replace

import pytest

from support import perfevent
from support.commands import convert, pconv
from support.perfdata import KERNEL_TEXT, MISC_KERNEL, MISC_USER, PerfData
from support.perfevent import (BASIC, HARDWARE, IN_GUEST, IN_GUEST_KERNEL, IN_GUEST_USER,
                               IN_HYPERVISOR, IN_KERNEL, IN_USER, USUAL, Event, Field, Read)
from support.scenes import (APP, APP_PATH, CPU_CLOCK, CYCLES, FAULTS, LIB, LIB_PATH, addresses, app,
                            column, convert_bytes, places, samples_of)

K1, K2 = KERNEL_TEXT + 0x10, KERNEL_TEXT + 0x20
EVERY_FIELD = Field(2 * Field.WEIGHT_STRUCT - 1) & ~Field.WEIGHT

either_order = pytest.mark.parametrize("order", "<>", ids=["little", "big"])


def stacks(data):
    return [addresses(sample) for sample in samples_of(data)]


# Fields

def assert_fields_are_read(fields, order="<", branch_type=perfevent.BRANCH_ANY, **content):
    data = app(Event(fields=fields, user_regs=0xff0fff, intr_regs=0b1011, branch_type=branch_type),
               order=order)
    content = {"stack": b"stack bytes" * 5, "branches": [(APP + 8, APP + 9)] * 2, **content}
    for n in 1, 2:
        data.sample(7, [APP + n, LIB + n], [K1], tid=8, period=n, time=2**33 + n, **content)
    samples = samples_of(data)
    assert column(samples, "pid", "tid", "weight", "time") == [(7, 8, n, 2**33 + n) for n in (1, 2)]
    assert [addresses(s) for s in samples] == [[K1, APP + n, LIB + n] for n in (1, 2)]
    assert places(samples[1])[1:3] == [(APP_PATH, 0x1002), (LIB_PATH, 2)]


@pytest.mark.parametrize("field", [f for f in Field if not f & (BASIC | Field.READ)],
                         ids=lambda field: field.name)
def test_each_optional_field(field):
    assert_fields_are_read(BASIC | field)


@either_order
@pytest.mark.parametrize("content", [
    {},
    {"stack": b"", "has_regs": False, "branches": [], "raw": b""},
    {"branch_type": perfevent.BRANCH_ANY | perfevent.BRANCH_HW_INDEX},
    {"branch_type": perfevent.BRANCH_ANY | perfevent.BRANCH_HW_INDEX | perfevent.BRANCH_COUNTERS},
], ids=["full", "empty", "branch-index", "branch-counters"])
def test_all_fields_together(order, content):
    assert_fields_are_read(EVERY_FIELD & ~Field.READ, order, **content)


@pytest.mark.parametrize("missing, keys", [
    (Field.CPU, {"cpu"}), (Field.TIME, {"time"}), (Field.TID, {"pid", "tid"})],
    ids=["cpu", "time", "tid"])
def test_what_was_not_recorded_is_left_out(missing, keys):
    data = app(Event(fields=USUAL & ~missing))
    data.sample(7, kernel=[K1])
    (sample,) = samples_of(data)
    assert {"cpu", "time", "pid", "tid"} - set(sample) == keys
    assert addresses(sample) == [K1]


def test_weight_is_the_attrs_period_when_samples_carry_none():
    data = app(Event(fields=USUAL & ~Field.PERIOD, period=4321))
    data.sample(7, [APP])
    assert column(samples_of(data), "count", "weight") == [(1, 4321)]


def test_large_numbers_stay_exact():
    data = app()
    data.sample(4194303, [APP], period=2**53 + 1, time=2**62 + 1, cpu=4095)
    assert column(samples_of(data), "pid", "weight", "time", "cpu") == [
        (4194303, 2**53 + 1, 2**62 + 1, 4095)]


# Events

@either_order
@pytest.mark.parametrize("layouts", [
    [USUAL, USUAL],
    [BASIC | Field.ID] * 2,
    [BASIC | Field.ADDR | Field.ID | Field.STREAM_ID | Field.CPU] * 2,
    [USUAL | Field.ADDR | Field.STREAM_ID, USUAL & ~(Field.CPU | Field.CALLCHAIN)],
], ids=["identifier", "id", "id-among-others", "different-layouts"])
def test_records_find_their_event_by_id(order, layouts):
    data = app(replace(CPU_CLOCK, fields=layouts[0], ids=(5, 900, 2**40)),
               replace(FAULTS, fields=layouts[1], ids=(6, 4)), order=order)
    # Its time is in the second event's trailer, and falls between the samples.
    data.mmap(7, APP, 0x1000, "/no/such/later", event=1, time=data.now + 3500)
    for event, id in (1, 4), (0, 2**40), (0, 5), (1, 6), (0, 900):
        data.sample(7, [APP], event=event, id=id)
    samples = samples_of(data)
    assert column(samples, "event") == [
        "page-faults", "cpu-clock", "cpu-clock", "page-faults", "cpu-clock"]
    assert [places(s)[0][0] for s in samples] == [APP_PATH] * 3 + ["/no/such/later"] * 2


def test_id_zero_belongs_to_the_first_event():
    """That is the id on the records which perf makes up for running processes."""
    data = app(CPU_CLOCK, replace(FAULTS, fields=USUAL & ~Field.CPU))
    data.mmap(9, APP, 0x1000, "/no/such/daemon", time=0, id=0)
    data.sample(9, [APP + 4], id=0)
    (sample,) = samples_of(data)
    assert (sample["event"], places(sample)) == ("cpu-clock", [("/no/such/daemon", 4)])


def test_sample_with_a_foreign_id_is_given_to_no_event():
    data = app(CPU_CLOCK, FAULTS)
    data.sample(7, [APP + 1], id=999)
    data.sample(7, [APP + 2])
    result = convert_bytes(data.to_bytes(), "--no-symbolize")
    assert [addresses(s) for s in result.samples] == [[APP + 2]]
    assert result.report["warnings"]


# Counters read with each sample

def group(read_format=Read.GROUP | Read.ID, flags=(), **how):
    """Ids 1, 2, 3 count on one CPU and 11, 12, 13 on another."""
    members = [CYCLES, Event("instructions", HARDWARE, 1, period=0), replace(FAULTS, period=0)]
    return app(*(replace(member, fields=USUAL | Field.READ, read_format=read_format, flags=flags,
                         ids=(n, 10 + n)) for n, member in enumerate(members, 1)), **how)


def weights(samples):
    found = {}
    for event, weight in column(samples, "event", "weight"):
        found.setdefault(event, []).append(weight)
    return found


@either_order
@pytest.mark.parametrize("extra", [0, Read.TIME_ENABLED, Read.TIME_ENABLED | Read.TIME_RUNNING,
                                   Read.LOST, Read.TIME_RUNNING | Read.LOST], ids=int)
def test_group_members_get_their_deltas(order, extra):
    data = group(Read.GROUP | Read.ID | extra, order=order)
    data.sample(7, [APP + 1], counts=[(1, 1000), (2, 700), (3, 4)])
    data.sample(7, [APP + 2], counts=[(1, 2100), (2, 900), (3, 4)])
    data.sample(7, [APP + 3], counts=[(1, 3300), (2, 1700), (3, 9)])
    samples = samples_of(data)
    assert weights(samples) == {
        "cycles": [1000, 1100, 1200], "instructions": [700, 200, 800], "page-faults": [4, 5]}
    assert [addresses(s) for s in samples if s["event"] == "page-faults"] == [[APP + 1], [APP + 3]]
    assert set(column(samples, "count")) == {1}


def test_each_cpus_counters_have_their_own_deltas():
    data = group()
    for cpu, totals in (0, [100, 10]), (1, [7, 3]), (0, [300, 30]), (1, [15, 7]):
        data.sample(7, [APP], cpu=cpu, id=10 * cpu + 1,
                    counts=[(10 * cpu + n, total) for n, total in enumerate(totals, 1)])
    assert weights(samples_of(data)) == {"cycles": [100, 7, 200, 8], "instructions": [10, 3, 20, 4]}


def test_inherited_counters_have_deltas_for_each_thread():
    data = group(flags=("inherit",))
    for tid, total in (7, 100), (8, 30), (7, 150), (8, 100):
        data.sample(7, [APP], tid=tid, counts=[(1, total)])
    assert weights(samples_of(data)) == {"cycles": [100, 30, 50, 70]}


@pytest.mark.parametrize("extra", [0, Read.TIME_ENABLED | Read.TIME_RUNNING | Read.LOST], ids=int)
def test_lone_counter_gets_its_deltas(extra):
    data = group(Read.ID | extra)
    for total in 500, 1200:
        data.sample(7, [APP + 1, APP + 2], counts=[(1, total)])
    samples = samples_of(data)
    assert weights(samples) == {"cycles": [500, 700]}
    assert addresses(samples[1]) == [APP + 1, APP + 2]


def test_choosing_one_member_of_a_group():
    data = group()
    data.sample(7, [APP], counts=[(1, 10), (2, 7)])
    data.sample(7, [APP], counts=[(1, 30), (2, 9)])
    assert weights(samples_of(data, "--event", "instructions")) == {"instructions": [7, 2]}


# Callchains

@pytest.mark.parametrize("fields", [USUAL, USUAL & ~Field.CALLCHAIN], ids=["empty", "absent"])
def test_without_a_callchain_the_ip_is_the_stack(fields):
    data = app(Event(fields=fields))
    data.sample(7, ip=APP + 5, chain=[])
    data.sample(7, ip=K1, chain=[], misc=MISC_KERNEL)
    samples = samples_of(data)
    assert [addresses(s) for s in samples] == [[APP + 5], [K1]]
    assert [s["frames"][0]["kind"] for s in samples] == ["native", "kernel"]


def test_ip_that_differs_from_the_callchains_leaf_is_no_extra_frame():
    data = app()
    data.sample(7, [APP + 0x14, LIB + 1], ip=APP + 0x10)
    assert stacks(data) in ([[APP + 0x10, LIB + 1]], [[APP + 0x14, LIB + 1]])


def test_recursion_and_depth_are_kept():
    data = app()
    deep = [APP + 1] * 3 + [APP + n % 7 + 1 for n in range(8000)]
    data.sample(7, deep)
    assert stacks(data) == [deep]


def test_markers_choose_the_address_space():
    data = app()
    data.mmap(7, KERNEL_TEXT, 0x1000, "/no/such/high")
    data.sample(7, ip=K1, chain=[IN_KERNEL, K1, APP + 1, IN_USER, K1, APP + 1], misc=MISC_KERNEL)
    (sample,) = samples_of(data)
    assert column(sample["frames"], "kind") == ["kernel", "kernel", "native", "native"]
    assert "kernel" in sample["frames"][0]["module"]
    assert sample["frames"][1].get("module") != APP_PATH
    assert places(sample)[2:] == [("/no/such/high", 0x10), (APP_PATH, 0x1001)]


@pytest.mark.parametrize("markers", [[IN_HYPERVISOR], [IN_GUEST, IN_GUEST_KERNEL],
                                     [IN_GUEST, IN_GUEST_USER]], ids=["hv", "kernel", "user"])
def test_foreign_addresses_are_not_looked_up_in_the_host(markers):
    data = app()
    data.sample(7, ip=APP + 1, chain=[*markers, APP + 1, IN_USER, LIB + 2])
    (sample,) = samples_of(data)
    assert set(addresses(sample)) <= {APP + 1, LIB + 2}
    assert APP_PATH not in column(sample["frames"], "module")
    assert places(sample)[-1] == (LIB_PATH, 2)


def test_dwarf_mode_sample_keeps_its_kernel_frames_and_its_ip():
    data = app(Event(fields=USUAL | Field.REGS_USER | Field.STACK_USER, user_regs=0xff0fff))
    data.sample(7, kernel=[K1, K2], stack=bytes(512))
    data.sample(7, ip=APP + 5, chain=[], stack=bytes(512))
    first, second = map(addresses, convert_bytes(data.to_bytes()).samples)
    assert (first[:2], second[:1]) == ([K1, K2], [APP + 5])


@either_order
def test_deferred_user_frames_join_by_thread_and_cookie(order):
    data = app(Event(flags=("defer_callchain",)), order=order)
    data.sample(7, kernel=[K1], cookie=APP + 0xc0)
    data.sample(7, kernel=[K1], cookie=APP + 0xc0, tid=8)
    data.sample(7, kernel=[K2, K1], cookie=APP + 0xc0)
    data.finish_round()
    data.deferred(7, APP + 0xc0, [LIB + 8], tid=8)
    data.deferred(7, APP + 0xc0, [LIB + 1, APP + 2])
    data.sample(7, kernel=[K1], cookie=APP + 0xc1)
    data.deferred(7, APP + 0xc1, [APP + 3])
    samples = samples_of(data)
    assert [addresses(s) for s in samples] == [
        [K1, LIB + 1, APP + 2], [K1, LIB + 8], [K2, K1, LIB + 1, APP + 2], [K1, APP + 3]]
    assert places(samples[0])[1:] == [(LIB_PATH, 1), (APP_PATH, 0x1002)]


def test_deferred_frames_that_never_come_leave_the_kernel_part():
    data = app(Event(flags=("defer_callchain",)))
    data.sample(7, kernel=[K1, K2], cookie=APP + 1)
    data.deferred(7, APP + 2, [LIB + 1])
    data.deferred(7, APP + 1, [LIB + 1], tid=8)
    assert [addresses(s) for s in convert_bytes(data.to_bytes()).samples] == [[K1, K2]]


def test_deferred_frames_may_be_in_another_file_of_a_directory(tmp_path):
    data = app(Event(flags=("defer_callchain",)))
    for n in range(1, 4):
        data.sample(7, kernel=[K1], cookie=n)
        data.deferred(7, n, [APP + n])
    samples = convert(data.write_directory(tmp_path / "perf.data", files=3), "--strict").samples
    assert [addresses(s) for s in samples] == [[K1, APP + n] for n in range(1, 4)]


@either_order
@pytest.mark.parametrize("extra", [0, perfevent.BRANCH_HW_INDEX], ids=["plain", "indexed"])
def test_lbr_call_stack_replaces_the_user_callchain(order, extra):
    kind = perfevent.BRANCH_USER | perfevent.BRANCH_CALL_STACK | extra
    data = app(replace(CYCLES, fields=USUAL | Field.BRANCH_STACK, branch_type=kind), order=order)
    calls = [(APP + 0x210, LIB + 0x100), (APP + 0x310, APP + 0x200)]
    data.sample(7, [LIB + 0x110, APP + 0xbad], branches=calls)
    data.sample(7, [LIB + 0x110], [K1, K2], branches=calls)
    data.sample(7, [LIB + 0x110], [K1, K2], branches=calls[:1])
    assert stacks(data) == [[LIB + 0x110, APP + 0x210, APP + 0x310],
                            [K1, K2, LIB + 0x110, APP + 0x210, APP + 0x310],
                            [K1, K2, LIB + 0x110, APP + 0x210]]


# Losses

@pytest.mark.parametrize("records, samples, expected", [
    ([], [], 0), ([300, 41], [], 341), ([], [200, 17], 217),
    ([300, 41], [217], 217),  # Both describe the same loss; the second counts samples only.
])
def test_lost_samples_are_counted_and_reported(records, samples, expected):
    data = app()
    data.sample(7, [APP])
    for count in records:
        data.lost(count)
    for count in samples:
        data.lost_samples(count)
    result = convert_bytes(data.to_bytes())
    assert result.report["samples"]["lost"] == expected
    assert any("lost" in line and str(expected) in line
               for line in result.stderr.splitlines()) == bool(expected)


def test_a_precise_event_is_charged_to_its_instruction_pointer():
    data = app(replace(CYCLES, flags=("precise",)))
    data.sample(7, [APP + 0x18, APP + 0x40], ip=APP + 0x10)
    data.sample(7, [APP + 0x18, APP + 0x40], [K1], ip=APP + 0x10, misc=MISC_USER)
    data.sample(7, [APP + 0x18], [K1, K2], ip=K1 - 4)
    assert stacks(data) == [[APP + 0x10, APP + 0x40]] * 2 + [[K1 - 4, K2, APP + 0x18]]


def test_group_totals_of_an_overwritten_buffer_are_taken_in_time_order():
    how = {"fields": USUAL | Field.READ, "read_format": Read.GROUP | Read.ID,
           "flags": ("write_backward",)}
    data = app(replace(CPU_CLOCK, **how), replace(FAULTS, **how))
    clock, faults = (event.ids[0] for event in data.events)
    for time, spent, faulted in (30, 90_700, 508), (20, 90_300, 505), (10, 90_000, 500):
        data.sample(7, [APP], time=2**33 + time, period=250,
                    counts=[(clock, spent), (faults, faulted)])
    assert column(samples_of(data), "event", "weight") == [
        ("cpu-clock", 250), ("cpu-clock", 300), ("page-faults", 5),
        ("cpu-clock", 400), ("page-faults", 3)]


def test_without_times_a_sample_may_come_before_its_mapping():
    data = PerfData(Event(fields=USUAL & ~Field.TIME))
    data.sample(7, [APP + 1])
    data.comm(7, "app", exec=True)
    data.sample(7, [APP + 2])
    data.mmap(7, APP, 0x1000, APP_PATH)
    samples = samples_of(data)
    assert [places(sample) for sample in samples] == [[(APP_PATH, 1)], [(APP_PATH, 2)]]
    assert column(samples, "comm") == ["app", "app"]


def test_the_totals_of_perfs_off_cpu_event_have_a_unit_and_no_time():
    data = app(CPU_CLOCK, Event("offcpu-time", config=10))
    data.sample(7, [APP], time=2**33)
    data.sample(7, [APP], event=1, period=5000, time=2**64 - 2**32)
    assert column(samples_of(data), "event", "unit", "time") == [
        ("cpu-clock", "nanoseconds", 2**33), ("offcpu-time", "nanoseconds", None)]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("field, others", [(Field.WEIGHT, 0), (Field.WEIGHT_STRUCT, 0x70009 << 32)])
def test_the_latency_of_perf_mem_is_a_weight(tmp_path, order, field, others):
    data = PerfData(*(Event(name, type=perfevent.RAW, config=config, fields=USUAL | field)
                      for config, name in enumerate(["mem-loads", "mem-stores"])), order=order)
    for event, latency in (0, 30), (0, 400), (1, 5), (1, 0):
        data.sample(7, [0x1000], event=event, period=9, weight=others | latency)
    data.write(tmp_path / "perf.data")

    def total(*options):
        return json.loads(pconv(tmp_path / "perf.data", "-t", "top-json", *options).stdout)["total"]
    assert (total(), total("--event", "latency")) == (18, 435)
    assert "--event latency" in pconv(tmp_path / "perf.data").stderr
