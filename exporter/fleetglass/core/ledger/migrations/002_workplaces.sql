-- Where each session began. The columns are the fields of `Workplace`.
CREATE TABLE workplaces (
    session TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    way BLOB NOT NULL
) WITHOUT ROWID;

-- Transcripts are read again to fill it, and the task board for its budgets' workspaces.
-- What they hold is known by its identity.
DELETE FROM shelves WHERE shelf IN ('positions/claude-code', 'positions/codex', 'positions/tasks');
