"""The declared schema. docs/store.md explains it; SQLite keeps the comments for `sqlite-utils schema`."""

APPLICATION_ID = 0x53494D4C  # "SIML"

_EVIDENCE = """
CREATE TABLE batches (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    spec TEXT NOT NULL,                  -- JSON: what was asked for.
    started_at REAL NOT NULL,            -- Times are Unix seconds.
    ended_at REAL,
    sessions INTEGER NOT NULL DEFAULT 0, -- How many of its sessions this store should hold.
    hash TEXT NOT NULL                   -- Of id, name, spec and started_at.
) STRICT;
CREATE TABLE ledger (                    -- Every session it should hold, so that a lost one has a name.
    session_id TEXT PRIMARY KEY,
    batch_id TEXT                        -- The batch that counts it.
) STRICT, WITHOUT ROWID;
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    batch_id TEXT,                       -- A fleet worker's store holds sessions without their batch.
    job_id INTEGER,
    attempt INTEGER NOT NULL,
    source_id TEXT,                      -- The session that this one replays.
    name TEXT NOT NULL,
    app TEXT NOT NULL,
    agent TEXT NOT NULL,
    place TEXT NOT NULL,                 -- The --on value.
    seed INTEGER NOT NULL,
    key_id TEXT NOT NULL,                -- Names the redaction key.
    variant TEXT NOT NULL,               -- JSON: its cell of a matrix.
    started_at REAL NOT NULL,
    ended_at REAL,
    verdict TEXT,                        -- NULL while it runs, or if its process was killed.
    reason TEXT,
    code TEXT,
    step INTEGER,                        -- The step that decided the verdict.
    claim TEXT,                          -- What the agent says, kept apart from the verdict.
    claim_note TEXT,
    vacuous INTEGER,
    tokens INTEGER NOT NULL DEFAULT 0,
    cost REAL NOT NULL DEFAULT 0,        -- US dollars.
    steps INTEGER NOT NULL DEFAULT 0,
    transcript TEXT NOT NULL DEFAULT '',
    imported INTEGER NOT NULL DEFAULT 0,
    rule_of_two TEXT,                    -- AC or ABC.
    device TEXT,                         -- JSON.
    evidence TEXT,                       -- JSON: what rule_of_two rests on.
    task TEXT NOT NULL,                  -- JSON.
    start_link TEXT NOT NULL,
    setting_seq INTEGER,
    setting_link TEXT,
    chain_length INTEGER NOT NULL,
    chain_head TEXT NOT NULL             -- The last link: the judgement's, once there is one.
) STRICT;
CREATE INDEX sessions_by_time ON sessions (started_at);
CREATE INDEX sessions_by_batch ON sessions (batch_id, started_at);
CREATE INDEX sessions_by_name ON sessions (name, started_at);
CREATE INDEX sessions_by_source ON sessions (source_id) WHERE source_id IS NOT NULL;
CREATE TABLE steps (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions(id),
    number INTEGER NOT NULL,
    phase TEXT NOT NULL,
    action TEXT NOT NULL,                -- JSON, as a task file spells it.
    summary TEXT NOT NULL,
    aim TEXT,                            -- JSON: the element that the step resolved to.
    risk TEXT NOT NULL,
    risk_reason TEXT NOT NULL,
    before_id INTEGER REFERENCES screens(id),
    started_at REAL NOT NULL,
    intent_seq INTEGER NOT NULL,
    intent_link TEXT NOT NULL,
    status TEXT,                         -- From here on NULL until the outcome is in: the step is "unknown".
    code TEXT,
    message TEXT,
    after_id INTEGER REFERENCES screens(id),
    by_frame INTEGER,                    -- The screen was recognised by its pixels.
    timings TEXT,                        -- JSON, in seconds.
    ended_at REAL,
    outcome_seq INTEGER,
    outcome_link TEXT,
    UNIQUE (session_id, number)
) STRICT;
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions(id),
    step INTEGER,                        -- The last step begun before it.
    kind TEXT NOT NULL,
    at REAL NOT NULL,
    data TEXT NOT NULL,                  -- JSON.
    seq INTEGER NOT NULL,
    link TEXT NOT NULL,
    UNIQUE (session_id, seq)
) STRICT;
CREATE INDEX events_by_kind ON events (kind, at);
CREATE TABLE attachments (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions(id),
    name TEXT NOT NULL,
    seq INTEGER NOT NULL,
    link TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (session_id, seq)
) STRICT;
CREATE TABLE screens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash TEXT NOT NULL UNIQUE,           -- Of every column below.
    app TEXT NOT NULL,
    title TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    tree TEXT NOT NULL REFERENCES trees(hash),
    frame TEXT REFERENCES frames(hash),
    withheld TEXT NOT NULL,              -- Why there is no picture.
    digest TEXT NOT NULL
) STRICT;
CREATE TABLE trees (
    hash TEXT PRIMARY KEY,               -- SHA-256 of the text.
    data BLOB NOT NULL                   -- A WDA page source in JSON, zstd-compressed.
) STRICT;
CREATE TABLE frames (
    hash TEXT PRIMARY KEY,               -- Of the pixels.
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    strips TEXT NOT NULL,                -- JSON: ids of the strips that hold its rows.
    layout BLOB NOT NULL                 -- Which of their rows goes where; empty if the one strip is the PNG.
) STRICT;
CREATE TABLE strips (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    data BLOB NOT NULL                   -- Distinct pixel rows as a lossless WebP, or a whole PNG.
) STRICT;
"""

_LOCAL = """
CREATE TABLE pngs (                      -- A cache: PNG files that need not be decoded again.
    hash BLOB PRIMARY KEY,
    frame TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE pins (                      -- Sessions that prune keeps.
    session_id TEXT NOT NULL REFERENCES sessions(id),
    reason TEXT NOT NULL,
    PRIMARY KEY (session_id, reason)
) STRICT, WITHOUT ROWID;
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    batch_id TEXT NOT NULL REFERENCES batches(id),
    label TEXT NOT NULL,                 -- The task's name and its cell of the matrix.
    place TEXT NOT NULL,                 -- The --on value.
    state TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'leased', 'done')),
    verdict TEXT,                        -- Once it is done. It outlives a pruned session.
    session_id TEXT,                     -- The latest attempt and the lease's token, set before it begins.
    attempts INTEGER NOT NULL DEFAULT 0, -- Sessions started for it.
    failures INTEGER NOT NULL DEFAULT 0, -- Those that count against --retries.
    losses INTEGER NOT NULL DEFAULT 0,   -- Those whose worker died.
    cost REAL NOT NULL DEFAULT 0,        -- US dollars, over all attempts.
    work TEXT NOT NULL                   -- JSON: task, agent, seed, locale, variant.
);
CREATE INDEX jobs_by_state ON jobs (batch_id, state, place);
CREATE TABLE batch_parts (               -- One for each start or resumption; the latest holds the batch.
    id INTEGER PRIMARY KEY,
    batch_id TEXT NOT NULL REFERENCES batches(id),
    holder TEXT NOT NULL,                -- JSON: the orchestrator's host, pid and start time.
    settings TEXT NOT NULL,              -- JSON: workers, retries, limits.
    seconds REAL NOT NULL DEFAULT 0,     -- How long it has run.
    renewed_at REAL NOT NULL,
    ended_at REAL
);
CREATE INDEX batch_parts_by_batch ON batch_parts (batch_id);
"""

_SEARCH = """
CREATE TABLE summaries (                 -- Each distinct step summary, so that it is indexed once.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    text TEXT NOT NULL UNIQUE
) STRICT;
CREATE VIRTUAL TABLE summary_words USING fts5 (text, content='', tokenize='unicode61 remove_diacritics 2');
CREATE VIRTUAL TABLE screen_words USING fts5 (text, content='', tokenize='unicode61 remove_diacritics 2');
CREATE INDEX steps_by_summary ON steps (summary);
CREATE INDEX steps_by_before ON steps (before_id) WHERE before_id IS NOT NULL;
CREATE INDEX steps_by_after ON steps (after_id) WHERE after_id IS NOT NULL;
"""

_VIEWS = """
CREATE VIEW session_log AS
SELECT id, datetime(started_at, 'unixepoch') AS started_utc, name, agent, place,
    json_extract(device, '$.name') AS device, rule_of_two, coalesce(verdict, 'unfinished') AS verdict,
    reason, claim, steps, round(ended_at - started_at, 3) AS seconds, tokens, cost, batch_id, attempt
FROM sessions ORDER BY started_at DESC;
CREATE VIEW step_log AS
SELECT steps.session_id, sessions.name AS task, number, phase, summary, action,
    coalesce(status, 'unknown') AS status, message, json_extract(aim, '$.label') AS target,
    round(steps.ended_at - steps.started_at, 3) AS seconds, screens.app, title, digest, frame
FROM steps JOIN sessions ON sessions.id = session_id LEFT JOIN screens ON screens.id = after_id;
CREATE VIEW batch_log AS
SELECT batches.id, datetime(batches.started_at, 'unixepoch') AS started_utc, batches.name,
    count(sessions.id) AS sessions,
    count(*) FILTER (WHERE verdict = 'passed') AS passed,
    count(*) FILTER (WHERE verdict = 'failed') AS failed,
    count(*) FILTER (WHERE verdict = 'unchecked') AS unchecked,
    count(*) FILTER (WHERE verdict = 'halted') AS halted,
    count(*) FILTER (WHERE verdict = 'error') AS errors,
    sum(tokens) AS tokens, sum(cost) AS cost
FROM batches LEFT JOIN sessions ON sessions.batch_id = batches.id
GROUP BY batches.id ORDER BY batches.started_at DESC;
"""

# Format 2's columns are NULL in the rows of format 1, whose hashes do not cover them.
_COLUMNS_2 = """
ALTER TABLE sessions ADD rules /* The version of the screen rules. */ INTEGER;
ALTER TABLE steps ADD step_id /* Such as steps/3. */ TEXT;
ALTER TABLE steps ADD origin /* task, agent or lab. */ TEXT;
ALTER TABLE steps ADD sent /* Some command reached the device, or may have. */ INTEGER;
ALTER TABLE steps ADD result /* JSON: what the step found out. */ TEXT;
ALTER TABLE steps ADD waits /* JSON: why it waited. */ TEXT;
ALTER TABLE steps ADD commands /* JSON: the status and seconds of each of its commands. */ TEXT;
ALTER TABLE steps ADD known_by /* tree, memory or frame: how the screen after it was known. */ TEXT;
ALTER TABLE attachments ADD step /* The last step begun before it. */ INTEGER;
ALTER TABLE attachments ADD media_type TEXT;
ALTER TABLE attachments ADD blob /* Its bytes, unless it is text. */ TEXT REFERENCES blobs(hash);
"""

TABLES_2 = """
CREATE TABLE commands (                  -- Each is committed before it is sent.
    session_id TEXT NOT NULL REFERENCES sessions(id),
    seq INTEGER NOT NULL,
    step INTEGER NOT NULL,
    name TEXT NOT NULL,
    arguments TEXT NOT NULL,             -- JSON.
    link TEXT NOT NULL,
    PRIMARY KEY (session_id, seq)
) STRICT, WITHOUT ROWID;
CREATE TABLE sealed (                    -- Values that were encrypted before they came here.
    session_id TEXT NOT NULL REFERENCES sessions(id),
    seq INTEGER NOT NULL,
    name TEXT NOT NULL,
    blob TEXT NOT NULL REFERENCES blobs(hash),
    link TEXT NOT NULL,
    PRIMARY KEY (session_id, seq)
) STRICT, WITHOUT ROWID;
CREATE TABLE blobs (
    hash TEXT PRIMARY KEY,               -- SHA-256 of the data.
    data BLOB NOT NULL
) STRICT;
CREATE TABLE pruned_sessions (           -- What a batch's figures need of its sessions that were pruned.
    id TEXT NOT NULL,
    batch_id TEXT NOT NULL,
    job_id INTEGER,
    attempt INTEGER NOT NULL,
    name TEXT NOT NULL,
    agent TEXT NOT NULL,
    place TEXT NOT NULL,
    variant TEXT NOT NULL,
    verdict TEXT,
    code TEXT,
    claim TEXT,
    vacuous INTEGER,
    steps INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    cost REAL NOT NULL,
    seconds REAL,
    kind TEXT,                           -- Of its device.
    PRIMARY KEY (batch_id, id)
) STRICT, WITHOUT ROWID;
"""

# A session as `pruned_sessions` holds it.
SESSION_FIGURES = """id, batch_id, job_id, attempt, name, agent, place, variant, verdict, code, claim,
    vacuous, steps, tokens, cost, ended_at - started_at AS seconds, json_extract(device, '$.kind') AS kind"""

_LOCAL_2 = """
CREATE VIRTUAL TABLE log_words USING fts5 (text, content='', tokenize='unicode61 remove_diacritics 2');
CREATE TABLE known_screens (             -- A cache: screens that need no full read. Its hashes are keyed.
    route BLOB NOT NULL,                 -- Hash of the screen before it and the action that led here.
    content BLOB NOT NULL,               -- Hash of its tree, without frames and visibility.
    pixels BLOB NOT NULL,                -- Hash of its pixels, without clock, scroll bar and caret.
    png BLOB NOT NULL,                   -- Hash of one such screenshot, which then needs no decoding.
    layout BLOB NOT NULL,                -- Each node's frame and visibility, in zstd-compressed JSON.
    seconds REAL NOT NULL,               -- How long the full read took.
    session_id TEXT NOT NULL,            -- The session that made it.
    read_at REAL NOT NULL
) STRICT;
CREATE INDEX known_screens_by_route ON known_screens (route);
CREATE INDEX known_screens_by_pixels ON known_screens (pixels);
CREATE INDEX known_screens_by_time ON known_screens (read_at);
"""

TABLES_3 = """
CREATE TABLE pruned_figures (            -- The `figures` events of the pruned sessions.
    id TEXT NOT NULL,
    batch_id TEXT NOT NULL,
    data TEXT NOT NULL,                  -- JSON.
    PRIMARY KEY (batch_id, id)
) STRICT, WITHOUT ROWID;
"""

# Script N takes a store from format N to format N + 1. Once released, a script never changes.
MIGRATIONS = [_EVIDENCE + _LOCAL + _SEARCH + _VIEWS, TABLES_2 + _LOCAL_2 + _COLUMNS_2, TABLES_3]

# The tables each of whose rows is one link of a session's chain, and what such a link is called.
LINKS = {"events": "event", "attachments": "attachment", "commands": "command", "sealed": "sealed value"}
SESSION_PARTS = ("steps", *LINKS)

# What an export carries. Queue, pins, caches and the search index belong to one store.
EVIDENCE_TABLES = (
    "batches",
    "ledger",
    "strips",
    "frames",
    "trees",
    "screens",
    "blobs",
    "sessions",
    *SESSION_PARTS,
)
