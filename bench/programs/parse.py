"""For each line of its input, parses a module and writes it out again, which makes deep stacks."""
import ast
import inspect
import sys
import textwrap
import time

source = inspect.getsource(textwrap)
for _ in sys.stdin:
    start = time.perf_counter()
    ast.unparse(ast.parse(source))
    print(f"seconds: {time.perf_counter() - start}", flush=True)
