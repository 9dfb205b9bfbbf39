-- Columns follow the fields of `rows.py`, in order. Money is in billionths of a dollar.
CREATE TABLE projects (
    name TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    budget INTEGER,
    period TEXT NOT NULL,
    warned INTEGER NOT NULL,
    paused TEXT NOT NULL
);

CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects,
    title TEXT NOT NULL,
    brief TEXT NOT NULL,
    type TEXT NOT NULL,
    criticality TEXT NOT NULL,
    created INTEGER NOT NULL,
    state TEXT NOT NULL,
    model TEXT NOT NULL,
    overridden INTEGER NOT NULL,
    estimate_tokens INTEGER NOT NULL,
    estimate INTEGER,
    top_estimate INTEGER,
    round INTEGER NOT NULL,
    cancelling INTEGER NOT NULL,
    started INTEGER,
    ended INTEGER,
    ending TEXT NOT NULL,
    result TEXT NOT NULL,
    simulated INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    cost INTEGER,
    top_cost INTEGER
);
CREATE INDEX tasks_by_state ON tasks (state, project);

CREATE TABLE attempts (
    session TEXT PRIMARY KEY,
    task TEXT NOT NULL REFERENCES tasks,
    round INTEGER NOT NULL,
    project TEXT NOT NULL REFERENCES projects,
    started INTEGER NOT NULL,
    simulated INTEGER NOT NULL,
    share INTEGER,
    ended INTEGER,
    cost INTEGER,
    usage TEXT NOT NULL,
    UNIQUE (task, round)
);
CREATE INDEX attempts_by_end ON attempts (ended);

CREATE TABLE events (
    key INTEGER NOT NULL,
    at INTEGER NOT NULL,
    action TEXT NOT NULL,
    project TEXT NOT NULL,
    via TEXT NOT NULL,
    detail TEXT NOT NULL,
    task TEXT NOT NULL,
    round INTEGER NOT NULL,
    -- Of an ending: the task as it was then, in JSON, since a retry changes its row.
    finished TEXT NOT NULL,
    number INTEGER PRIMARY KEY
);
CREATE INDEX events_by_task ON events (task);
