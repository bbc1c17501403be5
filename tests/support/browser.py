"""Shows local files in a headless browser, and runs the other scripts in tests/browser."""
import functools
import json
import os
import shutil
import subprocess
import tempfile
import time

import pytest

from .commands import ROOT, run

SCRIPTS = ROOT / "tests/browser"
SPEEDSCOPE = SCRIPTS / "node_modules/speedscope/dist/release/index.html"
PROGRAMS = {"chromium": "chromium", "firefox": "firefox-esr"}


@functools.cache
def _missing():
    if not shutil.which("node") or int(run("node", "-v").stdout[1:].split(".")[0]) < 18:
        return "there is no Node 18 or later"
    if not (SCRIPTS / "node_modules").is_dir():
        return "tests/browser has no node_modules; ./bootstrap test installs them"
    return None


def _node(script):
    if _missing():
        pytest.skip(_missing())
    return ["node", SCRIPTS / script]


def ask_node(script, path):
    return json.loads(run(*_node(script), path).stdout)


def _load_into_firefox_profiler(command, env):
    """Its daemon is given a fixed half second to start, which a busy machine may miss."""
    for _ in range(20):
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
        if "daemon did not become ready" not in done.stderr:
            break
        time.sleep(1)  # so that the late daemon does not slow the next one down
    assert done.returncode == 0, done.stderr


def ask_firefox_profiler(path, *questions):
    """Loads the file with Mozilla's own code, and returns its answer to each question."""
    command = _node("node_modules/@firefox-devtools/profiler-cli/dist/profiler-cli.js")
    if int(run("node", "-v").stdout[1:].split(".")[0]) < 20:
        pytest.skip("the Firefox Profiler needs Node 20 or later")
    # Its socket needs a short path.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        env = {**os.environ, "PROFILER_CLI_SESSION_DIR": folder, "PROFILER_CLI_NO_SYMBOLICATE": "1"}
        try:
            _load_into_firefox_profiler([*command, "load", path], env)
            return [json.loads(run(*command, *question.split(), "--json", env=env).stdout)
                    for question in questions]
        finally:
            subprocess.run([*command, "stop", "--all"], env=env, capture_output=True, timeout=60)


class Page:
    """Any script error, dialog or request for something that is no local file fails the test."""

    def __init__(self, kind="chromium"):
        command, self.kind = _node("drive.js"), kind
        program = os.environ.get(kind.upper()) or shutil.which(PROGRAMS[kind])
        if not program:
            pytest.skip(f"there is no {PROGRAMS[kind]} on PATH, and {kind.upper()} is not set")
        # Chromium puts a socket in TMPDIR, and the tests' own is too long for a socket's path.
        self.scratch = tempfile.TemporaryDirectory(dir="/tmp")
        self.driver = subprocess.Popen([*command, kind, program], stdin=subprocess.PIPE,
                                       stdout=subprocess.PIPE, encoding="utf-8",
                                       env={**os.environ, "TMPDIR": self.scratch.name})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.scratch:
            self.driver.communicate(timeout=60)

    def __call__(self, method, *arguments):
        """Calls a method of Playwright's Page."""
        print(json.dumps([method, *arguments]), file=self.driver.stdin, flush=True)
        line = self.driver.stdout.readline()
        assert line, "the browser's driver ended"
        answer = json.loads(line)
        assert answer["problems"] == []
        return answer["value"]

    def open(self, path, fragment="", width=1020, height=800, scheme=None):
        self("open", path.as_uri() + fragment, {"width": width, "height": height, "scheme": scheme})

    def each(self, selector, expression):
        """The expression's value for each element, which it knows as `e`."""
        return self("evaluate", f"[...document.querySelectorAll({json.dumps(selector)})]"
                                f".map((e) => {expression})")
