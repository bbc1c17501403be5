"""pprof has only integers. What it shows of fractions is true, and pconv gets them back."""
import re

import pytest

from support import pprof
from support.commands import convert, pconv, run
from support.pictures import sample, save

# What version 0.1.0 wrote for "main;a 0.25" and "main;b 0.07" with --unit s.
WITH_SCALE_COMMENT = bytes.fromhex(
    "0a04080410055a04080410056a010670042a04080110072a04080210082a040803100912070a020201120119"
    "12070a0203011201072206080122020801220608022202080222060803220208033200320370696432037469"
    "643204636f6d6d320474696d6532077365636f6e6473322470636f6e763a2076616c75657320617265207363"
    "616c6564206279203130302074696d6532046d61696e320161320162")


def shown_total(path, *options):
    text = run("go", "tool", "pprof", "-symbolize=none", "-top", *options, path).stdout
    assert "pconv" not in text
    return re.search(r"of (\S+) total", text)[1]


def weights(path):
    return [(item["weight"], item["unit"]) for item in convert(path, "--strict").samples]


@pytest.mark.parametrize("unit, full_unit, numbers, total", [
    ("s", "seconds", [0.25, 0.07], "320ms"),
    ("s", "seconds", [0.0000015, 0.000002], "3.50us"),
    ("ms", "milliseconds", [0.25, 0.5], "750us"),
    ("ns", "nanoseconds", [0.25, 0.5], "750picoseconds"),
    ("count", "count", [0.25, 1.5], "1750millicount"),
    ("bytes", "bytes", [1234.5, 1], "1235500millibytes"),
    ("widgets", "widgets", [0.0001, 0.5], "500100microwidgets")])
def test_fractions_are_shown_truly_and_come_back(tmp_path, unit, full_unit, numbers, total):
    text = "".join(f"main;f{n} {number:.9f}\n" for n, number in enumerate(numbers))
    pconv(save(tmp_path, text), "--unit", unit, "-o", tmp_path / "out.pprof")
    assert shown_total(tmp_path / "out.pprof") == total
    assert weights(tmp_path / "out.pprof") == [(number, full_unit) for number in numbers]


@pytest.mark.parametrize("unit, text, kind, values", [
    ("kilobytes", "a 0.5\nb 1.25\n", "space/bytes", [512, 1280]),
    ("ms", "a 1.2345674\nb -2.0000006\n", "time/nanoseconds", [1234567, -2000001]),
    ("count", "a 900000000000000000.5\n", "samples/count", [900000000000000001])])
def test_units_that_pprof_can_convert_are_preferred(tmp_path, unit, text, kind, values):
    pconv(save(tmp_path, text), "--unit", unit, "-o", tmp_path / "out.pprof")
    profile = pprof.read(tmp_path / "out.pprof")
    assert (profile.types, [item.value[0] for item in profile.sample]) == ([kind], values)


def test_pprof_merges_files_in_two_finer_units(tmp_path):
    for name, text in ("a", "f 0.25\n"), ("b", "f 0.000125\n"):
        pconv(save(tmp_path, text), "--unit", "s", "-o", tmp_path / f"{name}.pprof")
    run("go", "tool", "pprof", "-symbolize=none", "-proto", f"-output={tmp_path}/both.pprof",
        tmp_path / "a.pprof", tmp_path / "b.pprof")
    assert weights(tmp_path / "both.pprof") == [(0.250125, "seconds")]


@pytest.mark.parametrize("bases, kind, values", [
    ([1, 2], "e/millicount", [3000, -1500]), ([1, 3], "e/count", [3, -2]),
    ([10000, 10001], "e/count", [3, -10001])])
def test_the_means_of_a_comparison(tmp_path, bases, kind, values):
    def write(name, weight):
        return save(tmp_path, [sample("f", weight, event="e", unit="count")], name)
    pconv(write("new", 3), "--diff", write("one", bases[0]), "--diff", write("two", bases[1]),
          "-o", tmp_path / "out.pprof")
    profile = pprof.read(tmp_path / "out.pprof")
    assert (profile.types[-1], [item.value[-1] for item in profile.sample]) == (kind, values)


def test_a_file_with_the_scale_comment_is_read(tmp_path):
    assert b"pconv: values are scaled by 100 time" in WITH_SCALE_COMMENT
    old = save(tmp_path, WITH_SCALE_COMMENT)
    assert weights(old) == [(0.25, "seconds"), (0.07, "seconds")]
    pconv(old, "-o", tmp_path / "new.pprof")
    assert shown_total(tmp_path / "new.pprof") == "320ms"
