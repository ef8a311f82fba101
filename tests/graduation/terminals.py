"""Real pseudo-terminals."""

import codecs
import os
import re
import select
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from replayer.graduation.terminal import Terminal

_ON_TERMINAL = "import os, runpy; os.login_tty(os.dup(1)); {} runpy.run_module('simlab', run_name='__main__')"
_PIPED = "os.dup2(os.pipe()[0], 0);"


class Screen:
    """The far end of a terminal."""

    def __init__(self, descriptor):
        self.descriptor, self.text, self._read_to = descriptor, "", 0
        self._decoder = codecs.getincrementaldecoder("utf-8")()

    def expect(self, pattern):
        while not (found := re.compile(pattern).search(self.text, self._read_to)):
            assert self.more(), f"{pattern!r} never came:\n{self.text[-3000:]}"
        self._read_to = found.end()
        return found

    def more(self):
        data = b""
        with suppress(OSError):
            data = (
                os.read(self.descriptor, 65536) if select.select([self.descriptor], [], [], 120)[0] else b""
            )
        self.text += self._decoder.decode(data)
        return bool(data)

    def type(self, text):
        os.write(self.descriptor, text.encode())

    def hang_up(self):
        """Closes the terminal, and leaves an empty file in its place."""
        with Path(os.devnull).open() as nothing:
            os.dup2(nothing.fileno(), self.descriptor)

    def reply(self, pattern, text):
        self.expect(pattern)
        self.type(f"{text}\n")

    def approve(self):
        self.type(self.expect(r"Type (\d{4}) within .*refuses: ")[1] + "\n")


@contextmanager
def command(*arguments, piped=False):
    """The real command, with this as its controlling terminal. `.code` is set after the block."""
    near, far = os.openpty()
    program = _ON_TERMINAL.format(_PIPED if piped else "")
    environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "120"}
    environment.pop("NO_COLOR", None)
    process = subprocess.Popen([sys.executable, "-c", program, *arguments], stdout=far, env=environment)
    os.close(far)
    screen = Screen(near)
    screen.pid = process.pid
    try:
        yield screen
        while screen.more():
            pass
        screen.code = process.wait(60)
    finally:
        process.kill()
        process.wait()
        os.close(near)


@contextmanager
def terminal_pair():
    near, far = os.openpty()
    with os.fdopen(far, "w") as file:
        yield Terminal(file), Screen(near)
    os.close(near)
