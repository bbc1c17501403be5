"""usage: turns.py JOB

Does the job once for each line of its input, and prints how long that took.
"""
import ast
import collections
import inspect
import sys
import textwrap
import time

SOURCE = inspect.getsource(textwrap)


def shallow() -> None:
    """Counts pairs of words, two calls deep."""
    pairs: dict[tuple[str, str], int] = collections.defaultdict(int)
    for _ in range(12):
        words = SOURCE.split()
        for first, second in zip(words, words[1:]):
            pairs[first.lower(), second.lower()] += 1


def deep() -> None:
    """Parses a module and writes it out again, dozens of calls deep."""
    ast.unparse(ast.parse(SOURCE))


job = {"shallow": shallow, "deep": deep}[sys.argv[1]]
for _ in sys.stdin:
    start = time.perf_counter()
    job()
    print(f"seconds: {time.perf_counter() - start}", flush=True)
