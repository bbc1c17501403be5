"""DTrace does not run on this kernel, so these follow the layout that its manual shows."""
import pytest

from support.commands import convert, pconv
from support.pictures import save

HEADING = "CPU     ID                    FUNCTION:NAME\n  0  64091            :tick-60s\n\n"


def entry(*stacks, key=None, value=1):
    frames = "\n".join("".join(f"{'':14}{frame}\n" for frame in stack.split()) for stack in stacks)
    return "\n" + (f"  {key:50}\n" if key else "") + frames + f"{value:17}\n"


def read(folder, text, *options):
    return convert(save(folder, text), *options)


def test_a_kernel_stack_lies_above_the_users(tmp_path):
    text = entry("zfs`zfs_write+0x4 unix`sys_syscall+0x17", "libc.so.1`write app`0x4010 0x99",
                 key="app", value=30)
    (sample,) = read(tmp_path, "dtrace: description matched 2 probes\n" + HEADING + text,
                     "--strict").samples
    assert (sample["comm"], sample["weight"]) == ("app", 30)
    assert [(frame.get("function"), frame.get("module"), frame["kind"])
            for frame in sample["frames"]] == [
        ("zfs_write", "zfs", "kernel"), ("sys_syscall", "unix", "kernel"),
        ("write", "libc.so.1", "native"), (None, "app", "native"), (None, None, "native")]


def test_offsets_go_and_names_are_demangled(tmp_path):
    text = entry("app`_ZN2ns3runEi+0x5 app`main+0x30", value=2) + entry("app`_ZN2ns3runEi app`main")
    assert pconv(save(tmp_path, text), "-t", "collapsed").stdout == "main;ns::run(int) 3\n"


@pytest.mark.parametrize("key", ["4711", "app      4711"])
def test_a_key_that_is_no_name_is_a_label(tmp_path, key):
    (sample,) = read(tmp_path, entry("app`main", key=key), "--strict").samples
    assert (sample.get("comm"), sample["labels"]) == (None, {"key": key})


def test_the_values_can_be_times(tmp_path):
    (sample,) = read(tmp_path, entry("app`main", value=1500), "--unit", "ns").samples
    assert (sample["unit"], sample["weight"]) == ("nanoseconds", 1500)


def test_a_stack_without_its_value_is_damage(tmp_path):
    done = read(tmp_path, entry("app`main", value=5) + f"\n{'':14}app`lost\n")
    assert [sample["weight"] for sample in done.samples] == [5] and "line 5" in done.stderr


def test_a_histogram_is_not_taken_for_a_count(tmp_path):
    table = "".join(f"{2 ** n:16} |@@@@     {n}\n" for n in range(12))
    text = HEADING + f"{'':14}app`main\n\n           value  --- Distribution --- count\n" + table
    assert "no sample could be read" in pconv(save(tmp_path, text), status=1).stderr
