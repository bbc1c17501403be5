"""What the commands say of their own options and formats."""
import re
from collections import namedtuple

from .commands import BUILD, pconv, run

Option = namedtuple("Option", "letter name value")


def options(command):
    text = run(BUILD / "bin" / command, "--help").stdout
    found = [Option(*parts)
             for parts in re.findall(r"(?m)^  (?:(-\w), | {4})(--[\w-]+)(?: (\S+))?", text)]
    assert len(found) == len(re.findall(r"(?m)^ {1,8}-", text)) > 0
    return found


def spellings(command):
    return {word for option in options(command) for word in (option.letter, option.name) if word}


def formats(ability=None):
    rows = map(str.split, pconv("--list-formats").stdout.splitlines())
    return {row[0] for row in rows if ability is None or ability in row[1:3]}
