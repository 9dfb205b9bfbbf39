-- Which of the things that share a key this one is. See `ledger/records.py`.
ALTER TABLE identities ADD COLUMN origin INTEGER NOT NULL DEFAULT 0;

-- The identity of a session's project, and its `owner/name`. Zero until the project is known.
ALTER TABLE workplaces ADD COLUMN identity INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workplaces ADD COLUMN repository TEXT NOT NULL DEFAULT '';

-- Sessions whose project or job became known after some of their records were booked.
CREATE TABLE misbooked (session TEXT PRIMARY KEY, since INTEGER NOT NULL) WITHOUT ROWID;

-- Sessions that were copied here, and the time up to which they ran elsewhere.
CREATE TABLE copies (session TEXT PRIMARY KEY, until INTEGER NOT NULL) WITHOUT ROWID;

-- Totals gain the labels `repository` and `copied`, and `stint` becomes `segment`.
ALTER TABLE usage_totals RENAME TO old_usage_totals;
CREATE TABLE usage_totals (
    session TEXT NOT NULL,
    quarter INTEGER NOT NULL,
    project TEXT NOT NULL,
    model TEXT NOT NULL,
    job TEXT NOT NULL,
    client TEXT NOT NULL,
    segment INTEGER NOT NULL,
    mode TEXT NOT NULL,
    band INTEGER NOT NULL,
    repository TEXT NOT NULL,
    copied TEXT NOT NULL,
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
    PRIMARY KEY (
        session, quarter, project, model, job, client, segment, mode, band, repository, copied
    )
) WITHOUT ROWID;
INSERT INTO usage_totals
SELECT session, quarter, project, model, job, client, stint, mode, band, '', '', requests, input,
    output, cache_read, write_5m, write_1h, searches, cost, remainder, unpriced, saved
FROM old_usage_totals;
DROP TABLE old_usage_totals;
CREATE INDEX usage_by_quarter ON usage_totals (quarter);

ALTER TABLE tool_totals RENAME TO old_tool_totals;
CREATE TABLE tool_totals (
    quarter INTEGER NOT NULL,
    project TEXT NOT NULL,
    tool TEXT NOT NULL,
    outcome TEXT NOT NULL,
    repository TEXT NOT NULL,
    copied TEXT NOT NULL,
    calls INTEGER NOT NULL,
    millis INTEGER NOT NULL,
    PRIMARY KEY (quarter, project, tool, outcome, repository, copied)
) WITHOUT ROWID;
INSERT INTO tool_totals
SELECT quarter, project, tool, outcome, '', '', calls, millis FROM old_tool_totals;
DROP TABLE old_tool_totals;

-- So do their counters, each stored as [labels, gained, lost]. Those of usage were kept by
-- project, model and job, and become one set without the job and one by job alone.
CREATE TEMP TABLE counted AS
WITH old AS (
    SELECT rowid AS place, shelf, json_of(body) AS counter
    FROM shelves WHERE shelf IN ('usage_totals', 'tool_totals')
), named AS (
    SELECT *, json_extract(counter, '$[0][0]') AS first, json_extract(counter, '$[0][1]') AS second,
        json_extract(counter, '$[0][2]') AS third
    FROM old
), relabelled AS (
    SELECT place, shelf, json_array(first, second, third, '', '') AS labels, counter
    FROM named WHERE shelf = 'tool_totals'
    UNION ALL
    SELECT place, shelf, json_array(first, second, '', ''), counter
    FROM named WHERE shelf = 'usage_totals'
    UNION ALL
    SELECT place, 'usage_totals/job/copied', json_array(third, ''), counter
    FROM named WHERE shelf = 'usage_totals'
)
SELECT min(place) AS place, shelf, labels, sum(each.value) AS gained,
    sum(json_extract(counter, '$[2][' || each.key || ']')) AS lost
FROM relabelled, json_each(counter, '$[1]') AS each
GROUP BY shelf, labels, each.key ORDER BY shelf, labels, each.key;
DELETE FROM shelves WHERE shelf IN ('usage_totals', 'tool_totals');
INSERT INTO shelves
SELECT shelf, CAST(json_of(msgpack_of(labels)) AS BLOB),
    msgpack_of(json_array(json(labels), json_group_array(gained), json_group_array(lost)))
FROM counted GROUP BY shelf, labels ORDER BY min(place);
DROP TABLE counted;

-- The series of their amounts, each stored as [name, labels], gain an empty `repository`.
UPDATE shelves SET body = msgpack_of(json_insert(json_of(body), '$[1][#]', ''))
WHERE shelf = 'series' AND json_extract(json_of(body), '$[0]') IN (
    'fleetglass_cost_usd_amount', 'fleetglass_cost_remainder_usd_amount',
    'fleetglass_model_requests_amount', 'fleetglass_tokens_amount',
    'fleetglass_cache_saved_usd_amount', 'fleetglass_tool_calls_amount',
    'fleetglass_tool_seconds_amount'
);

-- A ledger that is not new is corrected at its first start. The features' `upgrade` parts do it.
INSERT INTO shelves
SELECT 'upgrades', CAST(value AS BLOB), msgpack_of('true') FROM json_each('["recount", "scrub"]')
WHERE EXISTS (SELECT 1 FROM shelves);

-- Transcripts are read again for what was missed and for their projects, and the task board for
-- its budgets' repositories. What they hold is known by its identity.
DELETE FROM shelves WHERE shelf IN (
    'positions/claude-code', 'positions/codex', 'positions/gemini-cli', 'positions/tasks'
);
DELETE FROM shelves
WHERE shelf = 'readings' AND CAST(name AS TEXT) IN ('claude-code', 'codex', 'gemini-cli');
