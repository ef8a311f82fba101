"""Answers an app from a recording, at the pace of the recording."""

import re
import threading
import time
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from email.utils import formatdate, parsedate_to_datetime

from lab.errors import BadInput, LabError, StepFailed
from lab.network.archive import Archive
from lab.network.choosing import Chooser
from lab.network.exchanges import (
    LARGEST_BODY,
    TUNNEL,
    UPGRADED,
    Exchange,
    Headers,
    NoAnswer,
    Part,
    Reply,
    Sent,
)
from lab.network.matching import Fields, fields_of, spelled
from lab.screens.privacy.cipher import OtherKey
from lab.wording import counted
from recorder.records import Phase, RecordedStep

BRIEF = 1.0  # Seconds. A longer answer that outlasted its step waits for the step in which it came.
_SHORTEST_ECHO = 8
_DATE = re.compile(r"\w{3}, \d\d[ -]\w{3}[ -]\d{4} \d\d:\d\d:\d\d GMT")
_DATED = ("date", "expires", "last-modified", "set-cookie")


class OtherRequests(StepFailed):
    """The app's requests are not the recorded ones. The message is redacted."""

    code = "diverged"

    def __init__(self, message: str, recorded_step: int) -> None:
        super().__init__(message)
        self.recorded_step = recorded_step


class Playback:
    """One replay's progress through a recording. Threads may share it."""

    def __init__(
        self,
        archive: Archive,
        steps: Sequence[RecordedStep],
        course: Sequence[tuple[str, int]] | None = None,
        cut: Collection[int] = (),
    ) -> None:
        """`course` gives each live step's id its recorded number, and `cut` the steps that are left out."""
        require_playable(archive)
        self._archive, self.entropy = archive, archive.first_page.entropy
        began = steps[0].started_at if steps else archive.session.started_at
        self._page_clock = began + archive.first_page.clock_shift
        self.miss: OtherRequests | None = None  # The first.
        self.sockets = 0  # WebSockets that were refused, since their messages are not recorded.
        own = [(step.step_id, step.number) for step in steps if step.phase is not Phase.INTERRUPTION]
        self._course = deque(own if course is None else course)
        self._position, self._reached_at = 0, time.monotonic()
        self._changed, self._stopped, self._over = threading.Condition(), False, False
        ended_at = {step.number: step.ended_at for step in steps if step.ended_at}
        self._chooser = Chooser(archive, ended_at, cut)
        self._readings = archive.readings
        self._read: set[int] = set()  # Indexes of those that have been given.

    def set_clock_back(self) -> float:
        """Returns the seconds to add to the time, from now on, for the page's clock to be as it was."""
        self._chooser.clock_shift = self._page_clock - time.time()
        return self._chooser.clock_shift

    def begin_step(self, step_id: str) -> None:
        with self._changed:
            if any(known == step_id for known, _ in self._course):
                while (reached := self._course.popleft())[0] != step_id:
                    pass
                self._position, self._reached_at = reached[1], time.monotonic()
                self._changed.notify_all()

    def end_step(self) -> None:
        """After the last one, the recording says nothing of what the app would have asked for."""
        self._over = not self._course

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def require_its_writes(self) -> None:
        """Raises OtherRequests if the app has left out a write. The recorded answers would hide that."""
        with self._changed:
            if unmade := self._chooser.unmade_write(self._position):
                text = f"The app no longer makes request {unmade.number}: {self._named(unmade)}"
                self.miss = self.miss or OtherRequests(text, unmade.step)
        if self.miss:
            raise self.miss

    def answer(self, sent: Sent, began: float) -> Reply:
        """Returns the recorded answer once it is due. Raises NoAnswer for a failure, or if there is none."""
        fields = fields_of(sent)
        with self._changed:
            recorded = self._chooser.choose(sent, fields, self._position)
            if recorded is None or recorded.body is None:
                if not (self.miss or self._over or self._stopped):
                    self.miss = OtherRequests(self._explain(sent, fields, recorded), self._position)
                raise NoAnswer("not in the recording")
        if recorded.status == UPGRADED:
            self.sockets += 1
            raise NoAnswer("a WebSocket's messages are not recorded")
        self._await(recorded, recorded.parts[0] if recorded.parts else None, began)
        if not recorded.status:
            raise NoAnswer(recorded.failure)
        headers, body = self._refreshed(recorded)
        return Reply(recorded.status, headers, self._chunks(recorded, body, began), recorded.reason)

    def reading(self, source: str) -> bytes:
        """Returns what the lab itself read from the source at this point of the recording."""
        found = {at: each for at, each in enumerate(self._readings) if each.source == source}
        due = [at for at in found if found[at].step <= self._position] or [*found][:1]
        unread = [at for at in due if found[at].step == self._position and at not in self._read]
        chosen = unread or due[-1:]
        if not chosen or (body := found[chosen[0]].body) is None:
            raise LabError(
                "The recording holds no answer to this, and nothing is let out.", code="unrecorded"
            )
        self._read.add(chosen[0])
        return self._archive.body(body)

    def _await(self, recorded: Exchange, part: Part | None, began: float) -> None:
        """Waits for the moment at which the part came. With none, the answer had not come by the end."""
        with self._changed:
            wait = self._changed.wait_for
            if part and part.step > recorded.step and part.after_request > BRIEF:
                wait(lambda: self._stopped or self._position >= part.step)
                due = self._reached_at + part.after_step
                wait(lambda: self._stopped or self._position > part.step, due - time.monotonic())
            else:
                wait(lambda: self._stopped, began + part.after_request - time.monotonic() if part else None)
            if self._stopped:
                raise NoAnswer("the session ended")

    def _chunks(self, recorded: Exchange, body: bytes, began: float) -> Iterator[bytes]:
        done = 0
        for part in recorded.parts:
            self._await(recorded, part, began)
            end = len(body) if part is recorded.parts[-1] else done + part.size
            yield body[done:end]
            done = end
        if recorded.failure:
            raise NoAnswer(recorded.failure)
        if not recorded.ended:
            self._await(recorded, None, began)

    def _refreshed(self, recorded: Exchange) -> tuple[Headers, bytes]:
        """Makes cookies and cached copies last as long as they did, and echoes this run's nonces."""
        answer, elapsed = self._archive.answer_of(recorded), time.time() - recorded.began
        with self._changed:
            fresh = {was: now for was, now in self._chooser.fresh.items() if len(was) >= _SHORTEST_ECHO}
        headers = [
            (name, _DATE.sub(lambda date: _later(date[0], elapsed), text) if name.lower() in _DATED else text)
            for name, text in recorded.headers
        ]
        body = content = answer.content() if fresh else answer.body
        for was, now in fresh.items():
            body = body.replace(was.encode(errors="replace"), now.encode(errors="replace"))
            if now.isascii() and now.isprintable():
                headers = [(name, text.replace(was, now)) for name, text in headers]
        if body == content:
            return headers, answer.body
        outdated = ("content-length", "content-encoding")
        return [each for each in headers if each[0].lower() not in outdated], body

    def _named(self, request: Sent | Exchange) -> str:
        return f"{request.method} {self._archive.censor.url(request.url)[:300]}"

    def _explain(self, sent: Sent, fields: Fields, too_large: Exchange | None) -> str:
        if too_large:
            limit = f"{LARGEST_BODY >> 20} MB, or the session's limit"
            return f"The answer to {self._named(sent)} was not kept: it was past {limit}."
        lines = [f"The app made a request that the recording cannot answer: {self._named(sent)}"]
        if self._archive.left_out:
            lines.append(f"The recording lacks {counted(self._archive.left_out, 'request')} past its limit.")
        for entry, names in self._chooser.nearest(fields, self._position):
            each = entry.exchange
            lines.append(f"Recorded request {each.number}, in step {each.step}: {self._named(each)}")
            differences = [*spelled(names, entry.fields, fields, ("then", "now"), self._archive.censor)]
            lines += [f"  {line}" for line in differences or ["It is the same, and has had its answer."]]
        return "\n".join(lines)


def require_playable(archive: Archive) -> None:
    """Raises BadInput unless the recording holds its app's traffic, and this machine's key opens it."""
    session = f"Session {archive.session.start.id}"
    if not archive.exists:
        raise BadInput(
            f"{session} has no recorded traffic, so --network recorded has nothing to answer with. "
            "docs/network.md says which apps and devices are recorded."
        )
    if not archive.is_open:
        raise OtherKey(session)
    if tunnel := next((each for each in archive.exchanges if each.method == TUNNEL and each.status), None):
        raise BadInput(
            f"{session} could not read its app's HTTPS requests to {tunnel.url}, so it cannot answer them. "
            "Record it again with `network: decrypt`."
        )


def _later(date: str, seconds: float) -> str:
    with suppress(ValueError, OverflowError, OSError):
        was = parsedate_to_datetime(date.replace("-", " ")).timestamp()
        return formatdate(was + int(seconds), usegmt=True)
    return date
