"""Events that count the same are one event across inputs, however perf spelled them."""
import json

import pytest

from support.commands import convert, pconv
from support.pictures import sample, save
from support.texts import stacks

ALIKE = [("cpu-clock:ppp", "cpu-clock"), ("cpu-clock:pppH", "cpu-clock:P"),
         ("cycles:upp", "cycles:uS"), ("cycles:uk", "cycles"),
         ("cpu-clock/freq=99,call-graph=dwarf/u", "cpu-clock:u"),
         ("cpu/event=0x3c,period=7/pp", "cpu/event=0x3c/"),
         ("sched:sched_switch:p", "sched:sched_switch")]
UNLIKE = [("cpu-clock:u", "cpu-clock"), ("cycles:upp", "cycles:kpp"), ("cycles:G", "cycles"),
          ("cpu/event=0x3c/", "cpu/event=0x3d/"), ("sched:sched_switch", "sched:sched_waking")]


def two_inputs(folder, names):
    return [save(folder, [sample("f", weight, event=name)], f"{weight}.jsonl")
            for name, weight in zip(names, [3, 0.5])]


@pytest.mark.parametrize("names", ALIKE, ids=" ".join)
def test_alike_events_merge_and_compare(tmp_path, names):
    first, second = two_inputs(tmp_path, names)
    assert stacks(convert(first, second), event=names[0]) == {"f": 3.5}
    table = json.loads(pconv(first, "--diff", second, "-t", "top-json").stdout)
    assert (table["total_base"], table["total"]) == (0.5, 3)


@pytest.mark.parametrize("names", UNLIKE, ids=" ".join)
def test_unlike_events_do_not(tmp_path, names):
    first, second = two_inputs(tmp_path, names)
    assert stacks(convert(first, second), event=names[0]) == {"f": 3}
    assert "the base has no event" in pconv(first, "--diff", second, status=1).stderr


def test_work_that_one_recording_counted_twice_is_not_added(tmp_path):
    both = save(tmp_path, [sample("f", 1, event="cycles:pp"), sample("f", 10, event="cycles")], "a")
    plain = save(tmp_path, [sample("f", 100, event="cycles")], "b")
    for inputs in (both, plain), (plain, both):
        merged = convert(*inputs)
        assert stacks(merged, event="cycles") == {"f": 110}
        assert stacks(merged, event="cycles:pp") == {"f": 1}
