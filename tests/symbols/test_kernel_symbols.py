"""The kernel, from kallsyms, vmlinux and KSYMBOL records, and the vDSO."""
import ctypes
import os
import pathlib
import re
import struct

import pytest

from support.aiming import PID, aim, assert_same_chains, chains, leaves, load, save
from support.commands import convert, functions
from support.perfdata import KERNEL_TEXT, PerfData
from support.recording import host_kallsyms
from support.texts import read, stacks
from support.toolchain import build, build_id, every_address, llvm_chains, starts, symbols

KERNEL = "[kernel.kallsyms]"
MODULE_TEXT = 0xffffffffc0200000
BPF_TEXT = 0xffffffffc0800000
SLIDES = [0, 0x1e000000, -0x200000]
OTHER_BUILD_ID = "0123456789" * 4

# As the kernel writes it: modules come last, in no order.
KALLSYMS = """\
0000000000000000 A fixed_percpu_data
ffffffff81000000 T _stext
ffffffff81000000 T _text
ffffffff81001000 T do_syscall
ffffffff81001100 t read_pages.isra.0
ffffffff81001200 W idle_hook
ffffffff81002000 T _etext
ffffffff81100000 D jiffies
ffffffffc0200100 t disk_write\t[disk]
ffffffffc0300000 t net_poll\t[net]
ffffffffc0200000 t disk_read\t[disk]
"""


@pytest.fixture
def kallsyms(tmp_path):
    (tmp_path / "kallsyms").write_text(KALLSYMS)
    return tmp_path / "kallsyms"


def sampled(data, addresses, **how):
    for address in addresses:
        data.sample(PID, kernel=[address])
    return save(data, **how)


def kernel_module(conversion):
    (found,) = [m for m in conversion.report["modules"] if m["path"].startswith(KERNEL)]
    return found


def this_host():
    host = os.uname()
    return PerfData(hostname=host.nodename, osrelease=host.release, arch=host.machine)


@pytest.mark.parametrize("symbol", ["_text", "_stext"])
@pytest.mark.parametrize("slide", SLIDES, ids=hex)
def test_kallsyms_follows_the_slide(slide, symbol, kallsyms):
    data = PerfData()
    data.kernel_mmap(KERNEL_TEXT + slide, symbol=symbol)
    names = {0x1000: "do_syscall", 0x10ff: "do_syscall", 0x1100: "read_pages", 0x1200: "idle_hook",
             0x100010: None}
    recording = sampled(data, [KERNEL_TEXT + slide + offset for offset in names])
    conversion = convert(recording, "--kallsyms", kallsyms)
    assert leaves(conversion) == list(names.values())
    assert {sample["frames"][0]["kind"] for sample in conversion.samples} == {"kernel"}
    assert kernel_module(conversion)["source"] == "kallsyms"


def test_kernel_callers_are_looked_up_one_byte_back(kallsyms):
    data = PerfData()
    data.kernel_mmap()
    data.sample(PID, kernel=[KERNEL_TEXT + 0x1100] * 2)
    (sample,) = convert(save(data), "--kallsyms", kallsyms).samples
    assert functions(sample) == ["read_pages", "do_syscall"]


@pytest.mark.parametrize("path", ["[disk]", "/lib/modules/5.4.0-crafted/kernel/disk.ko.xz"])
def test_modules_are_named_from_their_own_lines(path, kallsyms):
    data = PerfData()
    data.kernel_mmap()
    data.mmap(-1, MODULE_TEXT, 0x1000, path, time=0)
    data.mmap(-1, MODULE_TEXT + 0x1000, 0x1000, "[unlisted]", time=0)
    recording = sampled(data, [MODULE_TEXT + offset for offset in (0x10, 0x110, 0x1010)])
    assert leaves(convert(recording, "--kallsyms", kallsyms)) == ["disk_read", "disk_write", None]


def test_modules_do_not_follow_the_slide(kallsyms):
    data = PerfData()
    data.kernel_mmap(KERNEL_TEXT - 0x100000)
    data.mmap(-1, MODULE_TEXT, 0x1000, "[disk]", time=0)
    recording = sampled(data, [MODULE_TEXT + 0x10])
    assert leaves(convert(recording, "--kallsyms", kallsyms)) == ["disk_read"]


def test_zeroed_kallsyms_is_explained_and_user_frames_go_on(kallsyms):
    kallsyms.write_text(re.sub(r"(?m)^\w+", "0" * 16, KALLSYMS))
    program, data = build("gcc -O1 chains.c other_unit.c"), PerfData()
    data.kernel_mmap()
    main = load(data, program) + starts(program)["main"]
    data.sample(PID, kernel=[KERNEL_TEXT + 0x1000], user=[main])
    conversion = convert(save(data), "--kallsyms", kallsyms)
    assert functions(conversion.samples[0]) == [None, "main", "[truncated]"]
    assert "kptr_restrict" in conversion.stderr


def test_bpf_programs_are_named_while_they_are_loaded():
    data = PerfData()
    data.kernel_mmap()
    data.sample(PID, kernel=[BPF_TEXT])
    data.ksymbol(BPF_TEXT, 0x40, "bpf_prog_1111_filter")
    for offset in (0, 0x3f, 0x40):
        data.sample(PID, kernel=[BPF_TEXT + offset])
    data.ksymbol(BPF_TEXT, 0x40, "bpf_prog_1111_filter", unregister=True)
    data.sample(PID, kernel=[BPF_TEXT])
    data.ksymbol(BPF_TEXT, 0x40, "bpf_prog_2222_trace")
    conversion = convert(sampled(data, [BPF_TEXT]))
    assert leaves(conversion) == [
        None, "bpf_prog_1111_filter", "bpf_prog_1111_filter", None, None, "bpf_prog_2222_trace"]
    assert {m["source"] for m in conversion.report["modules"] if m["named"]} == {"ksymbol"}


@pytest.fixture(scope="module")
def vmlinux():
    return build("gcc -g -O2 -fPIE -fno-stack-protector -static -nostdlib -T kernel.ld"
                 " chains.c other_unit.c")


@pytest.mark.parametrize("slide", SLIDES, ids=hex)
def test_vmlinux_gives_inline_chains(slide, vmlinux):
    data = PerfData()
    data.kernel_mmap(KERNEL_TEXT + slide)
    data.build_id(KERNEL, build_id(vmlinux), kernel=True)
    addresses = every_address(symbols(vmlinux))
    recording = sampled(data, [address + slide for address in addresses])
    conversion = convert(recording, "--vmlinux", vmlinux, "--no-demangle")
    assert_same_chains(addresses, chains(conversion), llvm_chains(vmlinux, addresses))
    module = kernel_module(conversion)
    assert (module["source"], module["verified"]) == ("dwarf", True)


def test_the_vmlinux_of_another_build_is_refused(vmlinux):
    data = PerfData()
    data.kernel_mmap(build_id=OTHER_BUILD_ID)
    conversion = convert(sampled(data, [starts(vmlinux)["holder"]]), "--vmlinux", vmlinux)
    assert leaves(conversion) == [None]
    assert "build id" in conversion.stderr


def host_build_id():
    notes = pathlib.Path("/sys/kernel/notes")
    header = struct.pack("III", 4, 20, 3) + b"GNU\0"
    found = notes.exists() and notes.read_bytes().partition(header)[2][:20].hex()
    return found or pytest.skip("the kernel does not show its build id")


@pytest.mark.parametrize("recorded_on, name", [
    ("this kernel", "vfs_read"), ("another build", None), ("another release", None)])
def test_this_hosts_kallsyms_names_only_this_kernel(recorded_on, name):
    addresses = host_kallsyms()
    (text,), (target,) = addresses["_stext"], addresses["vfs_read"]
    data = PerfData() if recorded_on == "another release" else this_host()
    data.kernel_mmap(text, 0x4000000, "_stext")
    if recorded_on != "another release":
        data.build_id(KERNEL, host_build_id() if name else OTHER_BUILD_ID, kernel=True)
    conversion = convert(sampled(data, [target], pipe=recorded_on == "another release"))
    assert leaves(conversion) == [name]
    assert kernel_module(conversion)["source"] == ("kallsyms" if name else None)
    assert name or "--kallsyms" in conversion.stderr
    assert ("build id" in " ".join(conversion.report["warnings"])) or recorded_on != "another build"


@pytest.mark.parametrize("longer, name", [(0, "vfs_read"), (0x1000, None)])
def test_without_a_build_id_the_kernels_size_tells_it(longer, name):
    addresses = host_kallsyms()
    (text,), (end,), (target,) = addresses["_stext"], addresses["_etext"], addresses["vfs_read"]
    data = this_host()
    data.kernel_mmap(text, end - text + longer, "_stext")
    assert leaves(convert(sampled(data, [target], pipe=True))) == [name]


@pytest.mark.parametrize("root, is_named", [("ret_from_fork", True), ("vfs_write", False)])
def test_bare_addresses_are_this_kernels_if_they_start_at_its_entries(root, is_named):
    addresses = host_kallsyms()
    frames = "".join(f"    {min(addresses[name]) + 1:#x}\n" for name in ("vfs_read", root))
    (stack,) = stacks(read(f"@[\n{frames}]: 5\n"))
    assert stack == (f"{root};vfs_read" if is_named else "?;?")


def test_a_module_that_has_moved_or_is_not_listed_stays_unnamed(kallsyms):
    data = PerfData()
    data.kernel_mmap()
    for name, start in ("disk", MODULE_TEXT + 0x10000), ("sound", MODULE_TEXT + 0x20000):
        data.mmap(-1, start, 0x1000, f"[{name}]", time=0)
    conversion = convert(sampled(data, [MODULE_TEXT + 0x10010, MODULE_TEXT + 0x20010]),
                         "--kallsyms", kallsyms)
    assert leaves(conversion) == [None, None]
    assert "at another address" in conversion.stderr and "does not list" in conversion.stderr


@pytest.fixture(scope="module")
def vdso(tmp_path_factory):
    """This process's vDSO, as a file."""
    found = re.search(r"(?m)^(\w+)-(\w+) .*\[vdso]$", pathlib.Path("/proc/self/maps").read_text())
    if not found:
        pytest.skip("the kernel provides no vDSO")
    start, end = (int(number, 16) for number in found.groups())
    path = tmp_path_factory.mktemp("vdso") / "vdso.so"
    path.write_bytes(ctypes.string_at(start, end - start))
    return path


def clock_functions(vdso):
    return [s for s in symbols(vdso) if s.name.partition("@")[0].endswith("clock_gettime")]


def test_this_hosts_vdso_is_used_when_the_build_id_matches(vdso):
    aliases = clock_functions(vdso)
    conversion = convert(aim(vdso, [aliases[0].start], "[vdso]"))
    assert leaves(conversion)[0] in [alias.name.partition("@")[0] for alias in aliases]
    assert conversion.module("[vdso]")["verified"]


def test_the_vdso_of_another_build_is_not_named(vdso):
    conversion = convert(aim(vdso, [clock_functions(vdso)[0].start], "[vdso]", this_host(),
                             build_id=OTHER_BUILD_ID))
    assert leaves(conversion) == [None]
    assert "build id" in conversion.stderr


def test_the_vdso_of_another_release_is_not_named(vdso):
    recording = aim(vdso, [clock_functions(vdso)[0].start], "[vdso]", pipe=True, build_id=None)
    assert leaves(convert(recording)) == [None]
