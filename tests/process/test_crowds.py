"""With many processes and no timeline, an address is looked up as a place in a shared file."""
import pytest

from support import pprof
from support.commands import pconv
from support.perfdata import PerfData
from support.scenes import APP, APP_PATH, LIB_PATH

NEW = "/no/such/new"
CROWD = range(100, 200)


def crowd():
    data = PerfData()
    for pid in CROWD:
        data.mmap(pid, pid << 24, 0x2000, APP_PATH)
        data.mmap(pid, (pid << 24) + 0x2000, 0x1000, LIB_PATH)
        data.sample(pid, [(pid << 24) + offset for offset in (0x2000, 0x2000, 0x1009, 0x3001)])
    return data


def summed(data, folder, *options):
    pconv(data.write(folder / "perf.data"), *options, "-o", folder / "out.pb")
    return pprof.read(folder / "out.pb").sample


def places(sample):
    """A return address stands one byte back, in its call."""
    return [at.mapping and (at.mapping.filename,
                            at.address - at.mapping.memory_start + at.mapping.file_offset)
            for at in sample.locations]


def test_each_address_keeps_its_own_file(tmp_path):
    expected = [(LIB_PATH, 0), (APP_PATH, 0x1fff), (APP_PATH, 0x1008), None]
    assert list(map(places, summed(crowd(), tmp_path))) == [expected] * len(CROWD)


@pytest.mark.parametrize("changer, other", [(7, 8), (8, 7)], ids=["parent", "child"])
def test_a_later_mapping_hides_a_part_of_a_shared_file(tmp_path, changer, other):
    data = crowd()
    data.mmap(7, APP, 0x2000, APP_PATH)
    data.fork(7, 8)
    data.mmap(changer, APP + 0x1000, 0x1000, NEW)
    for pid in changer, other:
        data.sample(pid, [APP + 8, APP + 0x1009])
    assert list(map(places, summed(data, tmp_path)[len(CROWD):])) == [
        [(APP_PATH, 8), (NEW, 8)], [(APP_PATH, 8), (APP_PATH, 0x1008)]]


def test_a_mapping_serves_only_from_its_time_on(tmp_path):
    data = crowd()
    mapped = data.now + 5000
    data.mmap(7, APP + 0x8000, 0x1000, LIB_PATH)
    data.mmap(7, APP, 0x2000, APP_PATH, time=mapped)
    for time in mapped + 1, mapped - 1:
        data.sample(7, [APP + 8, APP + 17, APP + 25], time=time)
    assert list(map(places, summed(data, tmp_path)[len(CROWD):])) == [
        [(APP_PATH, offset) for offset in (8, 16, 24)], [None] * 3]


def test_a_jit_names_code_inside_a_file_for_its_process_alone(tmp_path):
    (tmp_path / "listed.map").write_text(f"{(150 << 24) + 0x1000:x} 100 builtin\n")
    samples = summed(crowd(), tmp_path, "--perf-map", f"150:{tmp_path}/listed.map")
    assert [sample.labels["pid"] for sample in samples if "builtin" in sample.names] == [150]
