"""Our outputs in the speedscope app, in headless Chromium."""
import pytest

from support.browser import SPEEDSCOPE, Page
from support.pictures import MS, sample, write


@pytest.fixture(scope="module")
def page():
    with Page() as page:
        yield page


def speedscope_table(page, path, name):
    """Each function's total and self time, once the one with this name is shown."""
    page.open(SPEEDSCOPE)
    page("setInputFiles", "#file", str(path))
    page("waitForSelector", "canvas >> nth=1")
    page("keyboard.press", "3")  # The table of the Sandwich view.
    page("waitForSelector", f"tr:has-text('{name}')")
    return {name: (total.split()[0], own.split()[0]) for total, own, name
            in page.each("tr:has(td)", "[...e.cells].map((cell) => cell.textContent)")}


@pytest.mark.parametrize("weight, total", [(MS, "100.00ms"), (1001001, "100.10ms")])
@pytest.mark.parametrize("start", [5000000000123, 1700000000123456789], ids=["uptime", "epoch"])
def test_speedscope_closes_every_slice_of_a_trace(page, tmp_path, start, weight, total):
    stacks = ["main;outer;again;inner", "main;again", "main;other"] * 100
    samples = [sample(stack, weight, time=start + weight * n) for n, stack in enumerate(stacks)]
    rows = speedscope_table(page, write(tmp_path, samples, "out.json"), "inner")
    assert [rows[name][0] for name in ("outer", "inner", "other")] == [total] * 3


@pytest.mark.parametrize("output", ["out.speedscope.json", "out.json", "out.pprof"])
def test_speedscope_shows_functions_and_totals(page, tmp_path, output):
    weights = {"main;parse": 100, "main;parse;readToken": 200,
               "main;parse;readToken;readByte": 100, "main;send": 590}
    samples = [sample(stack, weight * MS, pid=7, tid=7, comm="app", time=(n + 1) * 1000 * MS)
               for n, (stack, weight) in enumerate(weights.items())]
    rows = speedscope_table(page, write(tmp_path, samples, output), "readByte")
    assert rows["main"] == ("990.00ms", "0.00ns")
    assert rows["readToken"] == ("300.00ms", "200.00ms")
