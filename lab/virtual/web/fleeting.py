"""Text that a page has shown and taken away again since the last input, as page/fleeting.js reports it."""

import time
from collections import deque
from contextlib import suppress

import msgspec

GONE_NOTICE = "simlab:gone "  # Then a JSON list of lines, each after the seconds for which it showed.
MOST_LINES = 1000
LONGEST_LINE = 2000


class FleetingText:
    def __init__(self) -> None:
        self.lines: deque[str] = deque(maxlen=MOST_LINES)
        self._input_at = time.monotonic()

    def start_afresh(self) -> None:
        self.lines.clear()
        self._input_at = time.monotonic()

    def note(self, notice: str) -> None:
        since_input = time.monotonic() - self._input_at
        with suppress(msgspec.DecodeError):  # The page can log what it likes.
            gone = msgspec.json.decode(notice.removeprefix(GONE_NOTICE), type=list[tuple[float, str]])
            self.lines.extend(line[:LONGEST_LINE] for seconds, line in gone if seconds <= since_input)
