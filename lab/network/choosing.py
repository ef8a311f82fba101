"""Which recorded request a live one stands for."""

import heapq
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, islice

from lab.network.archive import Archive
from lab.network.exchanges import MOST_REQUESTS, READS, Exchange, Sent
from lab.network.matching import Fields, differing, fields_of, fresh_values, shape_of

POLL = 3  # A write that was made this often is a poll, and may be made more or less often.
NOT_MODIFIED = 304


@dataclass(slots=True, eq=False)
class Entry:
    exchange: Exchange
    fields: Fields


class Chooser:
    """Equal requests get their answers in the recorded order, and none before its step. Not thread-safe."""

    def __init__(self, archive: Archive, ended_at: Mapping[int, float], cut: Collection[int]) -> None:
        """`ended_at` gives each step's end, and `cut` the steps that the replay leaves out."""
        self._archive, self._ended_at, self._cut = archive, ended_at, cut
        self.clock_shift = 0.0  # Of the page's clock now.
        self.fresh: dict[str, str] = {}  # What the app made up this time, by what it made up then.
        self._first_answer_with = cache(self._search_answers)
        self._all = [
            Entry(each, fields_of(archive.request_of(each)))
            for each in archive.exchanges
            if each.source in ("server", "recording")
        ]
        self._alike: dict[object, list[Entry]] = defaultdict(list)
        self._waiting: dict[object, dict[Entry, None]] = defaultdict(dict)
        self._given: dict[object, list[Entry]] = defaultdict(list)
        for entry in self._all:
            alike = self._alike[shape := shape_of(entry.fields)]
            if not (len(alike) >= POLL and self._is_an_idle_poll(entry, alike[-1])):
                self._waiting[shape][entry] = None
            alike.append(entry)

    def choose(self, sent: Sent, fields: Fields, step: int) -> Exchange | None:
        shape = shape_of(fields)
        waiting, given = self._waiting[shape], self._given[shape]
        due = [each for each in waiting if each.exchange.step <= step]
        own = [each for each in due if each.exchange.step not in self._cut]
        again = given[::-1] if sent.method in READS or self._is_a_poll(shape, fields) else []
        # A request may come a little earlier than it did, and a read once more.
        groups = (own, due[::-1], again, waiting)
        chosen = next(chain.from_iterable(self._fitting(group, fields) for group in groups), None)
        if chosen is None:
            return None
        if chosen in waiting:
            del waiting[chosen]
            given.append(chosen)
        has_a_copy = sent.message.header("if-none-match") or sent.message.header("if-modified-since")
        if chosen.exchange.status == NOT_MODIFIED and not has_a_copy:
            earlier = [each for each in self._alike[shape] if each.exchange.number < chosen.exchange.number]
            whole = (each for each in self._fitting(earlier[::-1], fields) if each.exchange.status == 200)
            chosen = next(whole, chosen)
        self.fresh |= self._fresh_in(chosen, fields) or {}
        return chosen.exchange

    def unmade_write(self, up_to_step: int) -> Exchange | None:
        """Returns the first write that one of these steps made then, and that the app has not made now."""
        unmade = (
            entry.exchange
            for shape, waiting in self._waiting.items()
            for entry in waiting
            if entry.exchange.method not in READS
            and entry.exchange.step <= up_to_step
            and not self._is_between_steps(entry)
            and not (self._given[shape] and self._is_a_poll(shape, entry.fields))
        )
        return min(unmade, key=lambda each: each.number, default=None)

    def nearest(self, fields: Fields, step: int) -> list[tuple[Entry, list[str]]]:
        """Returns the three likeliest to be meant, each with the names of the fields that differ."""

        def distance(entry: Entry) -> tuple[int, int, int]:
            names = differing(entry.fields, fields)
            elsewhere = sum(not name.startswith(("query", "body")) for name in names)
            return elsewhere, len(names), abs(entry.exchange.step - step)

        return [
            (entry, [n for n in differing(entry.fields, fields) if not self._fresh_at(n, entry, fields)])
            for entry in heapq.nsmallest(3, self._all, key=distance)
        ]

    def _is_a_poll(self, shape: object, fields: Fields) -> bool:
        alike = self._alike[shape]
        fitting = (each for each in alike if self._fresh_in(each, fields) is not None)
        return len(alike) >= POLL and len([*islice(fitting, POLL)]) == POLL

    def _is_an_idle_poll(self, entry: Entry, last: Entry) -> bool:
        """A replay does not stop to think, so it cannot wait for a poll to get one answer many times."""
        same = (entry.exchange.status, entry.exchange.body) == (last.exchange.status, last.exchange.body)
        return same and self._is_between_steps(entry) and self._fresh_in(last, entry.fields) is not None

    def _is_between_steps(self, entry: Entry) -> bool:
        return entry.exchange.began > self._ended_at.get(entry.exchange.step, float("inf"))

    def _fitting(self, entries: Collection[Entry], fields: Fields) -> Iterator[Entry]:
        """Yields those that are the very same first."""
        yield from (each for each in entries if each.fields == fields)
        yield from (each for each in entries if self._fresh_in(each, fields))

    def _fresh_in(self, entry: Entry, fields: Fields) -> dict[str, str] | None:
        found: dict[str, str] = {}
        for name in differing(entry.fields, fields):
            if (values := self._fresh_at(name, entry, fields)) is None:
                return None
            found |= values
        return found

    def _fresh_at(self, name: str, entry: Entry, fields: Fields) -> dict[str, str] | None:
        def is_given(was: str, now: str) -> bool:
            if self.fresh.get(was) == now:
                return False
            first = self._first_answer_with
            return first(was) < entry.exchange.number or first(now) < entry.exchange.number

        if name not in fields or name not in entry.fields:
            return None
        elapsed = time.time() - entry.exchange.began
        set_back = elapsed + self.clock_shift - self._archive.first_page.clock_shift
        moves = (0, elapsed, set_back)  # A pinned clock, a real one, and one that was set back.
        return fresh_values(name, entry.fields[name], fields[name], moves, is_given)

    def _search_answers(self, word: str) -> int:
        """Returns the number of the first answer that holds the word, 0 for the task, or one past any."""
        wanted = word.encode(errors="replace")
        return next((number for number, text in self._texts if wanted in text), MOST_REQUESTS + 1)

    @cached_property
    def _texts(self) -> Iterable[tuple[int, bytes]]:
        first: dict[object, tuple[int, bytes]] = {None: (0, self._archive.written)}
        for each in self._archive.exchanges:
            answer = self._archive.answer_of(each)
            if (key := (each.body, location := answer.header("location"))) not in first:
                first[key] = each.number, answer.content() + location.encode()
        return first.values()
