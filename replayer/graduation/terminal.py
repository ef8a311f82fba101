"""The person at the controlling terminal. No pipe, file or option can speak for them."""

import os
import select
import signal
import tempfile
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from lab.errors import Refused
from lab.private_files import write_private
from lab.screens.privacy.terminal import plain
from replayer.graduation.approvers import Approver, key_holder, unlock
from replayer.graduation.card import Answer, Card, Section, Sheet, inert
from replayer.graduation.pictures import in_blocks

PATIENCE = 900  # Seconds, for anything but an approval.
PICTURE_COLUMNS = 30
_SIDE_BY_SIDE = 100
_STYLES = {"": "", "action": "bold", "warning": "yellow", "quote": "cyan"}
_POLL_SECONDS = 0.1
_CLOSED = "the terminal was closed"
_LOCAL_MODES = 3  # Their place in what tcgetattr gives.


@contextmanager
def controlling_terminal() -> Iterator["Terminal"]:
    try:
        attended = os.isatty(0) and os.tcgetpgrp(0) == os.getpgrp()
        descriptor = os.open("/dev/tty", os.O_RDWR) if attended else None
    except OSError:
        descriptor = None
    if descriptor is None:
        raise Refused(
            "This needs a person at a terminal, so nothing was done. "
            "Run it in the foreground of one, with nothing piped into it.",
            code="no_terminal",
        )
    file = os.fdopen(descriptor, "w", errors="replace")
    try:
        yield Terminal(file)
    finally:
        with suppress(OSError):  # It may have been closed at the other end.
            file.close()


class Terminal:
    def __init__(self, file: TextIO) -> None:
        self._descriptor = file.fileno()
        self._console = Console(file=file, markup=False, highlight=False, emoji=False)
        self.gone = ""  # Why nobody can answer here any more.

    def note_signals(self) -> None:
        """From now on SIGHUP and SIGTERM only set `gone`, so that neither can cut a record short."""
        for number, why in ((signal.SIGHUP, _CLOSED), (signal.SIGTERM, "the command was told to end")):
            signal.signal(number, partial(self._on_signal, why))

    def _on_signal(self, why: str, *_: object) -> None:
        self.gone = self.gone or why

    def say(self, text: str = "") -> None:
        with suppress(OSError):  # The next read finds out that it was closed.
            self._console.print(plain(text, lines=True), soft_wrap=True)

    def show(self, heading: str, sections: Sequence[Section], png: bytes | None) -> None:
        """Every text stays in its own column, so that none can pass for another section."""
        console = self._console
        table = Table.grid(padding=(0, 2))
        table.add_column(style="dim", width=12)
        table.add_column(overflow="fold")
        for label, lines, tone in sections:
            table.add_row(Text(label), Text("\n".join(lines), style=_STYLES[tone]))
        console.print()
        console.rule(Text(plain(heading), style="bold"), align="left", style="dim")
        if png is None or console.color_system is None or console.no_color:
            console.print(table)
        elif console.width < _SIDE_BY_SIDE:
            console.print(in_blocks(png, PICTURE_COLUMNS), table, sep="\n")
        else:
            beside = Table.grid(padding=(0, 2))
            beside.add_column(width=PICTURE_COLUMNS, vertical="bottom")
            beside.add_column(vertical="bottom")
            beside.add_row(in_blocks(png, PICTURE_COLUMNS), table)
            console.print(beside)

    def prompt(self, question: str) -> None:
        """What was typed before the question cannot answer it."""
        try:
            termios.tcflush(self._descriptor, termios.TCIFLUSH)
            self._console.print(plain(question), end="", soft_wrap=True)
        except (OSError, termios.error):
            self.gone = self.gone or _CLOSED

    def line(self, seconds: float) -> str | None:
        """Returns None after that much silence. Raises EOFError, with the cause, if no line can come."""
        deadline = time.monotonic() + seconds
        while not self.gone:
            left = max(deadline - time.monotonic(), 0)
            if select.select([self._descriptor], [], [], min(left, _POLL_SECONDS))[0]:
                with suppress(OSError):
                    typed = os.read(self._descriptor, 4096).decode(errors="replace")
                    if typed.endswith("\n"):
                        return typed[:-1]
                    if os.isatty(self._descriptor):  # After a hang-up it no longer is one.
                        raise EOFError("the input ended")
                self.gone = self.gone or _CLOSED
            elif not left:
                return None
        raise EOFError(self.gone)

    def reply(self, question: str) -> str:
        self.prompt(question)
        with suppress(EOFError):
            if (typed := self.line(PATIENCE)) is not None:
                return typed
        self.say()
        raise Refused("There was no answer, so nothing was done.", code="no_answer")

    def passphrase(self, question: str) -> str:
        modes = termios.tcgetattr(self._descriptor)
        quiet = modes.copy()
        quiet[_LOCAL_MODES] = modes[_LOCAL_MODES] & ~termios.ECHO | termios.ECHONL
        termios.tcsetattr(self._descriptor, termios.TCSANOW, quiet)
        try:
            return self.reply(question)
        finally:
            termios.tcsetattr(self._descriptor, termios.TCSANOW, modes)

    def unlock(self, name: str | None) -> Approver:
        """A program can fake a terminal, but does not know the passphrase. A slip gets two more tries."""
        name = key_holder(name)
        for _ in range(2):
            try:
                return unlock(name, self.passphrase(f"Passphrase of {name}: "))
            except Refused as error:
                if error.code != "wrong_passphrase":
                    raise
                self.say("That is not it.")
        return unlock(name, self.passphrase(f"Passphrase of {name}: "))

    def decide(self, sheet: Sheet) -> set[str] | None:
        """The pictures are also written out, in a folder that lasts until the answer."""
        with tempfile.TemporaryDirectory(prefix="simlab-review-") as folder:
            for number, panel in enumerate(sheet.panels, 1):
                files = {Path(folder, f"{number}-{name.lower()}.png"): png for name, png in panel.pictures}
                for path, png in files.items():
                    write_private(path, png)
                ruling = f"Harmless? It is `{panel.choice}` in your answer." if panel.choice else panel.remark
                listed, last = (
                    Section("Screenshot", tuple(map(str, files))),
                    Section("Ruling", (ruling,) * bool(ruling)),
                )
                sections = inert(listed, *panel.sections, last)
                self.show(f"{sheet.heading}: {panel.title}", sections, next(reversed(files.values()), None))
            return self._choose(sheet)

    def _choose(self, sheet: Sheet) -> set[str] | None:
        choices = sheet.choices
        question = (
            f"To promote, say which of {' '.join(choices)} need not ask: all, none or some."
            if choices
            else f"{sheet.yes}? y says yes."
        )
        while True:
            words = (
                self.reply(f"{question} [Enter leaves it out, q stops] ").lower().replace(",", " ").split()
            )
            if words == ["q"]:
                raise Refused("The review was stopped, and nothing was promoted.", code="not_approved")
            if words in ([], ["n"], ["no"]):
                return None
            if words in ([["none"]] if choices else [["y"], ["yes"]]):
                return set()
            if choices and (words == ["all"] or set(words) <= set(choices)):
                return set(choices if words == ["all"] else words)
            self.say("That is not one of the answers.")

    def ask(self, card: Card, png: bytes | None, seconds: float) -> Answer:
        """The code is the card's own, so no habit or script can answer ahead."""
        code = f"{int(card.digest, 16) % 10_000:04}"
        self.show(card.heading, card.sections, png)
        self.prompt(f"Type {code} within {seconds:g} s to approve. Anything else refuses: ")
        try:
            typed = self.line(seconds)
        except EOFError as ended:
            self.say()
            return Answer(False, "terminal", str(ended))
        if typed is None:
            self.say()
            return Answer(False, "terminal", "nobody answered in time")
        return (
            Answer(True, "terminal")
            if typed.strip() == code
            else Answer(False, "terminal", "it was declined")
        )
