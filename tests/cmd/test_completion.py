"""The installed completions, typed at real shells on a terminal."""
import os
import pty
import select
import subprocess

import pytest

from support import installation, usage
from support.installation import COMMANDS

# In both, Ctrl-T puts every completion on the line. The prompt's quotes keep it out of the echo.
SHELLS = {
    "bash": ("bash --norc --noprofile -i", r"""
        for file in {share}/bash-completion/completions/*; do . "$file"; done
        bind '"\C-t": insert-completions'
        PS1='rea''dy>'
        """),
    "zsh": ("zsh -f -i", r"""
        fpath=({share}/zsh/site-functions $fpath)
        autoload compinit && compinit -u -D
        zle -C everything complete-word _generic
        zstyle ':completion:everything::::' completer _all_matches _complete
        zstyle ':completion:everything:*' insert true
        bindkey -e && bindkey '^T' everything
        PS1='rea''dy>'
        """),
}


class Shell:
    def __init__(self, name, folder):
        command, setup = SHELLS[name]
        self.answer = folder / "answer"
        (folder / "setup").write_text(setup.format(share=installation.prefix() / "share"))
        (folder / "work/a folder").mkdir(parents=True)
        (folder / "work/a file").touch()
        self.terminal, theirs = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command.split()], stdin=theirs, stdout=theirs, stderr=theirs,
            cwd=folder / "work", env=installation.environment() | {"TERM": "dumb", "HISTFILE": ""})
        os.close(theirs)
        self.type(". ../setup\n", until=b"ready>")

    def type(self, keys, until):
        os.write(self.terminal, keys.encode())
        seen = b""
        while until not in seen:
            assert select.select([self.terminal], [], [], 60)[0], seen
            seen += os.read(self.terminal, 65536)

    def complete(self, line):
        """What is offered for the line's last word."""
        self.type(f"{line}\x14\x01printf '%s\\n' >../answer \x05; echo fini''shed\n", b"finished")
        words = self.answer.read_text().splitlines()[line.count(" "):]
        return {word.rstrip("/=") for word in words}

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


@pytest.fixture(scope="module", params=SHELLS)
def shell(request, tmp_path_factory):
    shell = Shell(request.param, tmp_path_factory.mktemp(request.param))
    yield shell
    shell.close()


@pytest.mark.parametrize("command", COMMANDS)
def test_options_are_those_of_help(shell, command):
    assert shell.complete(f"{command} -") == usage.spellings(command)


@pytest.mark.parametrize("command", COMMANDS)
def test_choices_are_those_of_help(shell, command):
    for option in usage.options(command):
        if "|" in option.value:
            choices = {choice.split("[")[0] for choice in option.value.split("|")}
            assert shell.complete(f"{command} {option.name} ") == choices
    assert shell.complete(f"{command} --vers") == {"--version"}


@pytest.mark.parametrize("option, ability", [
    ("-f", "read"), ("--from", "read"), ("-t", "write"), ("--to", "write")])
def test_formats(shell, option, ability):
    assert shell.complete(f"pconv {option} ") == usage.formats(ability)


@pytest.mark.parametrize("line, expected", [
    ("pconv a", {"a file", "a folder"}),
    ("pconv --strict a", {"a file", "a folder"}),
    ("pconv x -o a", {"a file", "a folder"}),
    ("pconv --maps a", {"a file", "a folder"}),
    ("psym -e a", {"a file", "a folder"}),
    ("pconv --symfs a", {"a folder"}),
    ("pconv --title a", {"a"}),
    ("pconv --to=fl", {"--to=flamegraph"}),
    ("pconv --label a=b --label c=d --lab", {"--label"}),
    ("pconv -- --vers", {"--vers"})])
def test_words(shell, line, expected):
    assert shell.complete(line) == expected
