"""Where perf's own reader, or some release of perf or the kernel, departs from the plain layout."""
import struct
from dataclasses import replace

import pytest

from support import aiming, perfevent, scenes, toolchain
from support.commands import convert, functions, pconv
from support.perfdata import FEATURE_BUILD_ID, KERNEL_TEXT, MISC_MMAP_BUILD_ID, PerfData
from support.perfevent import IN_KERNEL, IN_USER, IN_USER_DEFERRED, USUAL, Event, Field, words
from support.scenes import APP, CPU_CLOCK, addresses, app, column, convert_bytes, samples_of

FEATURE_GROUP_DESC = 17


@pytest.mark.parametrize("ids", [(7, 8), (8, 7)], ids=["in order", "swapped"])
def test_waits_in_the_raw_data_of_recent_perf(tmp_path, ids):
    data = app(CPU_CLOCK, Event("offcpu-time", config=10, period=1,
                                fields=USUAL & ~Field.CALLCHAIN | Field.RAW))
    data.fork(7, 7, tid=8)

    def wait(ids, nanoseconds):
        return struct.pack("<ii", *ids) + words("<", nanoseconds, 3, IN_USER, APP + 1, APP + 9, 0)
    data.sample(99, kernel=[KERNEL_TEXT + 5], event=1, raw=wait(ids, 600))
    data.sample(0, event=1, period=0, time=2**64 - 2**32, raw=wait((7, 8), 70))
    samples = samples_of(data)
    assert column(samples, "pid", "tid", "weight") == [(7, 8, 600), (7, 8, 70)]
    assert [addresses(sample) for sample in samples] == [[APP + 1, APP + 9]] * 2
    done = pconv(*scenes.save(data, tmp_path), "--off-cpu", "-t", "collapsed")
    assert done.stdout == "app;[app];[app] 670\n"


def test_the_surplus_after_each_build_id_of_perf_6_12():
    data = PerfData()
    data.features[FEATURE_BUILD_ID] = b""
    for number, path in enumerate([b"/no/a", b"/no/b"], 1):
        data.mmap(7, number << 20, 0x1000, path.decode())
        data.features[FEATURE_BUILD_ID] += struct.pack(
            "<IHHi20sB3x12s36x", 0, 2 | 1 << 15, 48, -1, bytes([number]) * 20, 20, path)
    data.sample(7, [(1 << 20) + 1, (2 << 20) + 9])
    assert column(samples_of(data)[0]["frames"], "build_id") == ["01" * 20, "02" * 20]


@pytest.mark.parametrize("major", [0, 253, 259])
def test_a_build_id_flag_over_a_device_number(major):
    data = PerfData()
    record = data.mmap(7, APP, 0x1000, "/no/a", device=(major, 1), inode=42)
    data.records[-1] = record[:4] + struct.pack("<H", 2 | MISC_MMAP_BUILD_ID) + record[6:]
    data.sample(7, [APP + 1])
    assert column(samples_of(data)[0]["frames"], "module", "build_id") == [("/no/a", None)]


@pytest.mark.parametrize("garbage", [2**64 - 1, IN_KERNEL, IN_USER_DEFERRED])
def test_a_word_of_the_stack_that_looks_like_a_marker(garbage):
    data = app()
    data.sample(7, [APP + 1, APP + 9, garbage, 0x1234])
    assert addresses(samples_of(data)[0]) == [APP + 1, APP + 9]


def test_one_member_gives_a_whole_group_branch_counters():
    plain = Event(fields=USUAL | Field.BRANCH_STACK | Field.AUX, branch_type=perfevent.BRANCH_ANY)
    counting = replace(plain, branch_type=perfevent.BRANCH_ANY | perfevent.BRANCH_COUNTERS)
    data = app(counting, replace(counting, name="other"))
    data.sample(7, [APP + 1], branches=[(APP, APP)])
    data.events[0] = replace(data.events[0], branch_type=plain.branch_type)
    assert not convert_bytes(data.to_bytes()).samples
    data.features[FEATURE_GROUP_DESC] = struct.pack("<II8sII", 1, 8, b"group", 0, 2)
    assert len(samples_of(data)) == 1


def test_a_kernel_thread_has_no_user_calls_in_the_branch_stack():
    data = app(Event(fields=USUAL | Field.BRANCH_STACK, branch_type=perfevent.BRANCH_CALL_STACK))
    data.sample(0, kernel=[KERNEL_TEXT + 1], branches=[(APP + 1, APP)])
    assert addresses(samples_of(data)[0]) == [KERNEL_TEXT + 1]


def test_a_hardware_trace_is_not_passed_over_in_silence():
    data = app()
    data.auxtrace(bytes(64))
    assert "perf inject --itrace" in convert_bytes(data.to_bytes()).stderr


def test_aarch64_keeps_the_caller_of_a_leaf_in_its_link_register(tmp_path):
    source = tmp_path / "calls.c"
    source.write_text("int leaf(int n) { return n + 1; } int middle(int n) { return leaf(n) + 2; }"
                      "int root(int n) { return middle(n) + 3; }")
    program = toolchain.build(f"aarch64-linux-gnu-gcc -O2 -fno-inline -shared -nostdlib {source}")
    data = PerfData(Event(fields=USUAL | Field.REGS_USER, user_regs=1 << 30), arch="aarch64")
    bias = aiming.load(data, program)
    leaf, middle, root = (bias + toolchain.starts(program)[name]
                          for name in ("leaf", "middle", "root"))
    data.sample(7, [leaf, root + 12], regs=[middle + 12])
    data.sample(7, [leaf, root + 12], regs=[middle + 12 | 0x55 << 48])  # Signed.
    data.sample(7, [leaf, middle + 12, root + 12], regs=[middle + 12])
    data.sample(7, [middle + 12, root + 12], regs=[middle + 12])  # It has saved the register.
    assert [functions(sample) for sample in convert(aiming.save(data)).samples] == [
        *[["leaf", "middle", "root", "[truncated]"]] * 3, ["middle", "root", "[truncated]"]]
