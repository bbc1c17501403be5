"""Processes, threads and their mappings over time."""
import random

import pytest

from support import pprof
from support.commands import pconv
from support.perfdata import KERNEL_TEXT, MMAP, MMAP2, PerfData
from support.perfevent import USUAL, Event, Field
from support.scenes import APP, APP_ID, APP_PATH, LIB, LIB_PATH, app, column, places, samples_of

NEW = "/no/such/new"
IN_APP, IN_NEW = (APP_PATH, 0x1000), (NEW, 0)


def leaves(data):
    """Each sample's thread name and innermost place."""
    return [(sample.get("comm"), places(sample)[0]) for sample in samples_of(data)]


def test_child_inherits_name_and_mappings():
    data = app()
    data.fork(7, 8)
    data.fork(8, 9)
    data.exit(7)
    data.exit(8)
    data.sample(9, [APP])
    assert leaves(data) == [("app", IN_APP)]


@pytest.mark.parametrize("changer, other", [(7, 8), (8, 7)], ids=["parent", "child"])
def test_after_a_fork_mappings_change_separately(changer, other):
    data = app()
    data.fork(7, 8)
    data.mmap(changer, APP, 0x1000, NEW)
    data.sample(changer, [APP])
    data.sample(other, [APP])
    assert leaves(data) == [("app", IN_NEW), ("app", IN_APP)]


def test_threads_share_mappings_made_at_any_time():
    data = app()
    data.fork(7, 7, tid=8)
    data.sample(7, [APP], tid=8)
    data.mmap(7, APP, 0x1000, NEW, tid=8)
    data.exit(7, tid=8)
    data.sample(7, [APP])
    data.sample(7, [APP], tid=9)  # Its fork was not recorded.
    assert [place for _, place in leaves(data)] == [IN_APP, IN_NEW, IN_NEW]


def test_threads_outlive_their_leader():
    data = app()
    data.fork(7, 7, tid=8)
    data.exit(7)
    data.sample(7, [APP], tid=8)
    assert leaves(data) == [("app", IN_APP)]


def test_exec_clears_the_mappings_of_that_process_alone():
    data = app()
    data.fork(7, 8)
    data.sample(8, [APP])
    data.comm(8, "new", exec=True)
    data.sample(8, [APP])
    data.mmap(8, APP, 0x1000, NEW)
    data.sample(8, [APP])
    data.sample(8, [LIB])
    data.sample(7, [APP])
    assert leaves(data) == [
        ("app", IN_APP), ("new", None), ("new", IN_NEW), ("new", None), ("app", IN_APP)]


def test_rename_holds_for_one_thread_from_then_on():
    data = app()
    data.fork(7, 7, tid=8)
    data.sample(7, [APP], tid=8)
    data.comm(7, "worker", tid=8)
    data.sample(7, [APP], tid=8)
    data.sample(7, [APP])
    data.comm(7, "main")
    data.sample(7, [APP])
    data.sample(7, [APP], tid=8)
    assert leaves(data) == [(name, IN_APP) for name in ("app", "worker", "app", "main", "worker")]


@pytest.mark.parametrize("pid", [7, 9], ids=["thread", "process"])
def test_new_task_takes_the_name_of_the_thread_that_made_it(pid):
    data = app()
    data.fork(7, 7, tid=8)
    data.comm(7, "spawner", tid=8)
    data.fork(7, pid, tid=9, parent_tid=8)
    data.comm(7, "renamed", tid=8)
    data.sample(pid, [APP], tid=9)
    assert leaves(data) == [("spawner", IN_APP)]


@pytest.mark.parametrize("exit_recorded", [True, False])
def test_reused_pid_keeps_nothing_of_its_last_owner(exit_recorded):
    data = app()
    data.comm(5, "shell", exec=True)
    data.mmap(5, APP, 0x1000, NEW)
    data.sample(7, [APP])
    if exit_recorded:
        data.exit(7)
    data.fork(5, 7)
    data.sample(7, [APP])
    data.sample(7, [LIB])
    assert leaves(data) == [("app", IN_APP), ("shell", IN_NEW), ("shell", None)]


def test_pid_reused_by_the_child_of_an_unknown_parent():
    data = app()
    data.exit(7)
    data.fork(5, 7)
    data.sample(7, [APP])
    assert leaves(data) == [(None, None)]


def test_task_is_still_known_while_it_exits():
    """The kernel goes on running in a task's name after it has written the exit record."""
    data = app()
    data.exit(7)
    data.sample(7, [APP])
    assert leaves(data) == [("app", IN_APP)]


@pytest.mark.parametrize("fork_first", [False, True], ids=["mappings-first", "fork-first"])
def test_synthesized_fork_brings_no_mappings(fork_first):
    data = PerfData()
    data.comm(1, "init", time=0)
    data.mmap(1, APP, 0x1000, NEW, time=0)
    data.mmap(1, LIB, 0x1000, LIB_PATH, time=0)
    if fork_first:
        data.fork(1, 7, synthesized=True, time=0)
    data.comm(7, "app", time=0)
    data.mmap(7, APP, 0x1000, APP_PATH, 0x1000, time=0)
    if not fork_first:
        data.fork(1, 7, synthesized=True, time=0)
    data.sample(7, [APP])
    data.sample(7, [LIB])
    assert leaves(data) == [("app", IN_APP), ("app", None)]


def test_changes_at_one_time_apply_in_the_files_order():
    data = PerfData()
    for n in range(40):
        data.comm(7, f"name{n}", time=0)
        data.mmap(7, APP, 0x1000, f"/no/such/{n}", time=0)
    data.sample(7, [APP])
    assert leaves(data) == [("name39", ("/no/such/39", 0))]


@pytest.mark.parametrize("event", [Event(fields=USUAL & ~Field.TIME, sample_id_all=False),
                                   Event(fields=USUAL & ~Field.TIME), Event(sample_id_all=False)],
                         ids=["neither", "no-times", "no-trailers"])
def test_without_times_the_files_order_is_the_history(event):
    data = app(event)
    data.sample(7, [APP])
    data.comm(7, "new", exec=True)
    data.mmap(7, APP, 0x1000, NEW)
    data.sample(7, [APP])
    assert leaves(data) == [("app", IN_APP), ("new", IN_NEW)]


def test_only_the_idle_task_has_a_name_without_a_record():
    data = app()
    data.sample(0, kernel=[KERNEL_TEXT])
    data.sample(99, [APP])
    assert column(samples_of(data), "pid", "comm") == [(0, "swapper"), (99, None)]


@pytest.mark.parametrize("order", "<>", ids=["little", "big"])
@pytest.mark.parametrize("how, build_id", [
    ({"kind": MMAP}, None), ({"kind": MMAP2, "inode": 2**40 + 20, "device": (20, 1)}, None),
    ({"build_id": APP_ID}, APP_ID), ({"build_id": APP_ID[:16]}, APP_ID[:16]),
], ids=["mmap", "inode", "build-id", "short-build-id"])
def test_kinds_of_mapping_record(order, how, build_id):
    data = PerfData(order=order)
    data.mmap(7, LIB, 0x2000, "/no/such/dir/a b.so", 2**32 + 0x3000, **how)
    data.sample(7, [LIB + 0x1234])
    (sample,) = samples_of(data)
    assert places(sample) == [("/no/such/dir/a b.so", 2**32 + 0x4234)]
    assert sample["frames"][0].get("build_id") == build_id


def test_two_builds_at_one_path_stay_apart():
    data = app()
    data.mmap(8, APP, 0x10000, APP_PATH, 0x1000, build_id="ee" * 20)
    for pid in 7, 8, 7:
        data.sample(pid, [APP])
    assert [s["frames"][0]["build_id"] for s in samples_of(data)] == [APP_ID, "ee" * 20, APP_ID]


def test_a_mapping_ends_before_its_limit():
    data = app()
    for address in APP - 1, APP, APP + 0xffff, APP + 0x10000:
        data.sample(7, [address])
    assert [place for _, place in leaves(data)] == [None, IN_APP, (APP_PATH, 0x10fff), None]


def test_return_address_at_a_boundary_belongs_to_the_call_before_it():
    data = app()
    data.mmap(7, APP + 0x10000, 0x1000, NEW)
    data.sample(7, [APP + 0x10000, APP + 0x10000])
    assert places(samples_of(data)[0]) == [IN_NEW, (APP_PATH, 0x11000)]


def test_new_mapping_splits_an_old_one():
    data = app()
    stack = [APP + 0x1010, APP + 0x2010, APP + 0x3010]
    data.sample(7, stack)
    data.mmap(7, APP + 0x2000, 0x1000, NEW, 0x8000)
    data.sample(7, stack)
    assert [places(sample) for sample in samples_of(data)] == [
        [(APP_PATH, 0x2010), (APP_PATH, 0x3010), (APP_PATH, 0x4010)],
        [(APP_PATH, 0x2010), (NEW, 0x8010), (APP_PATH, 0x4010)]]


def test_kernel_mappings_serve_every_process():
    data = PerfData()
    data.kernel_mmap(size=2**64 - 1 - KERNEL_TEXT)  # As arm64 records it.
    data.mmap(-1, 0xffffffffc0000000, 0x4000, "/no/such/ext4.ko", kind=MMAP, time=0)
    data.comm(7, "app", exec=True)
    data.sample(7, kernel=[0xffffffffc0000010, KERNEL_TEXT + 0x10])
    (sample,) = samples_of(data)
    module, kernel = column(sample["frames"], "module")
    assert "ext4" in module and kernel.startswith("[kernel.kallsyms]")


@pytest.mark.parametrize("seed", range(3))
def test_random_history_agrees_with_a_table_of_pages(seed):
    chance, data = random.Random(seed), PerfData()
    pages, expected = {pid: {} for pid in range(1, 6)}, []
    for step in range(600):
        pid, other = chance.sample(list(pages), 2)
        action = chance.choices(["mmap", "fork", "exec", "sample"], [8, 1, 0.5, 8])[0]
        if action == "mmap":
            first, count, path = chance.randrange(24), chance.randint(1, 8), f"/no/such/{step % 9}"
            data.mmap(pid, APP + first * 4096, count * 4096, path, step * 4096)
            pages[pid].update({first + n: (path, (step + n) * 4096 + 8) for n in range(count)})
        elif action == "fork":
            data.exit(other)
            data.fork(pid, other)
            pages[other] = dict(pages[pid])
        elif action == "exec":
            data.comm(pid, "new", exec=True)
            pages[pid] = {}
        else:
            # Always the same addresses, so that a stale remembered stack would show.
            data.sample(pid, [APP + page * 4096 + 8 for page in range(32)])
            expected.append([pages[pid].get(page) for page in range(32)])
    chance.shuffle(data.records)
    assert [places(sample) for sample in samples_of(data)] == expected


def test_many_processes_of_one_program_share_its_locations(tmp_path):
    data = PerfData()
    for pid in range(1, 501):
        data.mmap(pid, pid << 24, 0x1000, APP_PATH, build_id=APP_ID)
        data.sample(pid, [(pid << 24) + 8])
    pconv(data.write(tmp_path / "perf.data"), "-o", tmp_path / "out.pb")
    written = pprof.read(tmp_path / "out.pb")
    assert (len(written.location), len(written.mapping), len(written.sample)) == (1, 1, 500)
