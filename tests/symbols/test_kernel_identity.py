"""Whether a kallsyms or a vmlinux is that of the recorded kernel."""
import os
import pathlib
import re
import shutil

import pytest

from support.aiming import PID, leaves, save
from support.commands import convert, functions, pconv, run
from support.perfdata import KERNEL_TEXT, PerfData
from support.recording import host_kallsyms, perf_script, record
from support.toolchain import build, starts

KERNEL = "[kernel.kallsyms]"
SLIDE = 0x1e000000
TEXT_SIZE, IMAGE_SIZE = 0x200000, 0x300000
FUNCTIONS = ["copy_page", "read_pages", "vfs_read", "do_syscall"]


def listing(shift=0, growth=0, slide=0):
    """Each function has 0xc0 bytes, and 0x40 of padding before it."""
    rows = [(0, "T _text")]
    for n, name in enumerate(FUNCTIONS):
        start = 0x1000 + 0x100 * n + shift
        rows += [(start - 0x40, f"T __pfx_{name}"), (start, f"T {name}")]
    rows += [(TEXT_SIZE + growth, "T _etext"), (IMAGE_SIZE + growth, "D _edata")]
    return "".join(f"{KERNEL_TEXT + slide + offset:x} {rest}\n" for offset, rest in rows)


def crafted(size=TEXT_SIZE):
    """One sample whose stack has each of the functions, near its end."""
    data = PerfData()
    data.kernel_mmap(KERNEL_TEXT + SLIDE, size)
    data.sample(PID, kernel=[KERNEL_TEXT + SLIDE + 0x10a5 + 0x100 * n for n in range(4)])
    return data


def with_kallsyms(recording, text, folder):
    (folder / "kallsyms").write_text(text)
    return convert(recording, "--kallsyms", folder / "kallsyms")


def kernel_names(conversion):
    return {frame.get("function") for sample in conversion.samples for frame in sample["frames"]
            if frame.get("module") == KERNEL}


def assert_refused(conversion, cause):
    assert kernel_names(conversion) == {None}
    assert cause in " ".join(conversion.report["warnings"])


@pytest.mark.parametrize("size", [TEXT_SIZE, IMAGE_SIZE], ids=["to-etext", "to-edata"])
def test_a_kallsyms_must_have_the_recorded_extent(size, tmp_path):
    recording = save(crafted(size))
    conversion = with_kallsyms(recording, listing(), tmp_path)
    assert functions(conversion.samples[0]) == FUNCTIONS
    assert not conversion.module(KERNEL)["verified"]
    for growth in 0x40, -0x40, 0x200000:
        assert_refused(with_kallsyms(recording, listing(growth=growth), tmp_path), "another size")


@pytest.mark.parametrize("end", [KERNEL_TEXT + SLIDE + 0x800000, 2**64 - 1], ids=["module", "top"])
def test_an_old_perf_maps_more_than_the_kernel(end, tmp_path):
    data = crafted(end - KERNEL_TEXT - SLIDE)
    if end % 0x1000 == 0:
        data.mmap(-1, end, 0x1000, "[disk]", time=0)
    assert functions(with_kallsyms(save(data), listing(), tmp_path).samples[0]) == FUNCTIONS


def test_no_call_returns_into_the_padding_of_the_right_kallsyms(tmp_path):
    assert_refused(with_kallsyms(save(crafted()), listing(shift=-0x30), tmp_path),
                   "between its functions")


def test_a_refused_kallsyms_names_no_module_and_is_not_packed(tmp_path):
    data, module = crafted(), 0xffffffffc0200000
    data.mmap(-1, module, 0x1000, "[disk]", time=0)
    data.sample(PID, kernel=[module + 0x10])
    recording, bundle = save(data), tmp_path / "symbols.tar.zst"
    for growth, names in (0, ["copy_page", "disk_read"]), (0x40, [None, None]):
        text = listing(growth=growth) + f"{module:x} t disk_read\t[disk]\n"
        assert leaves(with_kallsyms(recording, text, tmp_path)) == names
        pconv(recording, "--kallsyms", tmp_path / "kallsyms", "--pack", bundle)
        assert leaves(convert(recording, "--symbols", bundle)) == names


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    host_kallsyms()
    return record(tmp_path_factory.mktemp("live") / "perf.data",
                  "dd if=/dev/zero of=/dev/null bs=1k count=100000".split(), kernel=True)


def host_listing(move):
    """This kernel's list, with `move` giving the new address of each symbol of its own."""
    rows = [(int(line[:16], 16), line[16:])
            for line in pathlib.Path("/proc/kallsyms").read_text().splitlines(keepends=True)]
    return "".join(f"{move(address):016x}{rest}" for address, rest in rows if "[" not in rest)


def test_this_kernels_list_from_another_boot_is_accepted(live, tmp_path):
    conversion = with_kallsyms(live, host_listing(lambda at: at and at - 0x200000), tmp_path)
    by_perf = {frame.function for sample in perf_script(live) for frame in sample.frames}
    assert "vfs_read" in by_perf & kernel_names(conversion)


def test_a_list_of_the_same_extent_is_compared_with_the_running_kernel(live, tmp_path):
    addresses = host_kallsyms()
    (start,), (end,) = addresses["_stext"], addresses["_etext"]
    text = host_listing(lambda at: at + 0x2340 * (start + 0x1000 < at < end - 0x4000))
    # Without its padding, nothing in the recording speaks against the list.
    text = re.sub(r"(?m)^.* __pfx_.*\n", "", text)
    assert_refused(with_kallsyms(live, text, tmp_path), "lie elsewhere")


def vmlinux(flags):
    return build("gcc -g -O0 -fPIE -fno-stack-protector -static -nostdlib -T kernel.ld release.c"
                 f" -Wl,--unresolved-symbols=ignore-all,--no-relax -fno-plt {flags}")


@pytest.fixture(scope="module")
def without_id():
    """The stand-in for a kernel is padded at its end, so that another can have the same size."""
    kernel = vmlinux("-DRELEASE=ran -DTAIL=44")
    (end,) = re.findall(r"(\w+) \w _etext", run("nm", kernel).stdout)
    calls = re.findall(r"(?:call|bl) .*<ran_\w+>\n(?= *(\w+):)",
                       run("objdump", "-d", "--no-show-raw-insn", kernel).stdout)
    stack = [starts(kernel)["ran_inner"] + 16, *(int(address, 16) for address in calls[:3])]
    data = PerfData()
    data.kernel_mmap(KERNEL_TEXT + SLIDE, int(end, 16) - KERNEL_TEXT)
    data.sample(PID, kernel=[address + SLIDE for address in stack])
    return save(data, pipe=True)


def test_without_a_build_id_the_right_vmlinux_is_used_but_unverified(without_id):
    conversion = convert(without_id, "--vmlinux", vmlinux("-DRELEASE=ran -DTAIL=44"))
    assert functions(conversion.samples[0]) == ["ran_inner", "ran_middle", "ran_outer", "main"]
    assert not conversion.module(KERNEL)["verified"]


@pytest.mark.parametrize("layout, cause", [("-DTAIL=60", "another size"),
                                           ("-DPADDING=44", "do not follow calls")])
def test_without_a_build_id_another_vmlinux_is_refused(layout, cause, without_id):
    assert_refused(convert(without_id, "--vmlinux", vmlinux(f"-DRELEASE=new {layout}")), cause)


@pytest.fixture
def kcore(tmp_path):
    """A folder as perf record --kcore leaves it."""
    folder = tmp_path / "perf.data"
    (folder / "kcore_dir").mkdir(parents=True)
    (folder / "kcore_dir/kallsyms").write_text(listing(slide=SLIDE))
    crafted().write(folder / "data")
    return folder


@pytest.mark.parametrize("inside, path", [(".", "perf.data"), (".", "perf.data/"),
                                          (".", "perf.data/data"), ("perf.data", "data")])
def test_the_kallsyms_of_kcore_is_used(inside, path, kcore):
    assert functions(convert(path, cwd=kcore.parent / inside).samples[0]) == FUNCTIONS


def test_kcore_serves_a_recording_with_a_file_for_each_thread(kcore):
    folder = crafted().write_directory(kcore.with_name("threads.data"))
    (kcore / "kcore_dir").rename(folder / "kcore_dir")
    assert functions(convert(folder).samples[0]) == FUNCTIONS


def test_kcore_serves_no_other_recording_in_its_folder(kcore):
    assert kernel_names(convert(shutil.copy(kcore / "data", kcore / "other.data"))) == {None}


def test_the_kallsyms_of_kcore_is_checked_too(kcore):
    (kcore / "kcore_dir/kallsyms").write_text(listing(growth=0x40, slide=SLIDE))
    assert_refused(convert(kcore), "another size")


def test_a_given_kallsyms_comes_before_that_of_kcore(kcore, tmp_path):
    conversion = with_kallsyms(kcore, listing().replace("copy_page", "copy_given"), tmp_path)
    assert leaves(conversion) == ["copy_given"]


def test_a_bundle_carries_the_kallsyms_of_kcore(kcore, tmp_path):
    pconv(kcore, "--pack", tmp_path / "symbols.tar.zst")
    os.remove(kcore / "kcore_dir/kallsyms")
    conversion = convert(kcore, "--symbols", tmp_path / "symbols.tar.zst")
    assert functions(conversion.samples[0]) == FUNCTIONS
