"""Parses modules of the standard library and writes them out again, which makes deep stacks."""
import argparse
import ast
import inspect
import time

start = time.perf_counter()
sources = [inspect.getsource(module) for module in (argparse, ast, inspect)]
for _ in range(8):
    for source in sources:
        ast.unparse(ast.parse(source))
print(f"seconds: {time.perf_counter() - start}", flush=True)
