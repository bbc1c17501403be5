"""No output gives away where the kernel lay, and its frames can be named later all the same."""
import gzip

import pytest

from support.aiming import PID, save
from support.commands import convert, functions, pconv, run
from support.events import WITH_TRACEFS, require_tracefs
from support.perfdata import KERNEL_TEXT, PerfData
from support.recording import host_kallsyms, record

MEGABYTE = 1 << 20
# The slide of the kernel and the start of the modules, in two boots of one machine.
BOOTS = [(0x1e000000, 0xffffffffc0213000), (0x0a600000, 0xffffffffc0071000)]
LATER_BOOT = (0x2a200000, 0xffffffffc0355000)
FUNCTIONS = {"entry_SYSCALL_64": 0x200100, "do_syscall": 0x201000, "read_pages": 0x623000}
STACK = ["read_pages", "do_syscall", "entry_SYSCALL_64"]
FORMATS = ["pprof", "otlp", "jsonl", "speedscope", "chrome", "flamegraph", "top-json"]


def kallsyms_of(boot, folder, entry="entry_SYSCALL_64"):
    slide, modules = boot
    starts = {"_text": 0, "_stext": 0, "first": 0x40, **FUNCTIONS, "filler": 0x200200,
              "last": 0x623100, "_etext": 16 * MEGABYTE}
    path = folder / f"kallsyms-{slide:x}"
    path.write_text("".join(
        f"{KERNEL_TEXT + slide + start:x} T {name.replace('entry_SYSCALL_64', entry)}\n"
        for name, start in starts.items()) + f"{modules:x} t disk_read\t[disk]\n"
        f"{modules + 0x100:x} t disk_write\t[disk]\n")
    return path


def addresses_of(boot):
    return [KERNEL_TEXT + boot[0] + FUNCTIONS[name] + 0x20 for name in STACK]


def recording_of(boot, anchor="_text", runs_on=False):
    slide, modules = boot
    data = PerfData()
    start = KERNEL_TEXT + slide
    data.kernel_mmap(start, modules - start if runs_on else 16 * MEGABYTE, anchor)
    data.mmap(-1, modules, 0x2000, "[disk]", time=0)
    data.ksymbol(modules + 0x8040, 0x100, "bpf_prog_filter", time=0)
    for leaf in [], [modules + 0x110], [modules + 0x8050], [modules + 0x9000], [modules - 0x1000]:
        data.sample(PID, kernel=leaf + addresses_of(boot))
    return save(data)


def perf_script_of(boot):
    frames = "".join(f"\t{address:x} {name}+0x20 ([kernel.kallsyms])\n"
                     for address, name in zip(addresses_of(boot), STACK))
    return (f"app 7 1.5: 1 cpu-clock:\n{frames}\n"
            f"app 7 1.6: 1 cpu-clock:\n\t{boot[1] + 0x110:x} [unknown] ([disk])\n{frames}\n")


def bpftrace_of(boot):
    return "@[\n" + "".join(f"    {address:#x}\n" for address in addresses_of(boot)) + "]: 5\n"


def collapsed_of(boot):
    return ";".join(f"{address:#x}" for address in reversed(addresses_of(boot))) + " 5\n"


def written(source, to, *options):
    if isinstance(source, str):
        done = pconv("-", "-t", to, "--start-time", 1, *options, input=source.encode(), text=False)
    else:
        done = pconv(source.name, "-t", to, "--start-time", 1, *options, cwd=source.parent,
                     text=False)
    return gzip.decompress(done.stdout) if done.stdout[:2] == b"\x1f\x8b" else done.stdout


@pytest.mark.parametrize("to", FORMATS)
@pytest.mark.parametrize("make", [
    recording_of, lambda boot: recording_of(boot, runs_on=True), perf_script_of, bpftrace_of,
    collapsed_of], ids=["perf", "old-perf", "perf-script", "bpftrace", "collapsed"])
def test_two_boots_give_the_same_bytes(make, to):
    first, second = (written(make(boot), to, "--no-symbolize") for boot in BOOTS)
    assert first == second != b""


@pytest.mark.parametrize("make", [recording_of, bpftrace_of, collapsed_of])
def test_the_same_with_names(make, tmp_path):
    first, second = (written(make(boot), "jsonl", "--kallsyms", kallsyms_of(boot, tmp_path))
                     for boot in BOOTS)
    assert first == second and b'"read_pages"' in first


def test_the_kernel_is_where_it_was_linked(tmp_path):
    pconv(recording_of(BOOTS[0]), "--no-symbolize", "-o", tmp_path / "out.pprof")
    raw = run("go", "tool", "pprof", "-raw", "-symbolize=none", tmp_path / "out.pprof").stdout
    assert f"{KERNEL_TEXT + FUNCTIONS['read_pages'] + 0x20:#x} M=" in raw
    assert f"{KERNEL_TEXT:#x}/{KERNEL_TEXT + 16 * MEGABYTE:#x}/{KERNEL_TEXT:#x} [kernel" in raw


def test_the_recorded_addresses_can_be_kept():
    sample = convert(recording_of(BOOTS[0]), "--keep-kernel-addresses").samples[0]
    assert [int(frame["address"], 16) for frame in sample["frames"]] == addresses_of(BOOTS[0])


def test_collapsed_text_passes_through():
    assert written(collapsed_of(BOOTS[0]), "collapsed").decode() == collapsed_of(BOOTS[0])


def pass_through(source, suffixes, folder, *options):
    """Converts without symbols to each of the formats in turn."""
    for step, suffix in enumerate(suffixes):
        path = folder / f"step{step}.{suffix}"
        path.write_bytes(written(source, suffix, "--no-symbolize", *options))
        source = path
    return source


ROADS = [["pprof"], ["jsonl"], ["jsonl", "pprof"], ["pprof", "jsonl"]]


@pytest.mark.parametrize("road", ROADS, ids="-".join)
@pytest.mark.parametrize("anchor", ["_text", "_stext"])
def test_a_recording_is_named_later_in_another_boot(anchor, road, tmp_path):
    shared = pass_through(recording_of(BOOTS[0], anchor), road, tmp_path)
    samples = convert(shared, "--kallsyms", kallsyms_of(LATER_BOOT, tmp_path)).samples
    assert [functions(sample) for sample in samples] == [
        leaf + STACK for leaf in ([], ["disk_write"], [None], [None], [None])]


@pytest.mark.parametrize("suffix", ["pprof", "jsonl"])
def test_kept_addresses_are_named_later_too(suffix, tmp_path):
    kept = pass_through(recording_of(BOOTS[0]), [suffix], tmp_path, "--keep-kernel-addresses")
    samples = convert(kept, "--kallsyms", kallsyms_of(BOOTS[0], tmp_path)).samples
    assert [functions(sample) for sample in samples[:2]] == [STACK, ["disk_write"] + STACK]


@pytest.mark.parametrize("road", ROADS, ids="-".join)
def test_bare_addresses_are_named_later_by_their_roots(road, tmp_path):
    shared = pass_through(bpftrace_of(BOOTS[0]), road, tmp_path)
    (sample,) = convert(shared, "--kallsyms", kallsyms_of(LATER_BOOT, tmp_path)).samples
    assert functions(sample) == STACK
    refused = convert(shared, "--kallsyms", kallsyms_of(LATER_BOOT, tmp_path, entry="other"))
    assert functions(refused.samples[0]) == [None] * 3
    assert "convert the original input" in refused.stderr


def test_bare_addresses_of_two_boots_are_never_named(tmp_path):
    for number, boot in enumerate(BOOTS):
        (tmp_path / str(number)).write_text(bpftrace_of(boot))
    pconv("0", "1", "--no-symbolize", "-o", "both.pprof", cwd=tmp_path)
    samples = convert(tmp_path / "both.pprof", "--kallsyms",
                      kallsyms_of(BOOTS[0], tmp_path)).samples
    assert [functions(sample) for sample in samples] == [[None] * 3] * 2


def test_a_live_recording_is_named_later_as_at_once(tmp_path):
    starts = host_kallsyms()
    copying = "dd if=/dev/zero of=/dev/null bs=512 count=300000".split()
    data = record(tmp_path / "perf.data", copying, kernel=True)
    pconv(data, "--no-native", "--no-symbolize", "-o", tmp_path / "shared.pprof")
    by_perf = run("perf", "script", "-i", data, "-G", "-F", "ip,sym,dso").stdout.splitlines()
    expected = sorted(line.split()[1] for line in by_perf if "[kernel.kallsyms]" in line)
    later = convert(tmp_path / "shared.pprof", "--kallsyms", "/proc/kallsyms",
                    "--no-demangle").samples
    leaves = sorted(name for sample in later for name in functions(sample)[:1] * sample["count"]
                    if sample["frames"][0].get("module") == "[kernel.kallsyms]")
    # Of two names for one address, perf may take the other.
    assert sorted(min(starts[name]) for name in leaves) == sorted(
        min(starts[name]) for name in expected) != []


def test_pointers_in_tracepoint_fields(tmp_path):
    require_tracefs()
    data = tmp_path / "perf.data"
    run(*WITH_TRACEFS, "perf", "record", "-e", "kmem:kmalloc", "-o", data, "ls", "/")
    recorded = run("perf", "script", "-i", data, "-F", "trace").stdout.splitlines()
    pointers = [int(line.split("ptr=")[1].split()[0].replace("(nil)", "0"), 16)
                for line in recorded]
    shown = [sample["labels"]["ptr"] % 2**64 for sample in convert(data).samples]
    assert not set(shown) & set(pointers) - {0}
    assert [address % 4096 for address in shown] == [address % 4096 for address in pointers]
    assert len(set(shown)) == len(set(pointers)) > 1
