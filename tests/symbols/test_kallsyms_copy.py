"""perf's copy of kallsyms spares a first run the real list, and never changes a name."""
import os
import pathlib
import re
import shutil

import pytest

from support.aiming import PID, save
from support.commands import BUILD, convert, functions, pconv, run
from support.perfdata import PerfData
from support.recording import RECORD, host_kallsyms, require, require_strace

REAL = pathlib.Path("/proc/kallsyms")
OTHER_BOOT = 0x1e00000


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A folder with a recording, and with the cache that perf has left."""
    require(kernel=True)
    host_kallsyms()
    folder = tmp_path_factory.mktemp("recorded")
    options = [word for word in RECORD[1:] if word != "--no-buildid-cache"]
    run("perf", "--buildid-dir", folder / "perf", *options, "-g", "-e", "cpu-clock", "-o",
        folder / "perf.data", "dd", "if=/dev/zero", "of=/dev/null", "count=300000")
    return folder


@pytest.fixture
def copy(recorded, tmp_path):
    """The test's own copy of the list, at its place in a cache."""
    (original,) = (recorded / "perf").glob("?kernel.kallsyms?/*/kallsyms")
    build_id = original.parent.name
    folder = tmp_path / ".build-id" / build_id[:2] / build_id[2:]
    folder.mkdir(parents=True)
    return pathlib.Path(shutil.copy(original, folder))


def beside(copy):
    return {**os.environ, "PERF_BUILDID_DIR": str(copy.parents[3]),
            "XDG_CACHE_HOME": str(copy.parents[3] / "cache")}


def first_run(recording, copy):
    """Returns the JSON Lines, and whether most of the real list was read."""
    require_strace()
    log = copy.parents[3] / "reads"
    # LeakSanitizer cannot work in a process that is traced.
    lines = run("strace", "-f", "-o", log, "-P", REAL, "-e", "trace=read,pread64",
                BUILD / "bin/pconv", recording, "-t", "jsonl",
                env={**beside(copy), "LSAN_OPTIONS": "detect_leaks=0"}).stdout
    read = sum(map(int, re.findall(r"= (\d+)$", log.read_text(), re.MULTILINE)))
    return lines, read > len(REAL.read_bytes()) / 2


def with_real_list(recording, copy):
    copy.rename(copy.with_name("hidden"))
    lines = pconv(recording, "-t", "jsonl", "--no-cache", env=beside(copy)).stdout
    copy.with_name("hidden").rename(copy)
    return lines


def moved(text, by):
    """The offsets of per-processor variables are small numbers, and the same on every boot."""
    return re.sub(r"(?m)^[89a-f]\w{15}", lambda found: f"{int(found[0], 16) - by:x}", text)


def renamed(text):
    """With these names, a copy that is used when it should not be shows in the output."""
    head, rest = text[:200000], text[200000:]
    return head + re.sub(r"(?m)^(\w+ [tT] )(?!_)", r"\1wrong_", rest)


def has_modules():
    modules = pathlib.Path("/proc/modules")
    return modules.exists() and bool(modules.read_text())


@pytest.mark.parametrize("slide", [0, OTHER_BOOT])
def test_the_copy_stands_in_for_the_real_list(recorded, copy, slide):
    copy.write_text(moved(copy.read_text(), slide))
    expected = with_real_list(recorded / "perf.data", copy)
    assert "vfs_read" in expected or "ksys_read" in expected
    assert first_run(recorded / "perf.data", copy) == (expected, has_modules())


def swap_two_early_names(text):
    first, second = list(re.finditer(r"(?m)^\w+ [tT] ([a-z]\w+)$", text[:60000]))[-2:]
    return (text[:first.start(1)] + second[1] + text[first.end(1):second.start(1)] + first[1]
            + text[second.end(1):])


@pytest.mark.parametrize("damage", [
    pytest.param(lambda text: text[:-1], id="without its last line end"),
    pytest.param(lambda text: text[:text.index("\n", len(text) // 2) + 1], id="half of it"),
    pytest.param(lambda text: text + "not a symbol\n", id="with a stray line"),
    pytest.param(lambda text: re.sub(r"(?m)^\w+", "0" * 16, text), id="with hidden addresses"),
    pytest.param(lambda text: text.replace(" _stext\n", " _start\n"), id="without its start"),
    pytest.param(lambda text: "", id="empty"),
    swap_two_early_names,
])
def test_a_doubtful_copy_is_passed_over(recorded, copy, damage):
    copy.write_text(damage(renamed(copy.read_text())))
    expected = with_real_list(recorded / "perf.data", copy)
    assert first_run(recorded / "perf.data", copy) == (expected, True)


def test_a_copy_that_others_can_write_is_passed_over(recorded, copy):
    copy.write_text(renamed(copy.read_text()))
    copy.chmod(0o664)
    expected = with_real_list(recorded / "perf.data", copy)
    assert first_run(recorded / "perf.data", copy) == (expected, True)


def test_the_modules_of_an_earlier_boot_name_nothing(copy):
    addresses = host_kallsyms()
    (start,), (end,), (function,) = addresses["_stext"], addresses["_etext"], addresses["vfs_read"]
    module = 2**64 - 0x300000
    with open(copy, "a") as listing:
        listing.write(f"{module:x} t stale\t[gone]\n{module + 0x100:x} t staler\t[gone]\n")
    data = PerfData()
    data.kernel_mmap(start, end - start, "_stext")
    data.build_id("[kernel.kallsyms]", copy.parents[1].name + copy.parent.name, kernel=True)
    data.mmap(-1, module, 0x1000, "[gone]")
    data.sample(PID, kernel=[module + 0x10, function + 8])
    recording = save(data)
    assert first_run(recording, copy) == (with_real_list(recording, copy), True)
    (sample,) = convert(recording, env=beside(copy)).samples
    assert functions(sample) == [None, "vfs_read"]
