"""Full-text search over screens and step summaries. What the user types is text, never FTS5 syntax."""

import re
import unicodedata

from recorder import reading, rows
from recorder.database import Database, Row
from recorder.records import Hit

MAX_WORDS = 16
MAX_QUERY_LENGTH = 1000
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


def index_screen(database: Database, screen_id: int, screen: Row) -> None:
    database.insert("screen_words", {"rowid": screen_id, "text": _screen_words(screen)})


def unindex_screen(database: Database, screen: Row) -> None:
    _unindex(database, "screen_words", screen["id"], _screen_words(screen))


def index_summary(database: Database, summary: str) -> None:
    if not database.value("SELECT 1 FROM summaries WHERE text = ?", [summary]):
        summary_id = database.insert("summaries", {"text": summary})
        database.insert("summary_words", {"rowid": summary_id, "text": _words(summary)})


def drop_unused_summaries(database: Database) -> None:
    unused = database.rows(
        "DELETE FROM summaries WHERE NOT EXISTS (SELECT 1 FROM steps WHERE summary = text) RETURNING id, text"
    )
    for summary in unused:
        _unindex(database, "summary_words", summary["id"], _words(summary["text"]))


def compact(database: Database) -> None:
    """Until this runs, the words of what was removed stay in the index."""
    for index in ("screen_words", "summary_words"):
        database.insert(index, {index: "optimize"})


def _unindex(database: Database, index: str, row_id: int, words: str) -> None:
    database.insert(index, {index: "delete", "rowid": row_id, "text": words})


def _screen_words(screen: Row) -> str:
    return _words(f"{screen['title']}\n{screen['digest']}")


def _words(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))


def search(database: Database, text: str, filters: dict[str, str | None], limit: int) -> list[Hit]:
    words = rows.text(text[:MAX_QUERY_LENGTH]).replace("\0", " ").split()
    words = [word for word in words if any(map(str.isalnum, word))][:MAX_WORDS]
    if not words:
        return []
    query = " ".join('"{}"'.format(_words(word).replace('"', '""')) for word in words) + "*"
    where, values = reading.conditions(filters)
    with database.snapshot():
        among = _candidates(database, query, where, values)
        found = database.rows(
            f"""{_MATCHES}
            SELECT session_id, name, verdict, sessions.started_at, number, summary, title, frame, digest
            FROM (SELECT * FROM steps WHERE {among} AND {_IS_HIT} ORDER BY id DESC LIMIT ?) AS hits
            JOIN sessions ON sessions.id = session_id
            LEFT JOIN screens ON screens.id = CASE
                WHEN after_id IN shown THEN after_id
                WHEN before_id IN shown THEN before_id
                ELSE coalesce(after_id, before_id) END
            ORDER BY hits.id DESC""",
            [query, *values, limit],
        )
    return [_hit(row, words) for row in found]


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

    heading, *elements = str(row["digest"] or "").split("\n")
    best = max([*elements, heading], key=score)
    found = {
        "step": row["number"],
        "title": row["title"] or "",
        "excerpt": best.strip() if score(best) else "",
    }
    return rows.record_from(row | found, Hit)


def _folded(text: str) -> str:
    """Without case, accents or punctuation, as the index sees it."""
    return re.sub(r"\W", "", unicodedata.normalize("NFKD", text)).casefold()
