"""Converts text that a test made, and sums what comes out."""
import collections

from .commands import convert, functions


def read(text, *options):
    """Converts from standard input. Any line that cannot be read fails the test."""
    return convert("-", "--strict", *options,
                   input=text.encode() if isinstance(text, str) else text)


def stacks(conversion, **wanted):
    """Maps "root;...;leaf", with ? for an unnamed frame, to the weight of the wanted samples."""
    totals = collections.Counter()
    for sample in conversion.samples:
        if all(sample.get(key) == value for key, value in wanted.items()):
            names = (name or "?" for name in reversed(functions(sample)))
            totals[";".join(names)] += sample["weight"]
    return dict(totals)


def fields(sample, *keys):
    """These keys of each frame, leaf first."""
    return [tuple(frame.get(key) for key in keys) for frame in sample["frames"]]


def kinds(sample):
    return [frame["kind"] for frame in sample["frames"]]
