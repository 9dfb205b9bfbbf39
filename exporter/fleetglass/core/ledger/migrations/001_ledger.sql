-- Small values by name: read positions, facts, counters and delivery positions.
CREATE TABLE shelves (
    shelf TEXT NOT NULL,
    name BLOB NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (shelf, name)
);

-- Pages of entries, appended and never changed. `oldest` and `newest` bound their moments.
CREATE TABLE outbox (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    stream TEXT NOT NULL,
    oldest INTEGER NOT NULL,
    newest INTEGER NOT NULL,
    entries INTEGER NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX outbox_by_stream ON outbox (stream, seq, oldest, newest, entries);

-- Where the latest version of each record lies in the outbox. A row outlives its page.
CREATE TABLE identities (
    key INTEGER PRIMARY KEY,
    place INTEGER NOT NULL
);

-- Records dated in the future.
CREATE TABLE waiting (
    key INTEGER NOT NULL,
    due INTEGER NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX waiting_by_key ON waiting (key);
CREATE INDEX waiting_by_due ON waiting (due);

-- The milliseconds that each series of amounts has used.
CREATE TABLE slots (
    series INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (series, at)
) WITHOUT ROWID;

CREATE TABLE runs (
    agent TEXT NOT NULL,
    at INTEGER NOT NULL,
    key INTEGER NOT NULL,
    place INTEGER NOT NULL,
    job TEXT NOT NULL,
    duration INTEGER,
    outcome TEXT NOT NULL,
    log TEXT NOT NULL,
    number TEXT NOT NULL,
    garden TEXT NOT NULL,
    PRIMARY KEY (agent, at, key)
) WITHOUT ROWID;
CREATE INDEX runs_by_log ON runs (log, at) WHERE log != '';
CREATE INDEX failed_runs ON runs (at) WHERE outcome = 'failed';

CREATE TABLE run_totals (
    agent TEXT NOT NULL,
    quarter INTEGER NOT NULL,
    job TEXT NOT NULL,
    outcome TEXT NOT NULL,
    runs INTEGER NOT NULL,
    timed INTEGER NOT NULL,
    millis INTEGER NOT NULL,
    PRIMARY KEY (agent, quarter, job, outcome)
) WITHOUT ROWID;

-- Records about which more may be learnt, and when we stop waiting for it.
CREATE TABLE unsettled (
    key INTEGER PRIMARY KEY,
    due INTEGER NOT NULL
);
CREATE INDEX unsettled_by_due ON unsettled (due);

CREATE TABLE session_notes (
    session TEXT NOT NULL,
    key INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (session, key)
) WITHOUT ROWID;

-- Sessions whose usage has changed since it was compared with their notes.
CREATE TABLE unreconciled (session TEXT PRIMARY KEY) WITHOUT ROWID;

-- Money is in billionths of a dollar. `cost` includes `remainder`.
CREATE TABLE usage_totals (
    session TEXT NOT NULL,
    quarter INTEGER NOT NULL,
    project TEXT NOT NULL,
    model TEXT NOT NULL,
    job TEXT NOT NULL,
    client TEXT NOT NULL,
    stint INTEGER NOT NULL,
    mode TEXT NOT NULL,
    band INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    write_5m INTEGER NOT NULL,
    write_1h INTEGER NOT NULL,
    searches INTEGER NOT NULL,
    cost INTEGER NOT NULL,
    remainder INTEGER NOT NULL,
    unpriced INTEGER NOT NULL,
    saved INTEGER NOT NULL,
    PRIMARY KEY (session, quarter, project, model, job, client, stint, mode, band)
) WITHOUT ROWID;
CREATE INDEX usage_by_quarter ON usage_totals (quarter);

CREATE TABLE tool_totals (
    quarter INTEGER NOT NULL,
    project TEXT NOT NULL,
    tool TEXT NOT NULL,
    outcome TEXT NOT NULL,
    calls INTEGER NOT NULL,
    millis INTEGER NOT NULL,
    PRIMARY KEY (quarter, project, tool, outcome)
) WITHOUT ROWID;

-- Leads and subagents that have ended, and how long they lasted.
CREATE TABLE departure_totals (
    quarter INTEGER NOT NULL,
    project TEXT NOT NULL,
    role TEXT NOT NULL,
    outcome TEXT NOT NULL,
    agents INTEGER NOT NULL,
    millis INTEGER NOT NULL,
    PRIMARY KEY (quarter, project, role, outcome)
) WITHOUT ROWID;

CREATE TABLE work_totals (
    quarter INTEGER NOT NULL,
    board TEXT NOT NULL,
    place TEXT NOT NULL,
    outcome TEXT NOT NULL,
    items INTEGER NOT NULL,
    waits INTEGER NOT NULL,
    wait_ms INTEGER NOT NULL,
    durations INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    PRIMARY KEY (quarter, board, place, outcome)
) WITHOUT ROWID;
