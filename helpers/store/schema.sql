-- Format 1. Every `ref`, `project`, `chat` and `model` is a digest or a keyed reference.

-- The ledger: immutable. A record's ref is the digest of its kind and body.
CREATE TABLE records (ref TEXT PRIMARY KEY, kind TEXT NOT NULL, body TEXT NOT NULL);
CREATE TABLE links (
    source TEXT NOT NULL REFERENCES records,
    role TEXT NOT NULL,
    target TEXT NOT NULL REFERENCES records,
    PRIMARY KEY (source, role)
) WITHOUT ROWID;
CREATE INDEX links_to_profiles ON links (target) WHERE role = 'profile';
CREATE TABLE receipts (
    seq INTEGER PRIMARY KEY,
    ref TEXT NOT NULL UNIQUE REFERENCES records,
    project TEXT NOT NULL,
    subject TEXT NOT NULL,
    idempotency_key TEXT UNIQUE,  -- null on the receipts under a parent receipt
    action TEXT NOT NULL,
    parent TEXT
);
CREATE INDEX receipts_by_project ON receipts (project, parent, action);
CREATE TABLE receipt_counts (
    project TEXT, action TEXT, count INTEGER NOT NULL, PRIMARY KEY (project, action)
) WITHOUT ROWID;
CREATE TRIGGER receipts_are_counted AFTER INSERT ON receipts WHEN new.parent IS NULL BEGIN
    INSERT INTO receipt_counts VALUES (new.project, new.action, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE INDEX receipts_by_subject ON receipts (subject);
CREATE TABLE events (seq INTEGER PRIMARY KEY, ref TEXT NOT NULL REFERENCES records, project TEXT NOT NULL);
CREATE INDEX events_by_project ON events (project);

CREATE TRIGGER records_stay BEFORE UPDATE ON records BEGIN SELECT raise(ABORT, 'immutable'); END;
CREATE TRIGGER links_stay BEFORE UPDATE ON links BEGIN SELECT raise(ABORT, 'immutable'); END;
CREATE TRIGGER receipts_stay BEFORE UPDATE ON receipts BEGIN SELECT raise(ABORT, 'immutable'); END;
CREATE TRIGGER events_stay BEFORE UPDATE ON events BEGIN SELECT raise(ABORT, 'immutable'); END;
CREATE TRIGGER records_remain BEFORE DELETE ON records BEGIN SELECT raise(ABORT, 'immutable'); END;
CREATE TRIGGER links_remain BEFORE DELETE ON links BEGIN SELECT raise(ABORT, 'immutable'); END;
CREATE TRIGGER receipts_remain BEFORE DELETE ON receipts BEGIN SELECT raise(ABORT, 'immutable'); END;
CREATE TRIGGER events_remain BEFORE DELETE ON events BEGIN SELECT raise(ABORT, 'immutable'); END;

-- What is active. A pool is the chats that learn together: one project (or one chat) on one model.
CREATE TABLE pools (
    ref TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    chat TEXT,
    model TEXT NOT NULL,
    profile TEXT NOT NULL REFERENCES records,
    activation TEXT REFERENCES records,
    revision INTEGER NOT NULL,
    watch TEXT,
    unsearched INTEGER NOT NULL,  -- messages since the last search
    searched_at REAL,
    used_at REAL NOT NULL
);
CREATE INDEX pools_by_project ON pools (project);
CREATE TABLE scopes (
    chat TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    pool TEXT REFERENCES pools,
    profile TEXT NOT NULL REFERENCES records,
    revision INTEGER NOT NULL,
    held INTEGER NOT NULL  -- a person chose this chat's profile, so it does not follow its pool
);
CREATE INDEX scopes_by_project ON scopes (project, chat);
CREATE INDEX scopes_by_pool ON scopes (pool);
CREATE INDEX scopes_held ON scopes (chat) WHERE held;
CREATE TABLE slots (
    pool TEXT NOT NULL REFERENCES pools,
    operation TEXT NOT NULL,
    record TEXT NOT NULL REFERENCES records,
    PRIMARY KEY (pool, operation)
) WITHOUT ROWID;

-- What people have decided for a project.
CREATE TABLE bans (project TEXT, rule TEXT, PRIMARY KEY (project, rule)) WITHOUT ROWID;
CREATE TABLE calibrations (project TEXT PRIMARY KEY, record TEXT NOT NULL REFERENCES records) WITHOUT ROWID;

-- Guidance texts that a pool has judged, so that none is proposed twice.
CREATE TABLE tried (pool TEXT NOT NULL REFERENCES pools, text TEXT, PRIMARY KEY (pool, text)) WITHOUT ROWID;

-- Imported guidance that waits for a trial. The subject is a project or a chat.
CREATE TABLE offers (subject TEXT NOT NULL, candidate TEXT NOT NULL REFERENCES records, UNIQUE (subject, candidate));

CREATE TABLE trials (
    ref TEXT PRIMARY KEY REFERENCES records,
    project TEXT NOT NULL,
    tally TEXT NOT NULL,
    conclusion TEXT REFERENCES records  -- null while it runs
);
CREATE INDEX trials_by_project ON trials (project);
-- A trial's effect and its interval as they stood after some numbers of messages, for its chart.
CREATE TABLE trial_points (
    trial TEXT REFERENCES trials, messages INTEGER, estimate REAL NOT NULL, low REAL NOT NULL, high REAL NOT NULL,
    PRIMARY KEY (trial, messages)
) WITHOUT ROWID;
CREATE TABLE exposures (
    message TEXT PRIMARY KEY,
    trial TEXT NOT NULL REFERENCES trials,
    treated INTEGER NOT NULL,
    probability REAL NOT NULL,
    scored INTEGER NOT NULL,  -- whether its outcome is in the trial's tally
    at REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX exposures_by_time ON exposures (at);

-- People's tasks. Their content is in the vault.
CREATE TABLE fixtures (
    ref TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    batch TEXT NOT NULL,
    name TEXT NOT NULL,
    family TEXT NOT NULL,
    split TEXT NOT NULL,
    origin TEXT NOT NULL,
    stage TEXT NOT NULL,
    at REAL NOT NULL,
    was_admitted INTEGER NOT NULL
);
CREATE INDEX fixtures_by_project ON fixtures (project, stage, split);
CREATE TABLE fixture_ties (
    fixture TEXT REFERENCES fixtures ON DELETE CASCADE, tie TEXT, PRIMARY KEY (fixture, tie)
) WITHOUT ROWID;

CREATE TABLE test_uses (project TEXT, patch TEXT, PRIMARY KEY (project, patch)) WITHOUT ROWID;

-- Facts, which expire.
CREATE TABLE steps (
    seq INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    project TEXT NOT NULL,
    chat TEXT NOT NULL,
    message TEXT NOT NULL,
    position INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    tool TEXT,
    result TEXT NOT NULL,
    kind TEXT,
    error TEXT,
    UNIQUE (message, position)
);
CREATE INDEX steps_by_chat ON steps (chat);
CREATE INDEX steps_by_time ON steps (at);
CREATE TABLE messages (
    seq INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    project TEXT NOT NULL,
    chat TEXT NOT NULL,
    ref TEXT NOT NULL UNIQUE,
    pool TEXT,  -- null when the message says nothing about guidance: an outage, or no reply
    profile TEXT NOT NULL,
    reply TEXT,
    ending TEXT NOT NULL,
    iterations INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    interventions INTEGER NOT NULL,
    outcome TEXT NOT NULL
);
CREATE INDEX messages_by_chat ON messages (chat);
CREATE INDEX messages_by_pool ON messages (pool, profile);
CREATE INDEX messages_by_time ON messages (at);
CREATE TABLE votes (
    message TEXT PRIMARY KEY REFERENCES messages (ref) ON DELETE CASCADE,
    up INTEGER NOT NULL
) WITHOUT ROWID;

-- Counts, which stay. A day is a UTC date, and '' stands for no tool or no kind.
CREATE TABLE daily_steps (
    project TEXT, day TEXT, tool TEXT, result TEXT, kind TEXT, count INTEGER NOT NULL,
    PRIMARY KEY (project, day, tool, result, kind)
) WITHOUT ROWID;
CREATE TABLE daily_messages (
    project TEXT, day TEXT, count INTEGER NOT NULL, with_mistakes INTEGER NOT NULL,
    PRIMARY KEY (project, day)
) WITHOUT ROWID;
CREATE TABLE faults (name TEXT PRIMARY KEY, count INTEGER NOT NULL, last_at REAL NOT NULL) WITHOUT ROWID;

-- Searches. `attempt` is the fencing token: only its holder can renew, spend or finish.
CREATE TABLE jobs (
    ref TEXT PRIMARY KEY REFERENCES records,
    project TEXT NOT NULL,
    pool TEXT NOT NULL REFERENCES pools,
    incumbent TEXT NOT NULL REFERENCES records,
    state TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    queued_at REAL NOT NULL,
    due_at REAL NOT NULL,  -- queued: when it may start; running: when its lease ends; else when it ended
    reason TEXT,
    report TEXT REFERENCES records,
    training TEXT REFERENCES records
);
CREATE TABLE job_progress (job TEXT PRIMARY KEY REFERENCES jobs, share REAL NOT NULL) WITHOUT ROWID;
CREATE INDEX jobs_by_project ON jobs (project);
CREATE UNIQUE INDEX one_open_job ON jobs (pool) WHERE state IN ('queued', 'running');
-- One row for each model call, written before the call at the most that it can cost.
CREATE TABLE reservations (
    job TEXT NOT NULL REFERENCES jobs, day TEXT NOT NULL, tokens INTEGER NOT NULL, dollars REAL NOT NULL
);
CREATE INDEX reservations_by_job ON reservations (job);
CREATE INDEX reservations_by_day ON reservations (day);
