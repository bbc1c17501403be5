"""HotSpot's map lists the code of one moment, and earlier samples may lie in other code."""
import gzip

import pytest

from support.commands import convert, functions, pconv
from support.jitdump import JitDump
from support.perfdata import PerfData
from support.perfevent import BASIC, Event, Field
from support.pictures import MS

CODE = 0x7f1200000000
KIB = 1024
REACH = 32 * KIB
FLAG = "-XX:-MethodFlushing"
JVM = "/no/such/jdk/libjvm.so"
PID = 4000001

# The map lists nothing at FREED, so a sample there shows that code has gone since.
FREED = CODE + 100 * KIB
NEAR, BEYOND, STUB, FAR = FREED + KIB, FREED + 2 * KIB, FREED + 3 * KIB, FREED + 300 * KIB
BELOW, ABOVE = FREED - REACH, FREED + REACH
LISTED = {BELOW - 0x20: "void App.below()", NEAR: "int App.near(int)", BEYOND: "void App.beyond()",
          STUB: "StubRoutines (1)", ABOVE - 0x20: "void App.above()", FAR: "void App.far()"}


def jvm(library=JVM, event=Event(), pids=(PID,)):
    data = PerfData(event)
    for pid in pids:
        data.comm(pid, "java", exec=True, time=1)
        data.mmap(pid, 0x400000, 0x10000, library, time=2)
        data.mmap(pid, CODE, 1024 * KIB, "//anon", time=3)
    return data


def save(folder, chains, data=None):
    """A sample for each address, or list of addresses from the leaf on, in this order."""
    data = data or jvm()
    for number, chain in enumerate(chains, 1):
        data.sample(PID, chain if isinstance(chain, list) else [chain], time=10 * MS * number)
    (folder / f"perf-{PID}.map").write_text("".join(
        f"{start:#018x} {0x40:#018x} {name}\n" for start, name in LISTED.items()))
    return data.write(folder / "perf.data")


def leaves(*arguments):
    return [functions(sample)[0] for sample in convert(*arguments).samples]


def test_names_are_withheld_before_unlisted_code_ran_and_kept_after(tmp_path):
    assert leaves(save(tmp_path, [NEAR, FAR, FREED, BEYOND])) == [
        None, "void App.far()", None, "void App.beyond()"]


def test_the_last_sample_in_unlisted_code_counts(tmp_path):
    assert leaves(save(tmp_path, [FREED, NEAR, FREED, BEYOND])) == [
        None, None, None, "void App.beyond()"]


def test_an_address_that_is_sampled_again_afterwards_keeps_its_name(tmp_path):
    assert leaves(save(tmp_path, [NEAR, NEAR + 4, FREED, NEAR])) == [
        "int App.near(int)", None, None, "int App.near(int)"]


def test_without_unlisted_code_every_name_is_kept(tmp_path):
    assert leaves(save(tmp_path, list(LISTED))) == list(LISTED.values())


def test_the_reach_is_32_kib_either_way(tmp_path):
    assert leaves(save(tmp_path, [BELOW - 1, BELOW, ABOVE, ABOVE + 1, FREED])) == [
        "void App.below()", None, None, "void App.above()", None]


def test_a_caller_loses_its_name_too(tmp_path):
    done = convert(save(tmp_path, [[FAR, NEAR + 8, FAR + 8], FREED]))
    assert functions(done.samples[0])[:3] == ["void App.far()", None, "void App.far()"]


def test_stubs_are_never_freed(tmp_path):
    assert leaves(save(tmp_path, [STUB, NEAR, FREED])) == ["StubRoutines (1)", None, None]


def test_code_after_the_last_method_has_replaced_nothing(tmp_path):
    assert leaves(save(tmp_path, [FAR, FAR + KIB])) == ["void App.far()", None]


@pytest.mark.parametrize("callers, name", [
    ([FREED + 8, FAR + 8], None), ([FREED + 8], "int App.near(int)"),
    ([FREED + 8, 0x1234], "int App.near(int)")], ids=["followed", "last", "before garbage"])
def test_a_return_address_is_believed_if_the_chain_goes_on(tmp_path, callers, name):
    assert leaves(save(tmp_path, [NEAR, [FAR, *callers]]))[0] == name


def test_another_process_contradicts_nothing(tmp_path):
    data = jvm(pids=(PID, PID + 1))
    data.sample(PID + 1, [FREED], time=1000 * MS)
    assert set(leaves(save(tmp_path, [NEAR], data))) == {"int App.near(int)", None}


def test_samples_without_times_contradict_nothing(tmp_path):
    data = jvm(event=Event(fields=BASIC & ~Field.TIME))
    assert set(leaves(save(tmp_path, [NEAR, FREED], data))) == {"int App.near(int)", None}


def test_other_runtimes_maps_are_no_snapshots(tmp_path):
    data = jvm(library="/no/such/libcoreclr.so")
    assert leaves(save(tmp_path, [NEAR, FREED], data)) == ["int App.near(int)", None]


def test_the_agents_jitdump_is_believed(tmp_path):
    dump = JitDump(pid=PID)
    for start, name in LISTED.items():
        dump.load(100, start, 0x40, name)
    path = save(tmp_path, [NEAR, FREED], jvm(event=Event(flags=("use_clockid",))))
    assert leaves(path, "--jitdump", dump.write(tmp_path)) == ["int App.near(int)", None]


@pytest.mark.parametrize("form", ["collapsed", "flamegraph", "speedscope", "top", "pprof"])
def test_a_withheld_name_is_in_no_output(tmp_path, form):
    pconv(save(tmp_path, [NEAR, FAR, FREED]), "-t", form, "-o", tmp_path / "out")
    content = (tmp_path / "out").read_bytes()
    content = gzip.decompress(content) if form == "pprof" else content
    assert b"App.far" in content and b"App.near" not in content


def test_the_reason_for_withholding_names_the_flag(tmp_path):
    done = convert(save(tmp_path, [NEAR, NEAR, NEAR, FREED]))
    assert FLAG in done.module(f"perf-{PID}.map")["reason"] and FLAG in done.stderr
    assert FLAG not in convert(save(tmp_path, [NEAR])).stderr


def test_the_hint_for_a_jvm_without_a_map_names_the_flag(tmp_path):
    path = save(tmp_path, [NEAR])
    (tmp_path / f"perf-{PID}.map").unlink()
    assert f"-XX:+DumpPerfMapAtExit {FLAG}" in convert(path).stderr
