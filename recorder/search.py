"""Full-text search over screens, step summaries, causes and logs. A query is text, never FTS5 syntax."""

import re
import unicodedata

from recorder import rows
from recorder.database import Database, Row
from recorder.records import Hit

MAX_WORDS = 16
MAX_QUERY_LENGTH = 1000
LONGEST_SPLIT = 24  # Letters of a word that may stand for two, as "wifi" does for "Wi-Fi".
LOG_INDEXED = 1_000_000  # Characters, from the end of each attachment.
FEW = 10_000  # With more matching steps than this, walking back from the newest finds a page sooner.

# Thai, kana and Han are written without spaces, so each of their characters is indexed as a word.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]")

_MATCHES = """WITH
    shown AS MATERIALIZED (SELECT rowid FROM screen_words(?1)),
    said AS MATERIALIZED (
        SELECT text FROM summaries
        WHERE id IN (SELECT rowid FROM summary_words(?1))
    )"""
_BY_INDEX = """SELECT id FROM steps WHERE after_id IN shown
    UNION ALL SELECT id FROM steps WHERE before_id IN shown
    UNION ALL SELECT id FROM steps WHERE summary IN said"""
# A screen counts for the step that produced it, and for the next only if it changed in between.
_IS_HIT = """(
    +steps.after_id IN shown OR +steps.summary IN said OR (+steps.before_id IN shown AND NOT EXISTS (
        SELECT 1 FROM steps AS last
        WHERE last.session_id = steps.session_id AND last.number = steps.number - 1
        AND +last.after_id IN shown
    ))
)"""

# Each source gives a session, a step, where the words are, and their text if that is not a screen's.
_STEPS = f"""SELECT session_id, number AS step, NULL AS text,
        CASE WHEN after_id IN shown THEN 'after' WHEN before_id IN shown THEN 'before' ELSE 'summary' END
    FROM steps WHERE {{among}} AND {_IS_HIT} ORDER BY id DESC"""
_CAUSES = """SELECT id, coalesce(step, nullif(steps - 1, -1)), reason, 'cause' FROM sessions
    WHERE reason IN said AND +id {chosen} ORDER BY started_at DESC"""
_LOGS = f"""SELECT session_id, step, substr(text, -{LOG_INDEXED}), 'log' FROM attachments
    WHERE id IN (SELECT rowid FROM log_words(?1)) AND +session_id {{chosen}} ORDER BY id DESC"""
_HITS = f"""{_MATCHES}, hits (session_id, step, text, found_in) AS ({{hits}} LIMIT ?)
    SELECT hits.session_id, hits.step, found_in, name, verdict, sessions.started_at, summary, title, frame,
        coalesce(steps.started_at, sessions.started_at) AS at,
        iif(found_in IN ('before', 'after'), digest, hits.text) AS text
    FROM hits JOIN sessions ON sessions.id = hits.session_id
    LEFT JOIN steps ON steps.session_id = hits.session_id AND number = hits.step
    LEFT JOIN screens ON screens.id = iif(found_in = 'before', before_id, coalesce(after_id, before_id))"""


def index_screen(database: Database, screen_id: int, screen: Row) -> None:
    database.insert("screen_words", {"rowid": screen_id, "text": _screen_words(screen)})


def unindex_screen(database: Database, screen: Row) -> None:
    _unindex(database, "screen_words", screen["id"], _screen_words(screen))


def index_log(database: Database, attachment_id: int, text: str) -> None:
    if text:
        database.insert("log_words", {"rowid": attachment_id, "text": _words(text[-LOG_INDEXED:])})


def unindex_logs(database: Database, session_id: str) -> None:
    for log in database.rows(
        "SELECT id, text FROM attachments WHERE session_id = ? AND text != ''", [session_id]
    ):
        _unindex(database, "log_words", log["id"], _words(log["text"][-LOG_INDEXED:]))


def index_causes_and_logs(database: Database) -> None:
    """Format 1 indexed neither."""
    for reason in database.column("SELECT DISTINCT reason FROM sessions"):
        index_summary(database, reason)
    for each in database.column("SELECT id FROM attachments"):
        index_log(database, each, database.value("SELECT text FROM attachments WHERE id = ?", [each]))


def index_summary(database: Database, summary: str | None) -> None:
    """Takes a step's summary or a session's reason."""
    if summary and not database.value("SELECT 1 FROM summaries WHERE text = ?", [summary]):
        summary_id = database.insert("summaries", {"text": summary})
        database.insert("summary_words", {"rowid": summary_id, "text": _words(summary)})


def drop_unused_summaries(database: Database) -> None:
    unused = database.rows(
        """DELETE FROM summaries WHERE NOT EXISTS (SELECT 1 FROM steps WHERE summary = text)
        AND text NOT IN (SELECT reason FROM sessions WHERE reason != '') RETURNING id, text"""
    )
    for summary in unused:
        _unindex(database, "summary_words", summary["id"], _words(summary["text"]))


def compact(database: Database) -> None:
    """Until this runs, the words of what was removed stay in the index."""
    for index in ("screen_words", "summary_words", "log_words"):
        database.insert(index, {index: "optimize"})


def _unindex(database: Database, index: str, row_id: int, words: str) -> None:
    database.insert(index, {index: "delete", "rowid": row_id, "text": words})


def _screen_words(screen: Row) -> str:
    return _words(f"{screen['title']}\n{screen['digest']}")


def _words(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))


def search(database: Database, text: str, where: str, values: list[str], limit: int) -> list[Hit]:
    """Returns the newest hits in the sessions that meet `where`, one for each step."""
    words = rows.text(text[:MAX_QUERY_LENGTH]).replace("\0", " ").split()
    words = [word for word in words if any(map(str.isalnum, word))][:MAX_WORDS]
    if not words:
        return []
    query = " AND ".join(_spellings(word, is_last=at == len(words)) for at, word in enumerate(words, 1))
    chosen = f"IN (SELECT id FROM sessions WHERE {where})"
    with database.snapshot():
        sources = [
            _CAUSES.format(chosen=chosen),
            _STEPS.format(among=_candidates(database, query, where, values)),
        ]
        if database.value("PRAGMA user_version") > 1:
            sources.append(_LOGS.format(chosen=chosen))
        found = [
            row
            for source in sources
            for row in database.rows(_HITS.format(hits=source), [query, *values, limit])
        ]
    by_step = {(row["session_id"], row["step"]): row for row in reversed(found)}
    newest = sorted(by_step.values(), key=lambda row: (row["at"], row["step"] or 0), reverse=True)
    return [_hit(row, words) for row in newest[:limit]]


def _spellings(word: str, *, is_last: bool) -> str:
    """The index splits at punctuation, so a word is also sought joined up, and split at each letter."""
    joined = _folded(word)
    whole = [word, joined] if joined.isascii() and joined else [word]
    splits = (
        range(1, len(joined))
        if joined.isascii() and joined.isalpha() and len(joined) <= LONGEST_SPLIT
        else ()
    )
    phrases = ['"{}"'.format(_words(each).replace('"', '""')) + "*" * is_last for each in whole]
    return "({})".format(" OR ".join([*phrases, *(f'"{joined[:at]} {joined[at:]}"' for at in splits)]))


def _candidates(database: Database, query: str, where: str, values: list[str]) -> str:
    """A condition on steps that leads SQLite in by the shortest way. A plus keeps it off an index."""
    chosen = f"steps.session_id IN (SELECT id FROM sessions WHERE {where})"
    if values and database.value(f"SELECT total(steps) FROM sessions WHERE {where}", values) < FEW:
        return chosen
    conditions = [f"+{chosen}"] if values else ["1"]
    if database.value(f"{_MATCHES} SELECT count(*) FROM ({_BY_INDEX} LIMIT {FEW})", [query]) < FEW:
        conditions.append(f"steps.id IN ({_BY_INDEX})")
    return " AND ".join(conditions)


def _hit(row: Row, words: list[str]) -> Hit:
    wanted = [_folded(word) for word in words]

    def score(line: str) -> int:
        folded = _folded(line)
        return sum(word in folded for word in wanted)

    lines = str(row["text"] or "").split("\n")
    if row["found_in"] in ("before", "after"):
        lines.append(lines.pop(0))  # An element says more than a digest's heading.
    best = next((line for line in lines if score(line) == len(wanted)), None) or max(lines, key=score)
    found = {"title": row["title"] or "", "summary": row["summary"] or "", "excerpt": best.strip()[:400]}
    return rows.record_from(row | found, Hit)


def _folded(text: str) -> str:
    """Without case, accents or punctuation, as the index sees it."""
    return re.sub(r"\W", "", unicodedata.normalize("NFKD", text)).casefold()
