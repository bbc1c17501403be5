"""usage: snakes.py SCENE. Each runs for a fixed CPU time. Tests find lines by their comments."""
import asyncio
import hashlib
import os
import subprocess
import sys
import threading
import time
import zlib

DATA = bytes(range(256)) * 16


def repeat(seconds=0.6):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        yield from range(20)


class Packer:
    @staticmethod
    def pack():
        size = len(DATA)
        zlib.compress(DATA)  # in libz
        return size


def digest():
    data = DATA * 8
    return hashlib.sha256(data).digest()  # in libcrypto


def alternate(seconds=0.8):
    for _ in repeat(seconds):
        Packer.pack()  # calls pack
        digest()


def callback():
    def größe(_):
        return Packer.pack()

    for _ in repeat():
        sorted([1, 2], key=größe)


def suspended():
    def generate():
        for _ in repeat(0.3):
            yield Packer.pack()

    async def serve():
        for _ in repeat(0.3):
            await asyncio.sleep(0)
            Packer.pack()

    sum(generate())
    asyncio.run(serve())


def family():
    threads = [threading.Thread(target=alternate, args=(0.2,)) for _ in range(2)]
    if not os.fork():
        alternate(0.2)
        os._exit(0)
    for thread in threads:
        thread.start()
    subprocess.run([sys.executable, __file__, "alternate"], check=True)
    os.wait()


def reused():
    """Each function is freed before the next is made, so they share their addresses."""
    for _ in repeat():
        for name, call in ("zz", "zlib.compress(DATA)"), ("hh", "hashlib.sha256(DATA * 8)"):
            space = dict(globals())
            exec(compile(f"def {name}():\n    {call}\n", f"/{name}.py", "exec"), space)
            space.pop(name)()


def descend(depth):
    return descend(depth - 1) if depth else alternate(0.3)


def deep():
    descend(int(sys.argv[2]))


def nap():
    for _ in range(20):
        time.sleep(0.01)  # sleeps


def forever():
    print(flush=True)
    alternate(1000)


globals()[sys.argv[1]]()
