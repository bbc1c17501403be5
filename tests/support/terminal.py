"""What a command has written to a pseudo-terminal."""
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

from .commands import BUILD

END = b"<end>"


def everything_shown(screen, terminal):
    """Closes both ends. A terminal passes writes on in its own time, so a mark follows the last."""
    with open(screen, "rb", buffering=0) as screen, open(terminal, "wb", buffering=0) as terminal:
        terminal.write(END)
        shown = b""
        while not shown.endswith(END):
            assert select.select([screen], [], [], 60)[0], shown
            shown += screen.read(4096)
    return shown.removesuffix(END)


def pconv_on_terminal(columns, *arguments, **environment):
    """The lines that pconv shows on a terminal of this width."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    subprocess.run([BUILD / "bin/pconv", "-q", *map(str, arguments)], stdout=terminal, check=True,
                   env={**os.environ, "TERM": "xterm", "NO_COLOR": "1", **environment}, timeout=120)
    return everything_shown(screen, terminal).decode().splitlines()
