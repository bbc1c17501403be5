"""What the keys of bpftrace's maps mean, and which of their prints count."""
import json
import os

import pytest

from support import bpf
from support.commands import convert, pconv, run
from support.texts import kinds, read, stacks
from support.toolchain import PROGRAMS

USER = "\n    work+7\n    main+40\n"
KERNEL = "\n    vfs_read+169\n    do_syscall_64+346\n"
IDLE = "\n    do_idle+9\n    start_secondary+4\n"


def text(*prints):
    """Each print is a list of entries: the parts of a key, and then its value."""
    return "".join(f"@[{', '.join(map(str, parts))}]: {value}\n" for entries in prints
                   for *parts, value in sorted(entries, key=lambda entry: entry[-1]))


def as_json(*prints):
    return "".join('{"type": "map", "data": {"@": {%s}}}\n' % ", ".join(
        f"{json.dumps(','.join(map(str, parts)))}: {value}" for *parts, value in entries)
        for entries in prints)


both = pytest.mark.parametrize("spell", [text, as_json])


def of_functions(*values):
    return [(f"\n    f{n}+1\n", value) for n, value in enumerate(values) if value]


def total(conversion):
    return sum(sample["weight"] for sample in conversion.samples)


def owners(conversion, *keys):
    return [tuple(sample.get(key) for key in keys) for sample in conversion.samples]


GROWING = [of_functions(1, 5, 9, 14), of_functions(2, 9, 20, 30), of_functions(4, 15, 31, 50)]


@both
def test_a_map_that_only_grows_counts_once(spell):
    conversion = read(spell(*GROWING))
    assert total(conversion) == 100
    assert "--bpf-prints" in conversion.stderr
    assert total(read(spell(*GROWING), "--bpf-prints", "sum")) == 29 + 61 + 100


@both
@pytest.mark.parametrize("second", [(3, 4, 20), (0, 9, 20)], ids=["falls", "goes"])
def test_a_cleared_map_is_summed(spell, second):
    dump = spell(of_functions(2, 12, 13), of_functions(*second))
    conversion = read(dump)
    assert total(conversion) == 27 + sum(second)
    assert not conversion.report["warnings"]
    assert total(read(dump, "--bpf-prints", "last")) == sum(second)


@both
@pytest.mark.parametrize("prints, whole, last", [
    ([of_functions(3, 9), of_functions(4, 11)], 27, 15),
    ([of_functions(5), of_functions(10), of_functions(15)], 30, 15),
    ([of_functions(3, 9)] * 6, 72, 12),
    ([of_functions(3, 9), of_functions(0, 11, 4)], 27, 15),
    ([of_functions(3, 9), [("\n    0x1234\n", 4), ("\n    0x5678\n", 11)]], 27, 15),
    (GROWING + [of_functions(1)], 191, 1),
], ids=["few", "one key", "steady", "top two", "names lost at exit", "one fall"])
def test_prints_that_leave_it_open_are_refused(spell, prints, whole, last):
    assert "--bpf-prints" in pconv("-", input=spell(*prints), status=1).stderr
    assert total(read(spell(*prints), "--bpf-prints", "sum")) == whole
    assert total(read(spell(*prints), "--bpf-prints", "last")) == last


def test_one_print_may_repeat_a_key():
    twice = [(USER, 49), (USER, 51)]
    assert total(read("Attaching 1 probe...\n\n\n" + text(twice))) == 100
    assert total(read(text(twice + of_functions(1)))) == 101
    assert total(read(as_json(twice))) == 100


@both
def test_no_cut_makes_prints_add_up_or_shortens_a_number(spell):
    dump = spell(*GROWING, of_functions(10, 20, 40, 1200))
    conversion = convert("-", input=dump[:dump.rindex("1200") + 2].encode())
    assert total(conversion) == 100
    for end in range(dump.rindex("f3"), len(dump) - 1):
        pconv("-", "--strict", input=dump[:end], status=1)


@both
@pytest.mark.parametrize("entries, expected", [
    ([(0, USER, 1), (1, USER, 2)], [(None, None, {"key1": 0}), (None, None, {"key1": 1})]),
    ([(1, IDLE, 1)], [(None, None, {"key1": 1})]),
    ([(0, IDLE, 1), (9, KERNEL, 2)], [(0, None, None), (9, None, None)]),
    ([(8 << 20, 70, USER, 1)], [(70, None, {"key1": 8 << 20})]),
    ([(70, 71, USER, 1)], [(70, 71, None)]),
    ([(70, 3, USER, 1), (80, 3, USER, 2)], [(70, None, {"key2": 3}), (80, None, {"key2": 3})]),
], ids=["cpu", "idle cpu", "idle task", "size", "thread", "descriptor"])
def test_numbers_that_cannot_be_ids(spell, entries, expected):
    assert owners(read(spell(entries)), "pid", "tid", "labels") == expected


@both
def test_parts_can_be_named(spell):
    dump = spell([(3, "a, b", 71, "GET", "\n    f+1\n", "\n    g+1\n", 5)])
    conversion = read(dump, "--bpf-key", "cpu,comm,tid,verb,ustack,kstack")
    assert owners(conversion, "cpu", "comm", "pid", "tid", "labels") == [
        (3, "a, b", None, 71, {"verb": "GET"})]
    assert stacks(conversion) == {"f;g": 5}
    assert kinds(conversion.samples[0]) == ["kernel", "native"]
    assert "fit" in pconv("-", "--bpf-key", "pid,ustack", input=dump, status=1).stderr
    pconv("-", "--bpf-key", "pid,,ustack", input=dump, status=2)


@both
@pytest.mark.parametrize("comm", ["pool-1, io (2)", "a,b", "(sd-pam)", "a(b", "x, 12", "a]: 3"])
def test_a_comm_stays_whole(spell, comm):
    conversion = read(spell([("w", 70, "", USER, 1), (comm, 80, KERNEL, USER, 2)]))
    assert owners(conversion, "comm", "pid", "labels") == [("w", 70, None), (comm, 80, None)]


@pytest.mark.parametrize("dump", [
    text([("(70, app)", USER, 5)]), text([(f"(app, {USER})", 70, 5)]),
    text([("((70, app), " + USER + ")", 5)]), as_json([("(70,app)", USER, 5)]),
    text([("{ .comm = app, .pid = 70, .stack = " + USER + " }", 5)]),
    as_json([("{.comm=app,.pid=70,.stack=" + USER + "}", 5)])])
def test_tuples_and_records(dump):
    assert stacks(read(dump), comm="app", pid=70, labels=None) == {"main;work": 5}


@both
def test_functions_as_keys(spell):
    template = "void svc::handle<long, int>(long, int)"
    conversion = read(spell([("hot", "w", 1), (template, "w", 6), ("hot", "w", 11)]))
    assert stacks(conversion, comm="w") == {"hot": 12, template: 6}
    conversion = read(spell([("0x55672eeff6ce", 1), ("vfs_read", 2)]))
    assert [kinds(sample) == ["kernel"] for sample in conversion.samples] == [False, True]
    assert "--bpf-key usym" in pconv("-", input=spell([("spin", 4)]), status=1).stderr
    assert stacks(read(spell([("spin", 4)]), "--bpf-key", "usym")) == {"spin": 4}


def test_histograms_weigh_their_counts():
    buckets = "".join(f"{label:16}{count:8} |{'@' * count:52}|\n" for label, count in [
        ("(..., 0)", 1), ("[0]", 2), ("[2K, 4K)", 0), ("[4K, ...)", 4)])
    assert stacks(read(f"@h[{USER}]:\n{buckets}\n@sizes:\n{buckets}")) == {"main;work": 7}
    pconv("-", "--strict", input=f"@h[{USER}]:\n{buckets[:-58]}", status=1)


@pytest.mark.parametrize("other", [
    "Attaching to the probe\n", "@start[tid] = nsecs;\n", "@see[1] the manual\n"])
def test_other_text_is_not_claimed(other):
    assert "bpftrace" not in pconv("-", input=other, status=1).stderr


@pytest.mark.parametrize("form", ["text", "json"])
def test_real_prints_histograms_and_keys(tmp_path, form):
    if reason := bpf.refusal():
        pytest.skip(f"the kernel forbids BPF: {reason}")
    run(*bpf.COMPILE, "calls.c", "-o", tmp_path / "traced", cwd=PROGRAMS)
    # If the program exits while bpftrace 0.17 is naming its stacks, bpftrace aborts or prints them
    # empty. So the program waits at a FIFO that nobody reads, and the script prints everything and
    # clears its maps before it ends the program.
    os.mkfifo(tmp_path / "maps")
    script = """uprobe:./traced:probed /pid == cpid/ {
        @again[0, "a, b", ustack] = count(); @sizes[ustack] = hist(nsecs); print(@again);
        @calls++;
        if (@calls == 10) { print(@sizes); clear(@again); clear(@sizes); exit(); } }"""
    dump = run("bpftrace", "-f", form, "-e", script, "-c", "./traced maps", cwd=tmp_path).stdout
    conversion = read(dump, "--bpf-prints", "last", "--bpf-key", "cpu,comm,ustack")
    assert sorted(stacks(conversion, event="@again", cpu=0, comm="a, b").values()) in ([3, 7], [10])
    assert sum(stacks(conversion, event="@sizes").values()) == 10
