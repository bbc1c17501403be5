"""What a command has written to a pseudo-terminal."""
import select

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
