"""Writes the files that the original plugin leaves in `state/`, as its interface describes them."""

import hashlib
import json
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

SECRET = "the-merger-closes-friday"  # stands for content: it is in every field that can hold text
RUNTIME = "dspy_rlm_runtime.sqlite"
RULES = [{"type": "check_tool_result"}, {"type": "retry_after_failure", "max_retries": 2}]
# Each table with the first version that has it. Where the interface says only "later", 4 to 12 are spread.
TABLES = {
    "schema_migrations": (1, "version, applied_at"),
    "evidence_events": (1, "event_id, context_id, event_type, event_json, content_digest, created_at"),
    "guidance_versions": (
        1,
        "guidance_version, context_id, objective_bucket, objective_signature, guidance_text, metadata_json,"
        " artifact_digest, created_at",
    ),
    "active_guidance": (1, "context_id, objective_bucket, guidance_version, revision, updated_at"),
    "samples": (1, "sample_id, context_id, objective_bucket, objective_signature, payload_json, created_at"),
    "jobs": (1, "job_key, context_id, status, payload_json, result_json, last_error, created_at"),
    "prompt_snapshots": (2, "snapshot_id, context_id, base_digest, components_json, protected_json"),
    "autopilot_transitions": (3, "candidate_id, context_id, objective_bucket, state, reason_code"),
    "autopilot_candidate_approvals": (5, "candidate_id, context_id"),
    "active_guidance_revisions": (8, "context_id, objective_bucket, revision"),
    "job_fence_counters": (12, "job_key, fencing_token"),
}
FILLED = ("samples", "jobs", "prompt_snapshots", "autopilot_transitions", "job_fence_counters")


def events(count: int, chats: int, now: float) -> Iterator[dict[str, object]]:
    """Over the last day, in turn: a success, a failure, one from before 2.3, a made-up tool and a loop."""
    for index in range(count):
        event: dict[str, object] = {
            "context_id": f"chat{index // 5 % chats}",
            "event_type": "loop" if index % 5 == 4 else "tool",
            "tool": SECRET if index % 5 == 3 else "code_execution_tool",
            "success": [True, False, True, None, None][index % 5],
            "loop_iteration": index,
            "ts": now - 86_400 * (1 - index / count),
            "preview": SECRET,
        }
        yield event if index % 5 == 2 else event | {"outcome_source": "structured"}


def metadata(rules: object = RULES, lifetime: float = 86_400) -> str:
    expiry = datetime.fromtimestamp(time.time() + lifetime, UTC).isoformat()
    artifact = {"schema_version": "guidance.v1", "context_id": "chat0", "rules": rules, "expires_at": expiry}
    digest = hashlib.sha256(json.dumps(artifact, sort_keys=True, separators=(",", ":")).encode())
    return json.dumps({"guidance_artifact": artifact | {"artifact_digest": f"sha256:{digest.hexdigest()}"}})


def write_runtime(
    state: Path, count: int, *, version: int = 12, chats: int = 2, live_wal: bool = False
) -> int:
    """Returns the number of rows. With `live_wal` they are all in the WAL, as after a kill."""
    state.mkdir(parents=True, exist_ok=True)
    tables = {name: columns for name, (since, columns) in TABLES.items() if since <= version}
    with tempfile.TemporaryDirectory(dir=state) as scratch:
        with closing(sqlite3.connect(Path(scratch, RUNTIME))) as db, db:
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0")
            for name, columns in tables.items():
                db.execute(f"CREATE TABLE {name} ({columns})")
                if name in FILLED:
                    db.execute(
                        f"INSERT INTO {name} VALUES ({', '.join([repr(SECRET)] * len(columns.split(',')))})"
                    )
            db.executemany("INSERT INTO schema_migrations VALUES (?, 0)", [(v + 1,) for v in range(version)])
            db.executemany(
                "INSERT INTO evidence_events VALUES (?, ?, ?, ?, '', ?)",
                (
                    (e["loop_iteration"], e["context_id"], e["event_type"], json.dumps(e), e["ts"])
                    for e in events(count, chats, time.time())
                ),
            )
            row = SECRET, metadata()
            db.execute(
                "INSERT INTO guidance_versions VALUES ('g1', 'chat0', 'reasoning', '', ?, ?, '', 0)", row
            )
            db.execute("INSERT INTO active_guidance VALUES ('chat0', 'reasoning', 'g1', 1, 0)")
            db.commit()
            rows = db.total_changes
            if live_wal:
                shutil.copytree(scratch, state, dirs_exist_ok=True)
        if not live_wal:
            Path(scratch, RUNTIME).rename(state / RUNTIME)
    return rows


def write_json_files(state: Path, count: int) -> int:
    """Returns the number of rows."""
    state.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps(event) + "\n" for event in events(count, 2, time.time() - 86_400))
    (state / "traces.jsonl").write_text("".join(lines), encoding="utf-8")
    files = {
        "runtime_state.json": {"contexts": {"chat0": {"last_error": SECRET}}, "updated_at": 0},
        "compiled_guidance.json": {
            "contexts": {"chat0": {"guidance": SECRET}},
            "global": {"guidance": SECRET},
        },
    }
    for name, content in files.items():
        (state / name).write_text(json.dumps(content, indent=2), encoding="utf-8")
    return count + 3


def write_v3_store(state: Path, *, cut_over: bool = False) -> Path:
    """One row, under our store's name. With `cut_over`, in a generation that its own manifest selects."""
    path = state / ("safe-generations/generation-1.sqlite" if cut_over else "dspy_rlm_v3.sqlite")
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            "PRAGMA user_version = 3; CREATE TABLE typed_records (record_id, payload);"
            f"CREATE TABLE activation_scopes (context_ref); INSERT INTO typed_records VALUES (1, '{SECRET}')"
        )
    if cut_over:
        manifest = {
            "schema": "a0.store-authority-manifest.v1",
            "revision": 1,
            "generation_ref": "generation-1",
        }
        (state / "store-authority-manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    return path
