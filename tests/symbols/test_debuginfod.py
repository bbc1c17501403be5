"""Downloads from a server on loopback that is slow, stalls or hangs up."""
import http.server
import os
import threading
import time

import pytest

from support import toolchain
from support.commands import psym, run

PIECES = 8


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        server, content = self.server, self.server.content
        server.requests += 1
        self.close_connection = True
        if server.manner == "lacks":
            return self.send_error(404)
        if server.manner == "is silent":
            return server.is_over.wait()
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        step = len(content) // PIECES + 1
        for at in range(0, len(content), step):
            piece = content[at:at + step]
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            if server.manner == "stalls":
                return server.is_over.wait()
            if server.manner == "hangs up":
                return
            time.sleep(0.5 if server.manner == "trickles" else 0)
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    """It has the debug file of tmp_path/app, and never says how large that is."""
    program = toolchain.build("gcc -O2 -g chains.c other_unit.c")
    run("strip", program, "-o", tmp_path / "app")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.content, made.requests, made.is_over = program.read_bytes(), 0, threading.Event()
        made.main = toolchain.starts(program)["main"]
        threading.Thread(target=made.serve_forever, args=[0.05]).start()
        yield made
        made.is_over.set()
        made.shutdown()


def ask(server, folder, manner, seconds, **variables):
    server.manner = manner
    environment = os.environ | {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                                "no_proxy": "127.0.0.1", "HOME": str(folder)}
    environment.pop("DEBUGINFOD_CACHE_PATH", None)
    environment.update({name: str(folder / path) for name, path in variables.items()})
    return psym("-e", folder / "app", "--debuginfod", "--debuginfod-timeout", seconds,
                hex(server.main), env=environment)


def test_a_download_of_unknown_size_may_outlast_the_timeout(server, tmp_path):
    done = ask(server, tmp_path, "trickles", 2)
    assert "chains.c" in done.stdout and not done.stderr


@pytest.mark.parametrize("manner, message, variables, folder", [
    ("is silent", "sent nothing for 1 s", {}, ".cache"),
    ("is silent", "sent nothing for 1 s", {}, ".debuginfod_client_cache"),
    ("stalls", "sent nothing for 1 s", {"DEBUGINFOD_CACHE_PATH": "chosen"}, "chosen"),
    ("hangs up", "broke off", {"XDG_CACHE_HOME": "caches"}, "caches")])
def test_a_failed_download_is_tried_again(server, tmp_path, manner, message, variables, folder):
    (tmp_path / folder).mkdir()
    done = ask(server, tmp_path, manner, 60 if manner == "hangs up" else 1, **variables)
    assert message in done.stderr and "chains.c" not in done.stdout
    assert "chains.c" in ask(server, tmp_path, "serves", 60, **variables).stdout
    assert list((tmp_path / folder).rglob("debuginfo"))


def test_a_file_that_the_server_lacks_is_not_asked_for_again(server, tmp_path):
    for _ in range(2):
        assert "debuginfod" not in ask(server, tmp_path, "lacks", 60).stderr
    assert server.requests == 1
