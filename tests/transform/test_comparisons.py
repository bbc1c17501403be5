"""--diff and --fail-if, on numbers that are chosen."""
import json
import re

import pytest

from support import aiming, pprof, scenes, toolchain
from support.commands import pconv, run


@pytest.fixture
def sides(tmp_path):
    def write(bases, news):
        """Each run maps its stacks to their numbers."""
        arguments = []
        for number, stacks in enumerate([*bases, *news]):
            path = tmp_path / f"{number}.folded"
            path.write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))
            arguments += ["--diff", path] if number < len(bases) else [path]
        return arguments
    return write


BASE = {"main;sort": 5000, "main;memcmp": 2000, "main;old": 3000}
NEW = {"main;sort": 5050, "main;memcmp": 2000, "main;fresh": 750}


def table(*arguments):
    document = json.loads(pconv(*arguments, "-t", "top-json").stdout)
    return document, {row["name"]: row for row in document["rows"]}


def test_weights_are_compared_and_not_shares(sides):
    whole, rows = table(*sides([BASE], [NEW]))
    assert (whole["total_base"], whole["total"], whole["total_change_percent"]) == (
        10000, 7800, -22)
    assert [(name, row["self_change"], row["self_stands_out"]) for name, row in rows.items()] == [
        ("old", -3000, True), ("fresh", 750, True), ("sort", 50, False), ("main", 0, False),
        ("memcmp", 0, False)]
    assert rows["sort"]["self_noise"] == pytest.approx(3 * (5000 + 5050) ** 0.5, abs=0.01)
    text = pconv(*sides([BASE], [NEW])).stdout
    assert re.search(r"-3,000 +gone .*\*  old\n", text)
    assert re.search(r"\+1.0% +\S+    sort\n", text)


def test_normalizing(sides):
    _, rows = table(*sides([BASE], [NEW]), "--normalize")
    assert (rows["memcmp"]["self_base"], rows["memcmp"]["self"]) == (1560, 2000)


def test_two_columns_and_back(sides, tmp_path):
    expected = "main;fresh 0 750\nmain;memcmp 2000 2000\nmain;old 3000 0\nmain;sort 5000 5050\n"
    for name in "diff.folded", "diff.pprof", "diff.jsonl":
        pconv(*sides([BASE], [NEW]), "-o", tmp_path / name)
        assert pconv(tmp_path / name, "-t", "collapsed").stdout == expected


def test_the_pprof_is_the_one_that_diff_base_makes(sides, tmp_path):
    _, base, new = sides([BASE], [NEW])
    for arguments, name in ([base], "base"), ([new], "new"), ([new, "--diff", base], "diff"):
        pconv(*arguments, "-o", tmp_path / f"{name}.pprof")

    def top(*words):
        return run("go", "tool", "pprof", "-top", "-symbolize=none", *words, cwd=tmp_path).stdout
    assert top("diff.pprof") == top("-diff_base", "base.pprof", "new.pprof")


def test_code_that_vanished_is_in_the_flame_graph(sides):
    svg = pconv(*sides([BASE], [NEW]), "-t", "flamegraph").stdout
    drawn = {name: (float(width), bytes.fromhex(color)) for name, width, color in re.findall(
        r'<title>(\w+) .*? width="([\d.]+)".*?fill="#(\w+)"', svg)}
    assert drawn["old"][0] == pytest.approx(4 * drawn["fresh"][0], rel=0.02)
    assert drawn["old"][1][2] > drawn["old"][1][0] and drawn["fresh"][1][0] > drawn["fresh"][1][2]


def test_several_runs_give_means_and_their_spread_is_the_noise(sides):
    def runs(*pairs):
        return [{"steady": steady, "shaky": shaky} for steady, shaky in pairs]
    arguments = sides(runs((10000, 8000), (10010, 10000), (9990, 12000)),
                      runs((11000, 9000), (11001, 13000)))
    _, rows = table(*arguments)
    assert [(row["self_base"], row["self"], row["self_stands_out"])
            for row in (rows["steady"], rows["shaky"])] == [
        (10000, 11000.5, True), (10000, 11000, False)]
    assert pconv(*arguments, "-t", "collapsed").stdout == (
        "shaky 10000 11000\nsteady 10000 11000.5\n")


def test_lines_are_matched_by_their_distance_from_the_functions_start(tmp_path):
    recordings = []
    for lead in "", "/* two new */\n/* lines */\n":
        folder = tmp_path / str(len(lead))
        folder.mkdir()
        (folder / "a.c").write_text(lead + "int main(int n) {\n  n *= n;\n  return n + 1;\n}\n")
        run("gcc", "-g", "-Wl,--build-id", "a.c", "-o", "app", cwd=folder)
        main = [s for s in toolchain.symbols(folder / "app") if s.name == "main"]
        recordings.append(aiming.aim(folder / "app", toolchain.every_address(main)))
    arguments = [recordings[1], "--diff", recordings[0], "--lines"]
    document, _ = table(*arguments)
    assert [row["self_change"] for row in document["rows"]] == [0] * 4
    assert all(len(set(line.split()[-2:])) == 1
               for line in pconv(*arguments, "-t", "collapsed").stdout.splitlines())


@pytest.mark.parametrize("rule, status", [
    ("total>5%", 3), ("total>16%", 0), ("function:^pars>20%", 3), ("function:parse>31%", 0),
    ("function:tiny>1%", 0), ("function:.>25%", 3), ("samples<10010", 0), ("samples<10011", 3),
    ("unnamed>0%", 0), ("function:misspelled>1%", 1)])
def test_the_gate(sides, tmp_path, rule, status):
    arguments = sides([{"parse": 5000, "render": 5000, "tiny": 10}],
                      [{"parse": 6500, "render": 5000, "tiny": 15}])
    done = pconv(*arguments, "--fail-if", rule, "-o", tmp_path / "out.svg", status=status)
    assert (rule in done.stderr) == bool(status)
    assert (tmp_path / "out.svg").exists() == (status != 1)


def test_the_gate_on_unnamed_frames(tmp_path):
    program = toolchain.build("gcc -O2 -g chains.c other_unit.c")
    recording = aiming.aim(program, [toolchain.starts(program)["main"], 0x7000000])
    pconv(recording, "--fail-if", "unnamed>50%")
    pconv(recording, "--fail-if", "unnamed>49%", status=3)
    assert "--diff" in pconv(recording, "--fail-if", "total>1%", status=2).stderr


def test_sides_without_a_common_event_are_refused(sides):
    recording = aiming.aim(toolchain.build("gcc -O2 -g chains.c other_unit.c"), [0x1000])
    assert "no event cpu-clock" in pconv(recording, *sides([BASE], []), status=1).stderr


def test_a_gate_that_could_not_fail_is_refused(sides):
    arguments = *sides([BASE], [NEW]), "--fail-if", "total>5%"
    assert "no samples to judge" in pconv(*arguments, "--focus", "nothing", status=1).stderr
    assert "could never hold" in pconv(*arguments, "--normalize", status=2).stderr


def test_samples_at_different_rates_are_not_compared_in_silence(tmp_path):
    for name, period in ("base", 1000), ("new", 200):
        data = scenes.app()
        data.sample(7, [scenes.APP], period=period)
        data.write(tmp_path / name)
    arguments = tmp_path / "new", "--diff", tmp_path / "base"
    assert "different rates" in pconv(*arguments, "--weight", "samples").stderr
    assert "different rates" not in pconv(*arguments).stderr


def test_a_name_from_the_table_serves_as_a_rule(sides):
    name = "app::sum(char const*)"
    done = pconv(*sides([{name: 1000}], [{name: 2000}]), "--fail-if", f"function:{name}>10%",
                 status=3)
    assert f"{name} grew" in done.stderr


@pytest.mark.parametrize("lost", [0, 1], ids=["base", "new"])
def test_a_rule_is_not_judged_where_one_side_has_lost_its_names(lost):
    program = toolchain.build("gcc -g -O2 chains.c other_unit.c")
    stacks = [toolchain.starts(program)["holder"]] * 100
    base, new = (aiming.aim(program, stacks, **{"build_id": "ab" * 20} if side == lost else {})
                 for side in (0, 1))
    done = pconv(new, "--diff", base, "--fail-if", "function:holder>10%", status=1)
    assert "no names for program" in done.stderr


@pytest.mark.parametrize("events, values", [
    (["a (base)", "b (base)"], {"a": 1, "b": 2}), (["a (base)", "b"], {"a": 1, "b": 2}),
    (["a (base)", "b", "a"], {"a": 4 - 1, "b": 2})])
def test_a_base_without_a_later_side_has_types_of_its_own(tmp_path, events, values):
    """As when lines were picked out of a comparison's JSON Lines."""
    (tmp_path / "in.jsonl").write_text("".join(
        json.dumps({"event": event, "weight": 1 << n, "frames": [{"function": "f"}]}) + "\n"
        for n, event in enumerate(events)))
    pconv(tmp_path / "in.jsonl", "-o", tmp_path / "out.pb")
    profile = pprof.read(tmp_path / "out.pb")
    totals = {kind.type: sum(sample.value[at] for sample in profile.sample)
              for at, kind in enumerate(profile.sample_type)}
    assert {name: total for name, total in totals.items() if "samples" not in name} == values
