"""Each way to record, crossed with what may happen to the program. No cell has a wrong name."""
import contextlib
import os
import re
import shlex
import shutil
from collections import namedtuple

import pytest

from support import releases
from support.aiming import leaves
from support.attaching import CONTAINER, perf_record, request, require_containers, serving
from support.commands import convert, run

# `attach` is perf's option for the pid. In a container the program has a path that the host lacks.
Way = namedtuple("Way", "options attach in_container", defaults=[None, False])
WAYS = {
    "command": Way("-g"),
    "dwarf": Way("--call-graph dwarf,2048"),
    "no-stacks": Way("-z"),
    "process": Way("-g", "-p"),
    "thread": Way("-g", "-t"),
    "process-compressed": Way("--call-graph dwarf,2048 -z", "-p"),
    "switch-output": Way("-g --switch-output", "-p"),
    "pipe": Way("-g -o -"),
    "compressed": Way("-g -z"),
    "monotonic": Way("-g -k mono"),
    "buildid-mmap": Way("-g --buildid-mmap"),
    "no-cache": Way("-g -N"),
    "container": Way("-g", in_container=True),
    "container-process": Way("-g", "-p", in_container=True),
}

# Shell commands. The build `new` has the same code as `app`, so only the file can give it away.
FATES = {
    "untouched": "",
    "rebuilt": "cp new bin/app",
    "relinked": "rm bin/app; cp new bin/app",
    "deployed": "mv new bin/app",
    "deleted": "rm bin/app",
}


class Scene:
    """A folder with the program, another build of it, and a home for perf's build-id cache."""

    def __init__(self, folder, way):
        self.folder, self.way = folder, way
        releases.install(releases.that_ran(), folder / "bin/app")
        releases.install(releases.renamed(), folder / "new")
        self.how = self.at_home("home")
        self.command = ["bin/app"]
        if way.in_container:
            require_containers()
            (folder / "inside").mkdir()
            self.command = [*CONTAINER, "sh", "-ec",
                            'mount --bind bin inside; exec inside/app "$@"', "sh"]

    def at_home(self, name):
        (self.folder / name).mkdir()
        return {"cwd": self.folder, "env": os.environ | {"HOME": str(self.folder / name)}}

    def shell(self, script):
        run("sh", "-ec", script, **self.how)

    @contextlib.contextmanager
    def recording(self, before="", during=""):
        """Yields the recording. A program that was attached to runs until the block ends."""
        options, path = self.way.options.split(), self.folder / "perf.data"
        with contextlib.ExitStack() as running:
            script = shlex.join(self.command)
            if self.way.attach:
                pid = running.enter_context(serving(*self.command, "serve", **self.how))
                options += [self.way.attach, pid]
                script = request(pid)
            self.shell(before)
            if "--switch-output" in options:
                script += f"; kill -USR2 $PPID; until test -e {path}.2*; do sleep 0.01; done"
            perf_record(path, options, f"{script}; {during}", **self.how)
            yield min(self.folder.glob("perf.data*"))

    def copied_away(self, recording):
        """To another folder and user, which leaves its time and perf's cache behind."""
        releases.require_perfs_clock()
        self.how = self.at_home("elsewhere")
        return shutil.copy(recording, self.folder / "elsewhere")

    def check(self, recording, must_be_named=False):
        conversion = convert(recording, **self.how)
        report = run("perf", "report", "-i", recording, "--stdio", "--no-children", "-g", "none",
                     "-F", "sample,sym", **self.how).stdout
        rows = re.findall(r"(?m)^ *(\d+) +\[.\] (\S+)", report)
        assert len(conversion.samples) == sum(int(count) for count, _ in rows) > 0
        by_perf = sum(int(count) for count, name in rows if name == "ran_inner")
        if not (must_be_named or by_perf or any(releases.names_in(conversion))):
            assert "app" in conversion.stderr
            return
        releases.assert_named(conversion, has_stacks=self.way != WAYS["no-stacks"])
        assert leaves(conversion).count("ran_inner") == by_perf or not by_perf


@pytest.mark.parametrize("fate", ["untouched", "rebuilt", "deployed", "deleted"])
@pytest.mark.parametrize("way", WAYS)
def test_after_the_recording(way, fate, tmp_path):
    scene = Scene(tmp_path, WAYS[way])
    with scene.recording() as recording:
        pass
    scene.shell(FATES[fate])
    is_at_its_path = fate == "untouched" and not scene.way.in_container
    scene.check(recording, is_at_its_path)
    scene.check(scene.copied_away(recording), is_at_its_path)


@pytest.mark.parametrize("fate", ["rebuilt", "relinked", "deployed"])
@pytest.mark.parametrize("way", ["command", "monotonic", "buildid-mmap"])
def test_before_perf_reads_the_build_ids(way, fate, tmp_path):
    releases.require_perfs_clock()
    scene = Scene(tmp_path, WAYS[way])
    with scene.recording(during=FATES[fate]) as recording:
        scene.check(recording)
        scene.check(scene.copied_away(recording))


@pytest.mark.parametrize("moment", ["before", "during"])
@pytest.mark.parametrize("fate", ["deployed", "deleted"])
@pytest.mark.parametrize("way", ["process", "process-compressed", "container-process"])
def test_under_a_running_process(way, fate, moment, tmp_path):
    """The file that ran can be read for as long as the process lives."""
    scene = Scene(tmp_path, WAYS[way])
    with scene.recording(**{moment: FATES[fate]}) as recording:
        scene.check(recording, must_be_named=True)
    # perf lists the new file's id, and for the same code the evidence ends with the container.
    if not (scene.way.in_container and (fate, moment) == ("deployed", "during")):
        scene.check(recording)


@pytest.mark.parametrize("other_build", [releases.shifted, releases.grown])
def test_a_deploy_in_a_container_that_has_ended(other_build, tmp_path):
    """perf lists the new file's id and keeps a copy, whose code does not fit the recording."""
    scene = Scene(tmp_path, WAYS["container-process"])
    releases.install(other_build(), tmp_path / "new")
    with scene.recording(during=FATES["deployed"]) as recording:
        pass
    releases.assert_unnamed(convert(recording, **scene.how))
