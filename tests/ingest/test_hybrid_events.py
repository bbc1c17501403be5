"""A hybrid processor has an event for each kind of core, and together they are one profile."""
import collections
import json

import pytest

from support import pprof
from support.commands import convert, pconv
from support.perfevent import HARDWARE, RAW, Event
from support.scenes import APP, app

CORE, ATOM = "cpu_core/cycles/P", "cpu_atom/cycles/P"
CORE_TYPE, ATOM_TYPE = 4, 10


def weight_of(number):
    """No two sets of events have the same sum."""
    return 1000 * 2 ** number


def recording_of(folder, events, **how):
    data = app(*events)
    for number in range(len(events)):
        data.sample(7, [APP + 0x10], event=number, period=weight_of(number))
    return data.write(folder / "perf.data", **how)


def as_file(folder, names, **how):
    return recording_of(folder, [Event(name, type=HARDWARE) for name in names], **how)


def as_pipe(folder, names):
    return as_file(folder, names, pipe=True)


def as_text(folder, names):
    path = folder / "perf.txt"
    path.write_text("".join(
        f"app     7 [00{number}]     1.00000{number}:       {weight_of(number)} {name}: \n"
        "\t          400010 main+0x10 (/no/such/app)\n\n" for number, name in enumerate(names)))
    return path


any_form = pytest.mark.parametrize("write", [as_file, as_pipe, as_text])


def weights(*arguments):
    totals = collections.Counter()
    for sample in convert("--strict", *arguments).samples:
        totals[sample["event"]] += sample["weight"]
    return totals


@any_form
@pytest.mark.parametrize("names, shared", [
    ([ATOM, CORE], "cycles:P"),
    (["cpu_core/cycles/", "cpu_atom/cycles/"], "cycles"),
    (["cpu_core/cycles:ppp/", "cpu_atom/cycles:ppp/"], "cycles:ppp"),
    (["cpu_atom/cycles/u", "cpu_core/cycles/u", "cpu_lowpower/cycles/u"], "cycles:u"),
    (["cpu_core/ref-cycles/", "cpu_atom/ref-cycles/"], "ref-cycles"),
    (["cpu_atom/mem-loads,ldlat=30/P", "cpu_core/mem-loads,ldlat=30/P"],
     "cpu/mem-loads,ldlat=30/P"),
    (["armv8_cortex_a53/cycles/", "armv8_cortex_a72/cycles/"], "cycles"),
    (["apple_icestorm_pmu/cycles/", "apple_firestorm_pmu/cycles/"], "cycles")])
def test_the_kinds_of_cores_are_one_event(tmp_path, write, names, shared):
    assert weights(write(tmp_path, names)) == {shared: sum(map(weight_of, range(len(names))))}


@any_form
def test_outputs_of_one_event_leave_no_sample_out(tmp_path, write):
    path = write(tmp_path, [ATOM, CORE])
    done = pconv(path, "-t", "collapsed", "--weight", "samples")
    assert [line.split()[-1] for line in done.stdout.splitlines()] == ["2"]
    assert "showing only" not in done.stderr
    assert json.loads(pconv(path, "-t", "top-json").stdout)["total"] == 3000
    pconv(path, "-o", tmp_path / "out.pprof")
    values = [sample.value for sample in pprof.read(tmp_path / "out.pprof").sample]
    assert [sum(column) for column in zip(*values)] == [2, 3000]


@any_form
@pytest.mark.parametrize("asked, expected", [
    (CORE, {CORE: 2000}), (ATOM, {ATOM: 1000}), ("cpu_core/cycles", {CORE: 2000}),
    ("cpu_atom", {ATOM: 1000}), ("cycles", {"cycles:P": 3000}), ("cycles:P", {"cycles:P": 3000})])
def test_one_kind_is_chosen_by_its_name(tmp_path, write, asked, expected):
    assert weights(write(tmp_path, [ATOM, CORE]), "--event", asked) == expected


@any_form
def test_what_counts_something_else_stays_apart(tmp_path, write):
    names = [f"{pmu}/{event}" for event in ("cycles/u", "cycles/k", "instructions/u")
             for pmu in ("cpu_core", "cpu_atom")]
    assert weights(write(tmp_path, names)) == {
        "cycles:u": 3000, "cycles:k": 12000, "instructions:u": 48000}


@any_form
@pytest.mark.parametrize("names", [
    ["cpu_core/event=0x3c/", "cpu_atom/event=0x3c/"], ["cpu_core/r1a/", "cpu_atom/r1a/"],
    ["cpu_core/umask=1,event=2/", "cpu_atom/umask=1,event=2/"],
    ["uncore_imc_0/clockticks/", "uncore_imc_1/clockticks/"]], ids=" ".join)
def test_raw_numbers_and_other_devices_stay_apart(tmp_path, write, names):
    assert weights(write(tmp_path, names)) == {names[0]: 1000, names[1]: 2000}


@any_form
@pytest.mark.parametrize("names, expected", [
    (["cpu_core/cycles/ppp", "cpu_atom/cycles/p"], {"cycles:ppp": 3000}),
    (["cpu_core/mem-loads,ldlat=30/", "cpu_atom/mem-loads,ldlat=30/P"],
     {"cpu/mem-loads,ldlat=30/": 3000}),
    (["cpu_core/cycles/p", "cpu_core/cycles/pp", "cpu_atom/cycles/p", "cpu_atom/cycles/pp"],
     {"cycles:p": 5000, "cycles:pp": 10000})])
def test_precision_keeps_events_apart_only_on_one_kind(tmp_path, write, names, expected):
    assert weights(write(tmp_path, names)) == expected


def test_text_adds_up_no_two_events_of_one_kind_whatever_their_order(tmp_path):
    names = ["cpu_core/cycles/p", "cpu_atom/cycles/pp", "cpu_atom/cycles/p", "cpu_core/cycles/pp"]
    assert sorted(weights(as_text(tmp_path, names)).values()) == [3000, 12000]


def test_a_long_text_is_one_event_on_any_number_of_threads(tmp_path):
    path = as_text(tmp_path, ["cpu_core/cycles/ppp", "cpu_atom/cycles/p"])
    path.write_text(path.read_text() * 30000)
    for jobs in 1, 4:
        table = json.loads(pconv(path, "-j", jobs, "-t", "top-json").stdout)
        assert table["total"] == 3000 * 30000


@pytest.mark.parametrize("names, expected", [([CORE, ATOM, CORE, ATOM], [3000, 12000]),
                                             ([CORE, CORE, ATOM, ATOM], [5000, 10000]),
                                             ([CORE, CORE], [1000, 2000])])
def test_work_that_was_counted_twice_is_not_added(tmp_path, names, expected):
    assert sorted(weights(as_file(tmp_path, names)).values()) == expected


@pytest.mark.parametrize("name", ["cycles", None])
def test_the_config_tells_the_kind_where_the_name_does_not(tmp_path, name):
    events = [Event(name, type=HARDWARE, config=pmu << 32) for pmu in (CORE_TYPE, ATOM_TYPE)]
    assert weights(recording_of(tmp_path, events)) == {"cycles": 3000}


def test_an_event_of_one_kind_alone_keeps_its_name(tmp_path):
    events = [Event(CORE, type=HARDWARE), Event(ATOM, type=HARDWARE),
              Event("cpu_core/slots/", type=RAW, config=0x400)]
    assert weights(recording_of(tmp_path, events)) == {"cycles:P": 3000, "cpu_core/slots/": 4000}


@any_form
def test_it_compares_with_a_plain_processors_recording(tmp_path, write):
    (tmp_path / "plain").mkdir()
    base = write(tmp_path / "plain", ["cycles:ppp"])
    table = json.loads(pconv(write(tmp_path, [ATOM, CORE]), "--diff", base,
                             "-t", "top-json").stdout)
    assert (table["total_base"], table["total"]) == (1000, 3000)
