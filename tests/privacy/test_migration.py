import json
import shutil
import sqlite3
import time
from contextlib import closing
from unittest.mock import Mock

import pytest

from rig import original
from rig.original import RUNTIME, SECRET
from usr.plugins.dspy_rlm.helpers.authority.keys import ensure_keys
from usr.plugins.dspy_rlm.helpers.evidence.facts import Place
from usr.plugins.dspy_rlm.helpers.lifecycle.attempts import claim
from usr.plugins.dspy_rlm.helpers.lifecycle.change import Install
from usr.plugins.dspy_rlm.helpers.lifecycle.searching import search
from usr.plugins.dspy_rlm.helpers.privacy import migration, quarantine, runs
from usr.plugins.dspy_rlm.helpers.privacy.runs import CUTOVER_WORD, WAIVER_WORD
from usr.plugins.dspy_rlm.helpers.reasons import Refusal
from usr.plugins.dspy_rlm.helpers.settings import Settings
from usr.plugins.dspy_rlm.helpers.store import backup, evidence, facts, jobs, pools
from usr.plugins.dspy_rlm.helpers.store.database import open_writer, reading, scalar, writing
from usr.plugins.dspy_rlm.helpers.store.state import State

CUTOVER = "migration-confirm-cutover", "--confirm", CUTOVER_WORD


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def alter(state, *statements):
    with closing(sqlite3.connect(state.folder / RUNTIME)) as db, db:
        for statement in statements:
            db.execute(*statement if isinstance(statement, tuple) else (statement,))


def counted(state):
    with reading(state) as db:
        return scalar(db, "SELECT coalesce(sum(count), 0) FROM daily_steps")


@pytest.fixture
def migrated(state, cli):
    original.write_runtime(state.folder, 20)
    cli("migration-start")
    cli(*CUTOVER)


@pytest.mark.parametrize("version", range(1, 13))
def test_every_version_arrives_without_content_and_exports_to_the_same_bytes(state, cli, tmp_path, version):
    rows = original.write_runtime(state.folder, 20, version=version, live_wal=version % 2 == 0)
    rows += original.write_json_files(state.folder, 10)
    before = contents(state.folder)
    planned = cli("migration-preflight")
    assert contents(state.folder) == before

    started = cli("migration-start")
    assert (started["state"], started["run_ref"]) == ("awaiting_cutover", planned["run_ref"])
    assert before.items() <= contents(state.folder).items()
    assert (state.manifest.exists(), counted(state)) == (False, 0)

    done = cli(*CUTOVER)
    assert done["phases"] == list(runs.Phase)
    expected = {"projected": 16 + 8 + 1, "quarantined": rows - 25, "unsupported": 0, "invalid": 0}
    assert done["disposition_counts"] == expected
    assert [name for name, data in contents(state.folder).items() if SECRET.encode() in data] == []
    outcomes = cli("evidence-inspect", "--project", "alpha")["outcomes"]
    assert outcomes == {"success": 3, "failure": 3, "unknown": 6}

    cli("quarantine-export", "--output", tmp_path / "out")
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("cut_over", [False, True])
def test_the_originals_v3_store_is_left_alone_and_what_we_observed_survives(state, cli, cut_over):
    theirs = original.write_v3_store(state.folder, cut_over=cut_over)
    before = contents(state.folder)
    with closing(open_writer(state)) as db:
        facts.add_faults(db, {"before_start": 1}, 0)
        assert runs.summary(state)["next_command"].endswith("migration-start")
        cli("migration-start")
        facts.add_faults(db, {"before_cutover": 1}, 0)
        assert before.items() <= contents(state.folder).items()
        assert cli("readiness-inspect", "--context", "x")["store_authority"] == "pre_cutover"
        cli(*CUTOVER)
        with pytest.raises(Refusal, match="replaced"), writing(db):
            pass
    with reading(state) as db:
        assert evidence.faults(db) == {"before_start": 1, "before_cutover": 1}
    assert not theirs.exists()
    assert list(state.folder.rglob("*.sqlite")) == [state.store]
    assert cli("readiness-inspect", "--context", "x")["store_authority"] == "manifest"
    assert runs.summary(state)["next_command"] is None


def test_renamed_copies_are_quarantined_unread_and_a_copy_of_our_store_stays(state, cli, tmp_path):
    original.write_runtime(state.folder, 20)
    theirs = original.write_v3_store(state.folder)
    shutil.copy(state.folder / RUNTIME, state.folder / "dspy_rlm_runtime.backup.sqlite")
    shutil.copy(theirs, f"{theirs}.bak")
    before = contents(state.folder)
    open_writer(state).close()
    ours = shutil.copy(state.store, state.folder / "dspy_rlm_v3 copy.sqlite")
    (notes := state.folder / "traces-before-migration.zip").touch()
    cli("migration-start")
    cli(*CUTOVER)
    assert notes.exists()
    assert (counted(state), list(state.folder.glob("dspy_rlm*"))) == (16, [ours])
    cli("quarantine-export", "--output", tmp_path / "out")
    assert contents(tmp_path / "out") == before


def test_a_start_that_found_no_chats_says_so_and_a_resume_can_name_them(state, cli, tmp_path):
    original.write_runtime(state.folder, 20)
    chats = (tmp_path / "usr/chats").rename(tmp_path / "elsewhere")
    assert "--chats-dir" in cli("migration-start")["message"]
    assert "--chats-dir" not in cli("migration-resume", "--chats-dir", chats)["message"]
    cli(*CUTOVER)
    assert any(cli("evidence-inspect", "--project", "alpha", "--chats-dir", chats)["outcomes"].values())


def test_nothing_can_be_written_between_the_last_copy_and_the_swap(state, cli, monkeypatch):
    original.write_runtime(state.folder, 20)
    cli("migration-start")
    swap = migration.write_manifest

    def write_and_swap(*arguments):
        with (
            closing(sqlite3.connect(state.store, timeout=0)) as db,
            pytest.raises(sqlite3.OperationalError, match="locked"),
        ):
            db.execute("BEGIN IMMEDIATE")
        swap(*arguments)

    monkeypatch.setattr(migration, "write_manifest", write_and_swap)
    assert cli(*CUTOVER)["state"] == "completed"


def test_ctrl_c_gives_one_line_and_the_command_can_be_run_again(state, cli, monkeypatch):
    original.write_runtime(state.folder, 20)
    monkeypatch.setattr(migration, "merge", Mock(side_effect=KeyboardInterrupt))
    cli("migration-start", fails="interrupted")
    monkeypatch.undo()
    assert cli("migration-start")["state"] == "awaiting_cutover"


def test_a_lost_custody_key_is_named_and_a_resume_seals_the_files_anew(state, cli, tmp_path):
    original.write_runtime(state.folder, 20)
    cli("migration-start")
    (key := state.folder / "migration/quarantine-custody.key").unlink()
    exported = cli("quarantine-export", "--output", tmp_path / "out", fails="quarantine_damaged")
    assert key.name in exported["message"]
    assert "migration-resume" in cli(*CUTOVER, fails="quarantine_damaged")["message"]
    key.touch()
    assert key.name in cli("migration-resume", fails="file_unusable")["message"]
    key.unlink()
    cli("migration-resume")
    assert cli(*CUTOVER)["state"] == "completed"


def test_damaged_staged_facts_are_read_again(state, cli):
    original.write_runtime(state.folder, 20)
    cli("migration-start")
    (staged,) = state.folder.rglob("staged.sqlite")
    staged.write_bytes(staged.read_bytes()[:5000])
    assert "migration-resume" in cli(*CUTOVER, fails="migration_phase_conflict")["message"]
    cli("migration-resume")
    cli(*CUTOVER)
    assert counted(state) == 16


def test_a_truncated_v3_store_is_still_recognised(state):
    theirs = original.write_v3_store(state.folder)
    theirs.write_bytes(left := theirs.read_bytes()[:5000])
    open_writer(state).close()
    assert (theirs.read_bytes(), state.store) == (left, state.side_store)


@pytest.mark.parametrize("saved", [True, False])
def test_active_guidance_arrives_as_a_candidate_and_is_not_active(state, cli, tmp_path, saved):
    original.write_runtime(state.folder, 0)
    cli("migration-start", *([] if saved else ["--chats-dir", tmp_path]))
    cli(*CUTOVER)
    keys = ensure_keys(state)
    place = Place(keys.names.project("alpha"), keys.names.chat("chat0"), keys.names.model("m"))
    with closing(open_writer(state)) as db:
        pool = pools.ensure_pool(db, place, False, 0)
        pools.add_scope(db, place.chat, place.project)
        pools.join(db, place.chat, place.project, pool.ref)
        search(install := Install(db, state, Settings(), time.time(), keys), pool)
        candidate = claim(install, jobs.open_job(db, pool.ref)).found.candidate
        assert pools.find_pool(db, pool.ref).profile == pools.NULL_REF
    rules = [(choice.rule, choice.parameters) for choice in candidate.profile.rules]
    assert rules == [("check_tool_result", ()), ("retry_after_failure", (("max_retries", 2),))]
    assert candidate.engine == "imported"


@pytest.mark.parametrize(
    ("metadata", "fate"),
    [
        (original.metadata(lifetime=-1), "quarantined"),
        (original.metadata([{"type": SECRET}]), "unsupported"),
        ("{}", "unsupported"),
        (original.metadata().replace("2}", "1}"), "invalid"),
        (None, "invalid"),
    ],
    ids=["expired", "unknown rule", "free text", "altered", "missing"],
)
def test_other_guidance_is_not_offered(state, cli, metadata, fate):
    original.write_runtime(state.folder, 0)
    alter(state, ("UPDATE guidance_versions SET metadata_json = ?", (metadata,)))
    reply = cli("migration-start")
    assert (reply["sources"][f"{RUNTIME}: active_guidance"], reply["guidance_offered"]) == ({fate: 1}, 0)


def test_odd_rows_and_files_are_counted_and_stop_nothing(state, cli):
    original.write_runtime(state.folder, 5)
    alter(
        state,
        "INSERT INTO evidence_events VALUES (1, 'c', 'tool', '{', '', 5), (2, 'c', 'tool', x'ff', '', 5)",
        "INSERT INTO evidence_events VALUES (3, 'c', 'other', '{}', '', 5), (4, 'c', 'tool', '{}', '', 9e99)",
        f'CREATE TABLE "{SECRET}" AS SELECT 1',
        "CREATE TABLE objective_samples AS SELECT 1",
    )
    with closing(sqlite3.connect(state.folder / RUNTIME)) as db:
        repeated = db.execute("SELECT event_json FROM evidence_events LIMIT 1").fetchone()[0]
    (state.folder / "traces.jsonl").write_text(f'\ufeff{repeated}\r\n\r\n{{"cut": ')
    (state.folder / "runtime_state.json").write_text("[" * 100_000)
    (state.folder / "traces.jsonl.bak").write_text(SECRET)
    sources = cli("migration-start")["sources"]
    events = {"projected": 4, "quarantined": 1, "unsupported": 1, "invalid": 3}
    assert sources[f"{RUNTIME}: evidence_events"] == events
    assert sources[f"{RUNTIME}: objective_samples"] == {"quarantined": 1}
    assert sources[f"{RUNTIME}: other"] == sources["other"] == {"unsupported": 1}
    assert sources["traces.jsonl"] == {"quarantined": 1, "invalid": 1}
    assert sources["runtime_state.json"] == {"invalid": 1}
    cli(*CUTOVER)
    assert not any(SECRET.encode() in data for data in contents(state.folder).values())


def test_the_oldest_layout_has_no_version_and_no_rules(state, cli):
    alter(
        state,
        "CREATE TABLE objective_samples AS SELECT 1 AS sample_id",
        "CREATE TABLE optimization_jobs AS SELECT 1 AS job_key",
        "CREATE TABLE guidance_versions AS SELECT 'g' AS guidance_version, 'Be careful.' AS guidance_text",
        "CREATE TABLE active_guidance AS SELECT 'chat0' AS context_id, 'g' AS guidance_version",
    )
    counts = cli("migration-start")["disposition_counts"]
    assert counts == {"projected": 0, "quarantined": 3, "unsupported": 1, "invalid": 0}


def test_a_version_that_is_not_known_projects_nothing(state, cli):
    rows = original.write_runtime(state.folder, 5, version=13)
    assert cli("migration-start")["disposition_counts"]["unsupported"] == rows


@pytest.mark.parametrize("kept", [50, 100_000])
def test_a_truncated_database_is_quarantined_whole(state, cli, tmp_path, kept):
    original.write_runtime(state.folder, 1000)
    (state.folder / RUNTIME).write_bytes(left := (state.folder / RUNTIME).read_bytes()[:kept])
    assert cli("migration-start")["disposition_counts"]["invalid"]
    cli(*CUTOVER)
    cli("quarantine-export", "--output", tmp_path / "out")
    assert contents(tmp_path / "out") == {RUNTIME: left}


def test_only_the_confirmation_cuts_over_and_only_what_was_prepared(state, cli):
    cli("migration-start", fails="nothing_to_migrate")
    assert contents(state.folder) == {}
    original.write_runtime(state.folder, 5)
    cli(*CUTOVER, fails="migration_phase_conflict")
    cli("migration-start")
    cli("migration-confirm-cutover", "--confirm", "yes", fails="schema_invalid")
    with runs.exclusive(state):
        cli(*CUTOVER, fails="migration_busy")

    original.write_json_files(state.folder, 5)
    cli(*CUTOVER, fails="legacy_files_changed")
    cli("migration-resume")
    state.manifest.write_text(json.dumps({"schema": "a0.store-authority-manifest.v1"}))
    cli(*CUTOVER, fails="manifest_conflict")
    cli("migration-resume")
    assert cli(*CUTOVER) == cli(*CUTOVER) == cli("migration-resume")
    assert counted(state) == 8


def test_no_plain_file_goes_while_the_quarantine_is_damaged(state, cli, monkeypatch):
    monkeypatch.setattr(quarantine, "CHUNK_BYTES", 4096)
    original.write_runtime(state.folder, 5)
    cli("migration-start")
    (sealed,) = state.folder.rglob("quarantine.bin")
    data, chunk = sealed.read_bytes(), 4096 + 28
    for damaged in (data[:-1], data[chunk : 2 * chunk] + data[:chunk] + data[2 * chunk :]):
        sealed.write_bytes(damaged)
        cli(*CUTOVER, fails="quarantine_damaged")
        assert (state.folder / RUNTIME).exists()
    cli("migration-resume")
    assert cli(*CUTOVER)["state"] == "completed"


def test_a_quarantine_that_holds_the_only_copy_is_not_sealed_again(state, cli, tmp_path):
    original.write_runtime(state.folder, 5)
    cli("migration-start")
    (state.folder / RUNTIME).unlink()
    original.write_json_files(state.folder, 5)
    cli("migration-resume", fails="legacy_files_changed")
    cli("quarantine-export", "--output", tmp_path / "out")
    assert list(contents(tmp_path / "out")) == [RUNTIME]


def test_files_that_come_back_are_not_counted_twice(state, cli, migrated, tmp_path):
    cli("quarantine-export", "--output", tmp_path / "out")
    (tmp_path / "out" / RUNTIME).rename(state.folder / RUNTIME)
    assert runs.summary(state)["state"] == "not_started"
    cli("migration-start")
    assert len(cli(*CUTOVER)["quarantines"]) == 2
    assert counted(state) == 16


def test_the_manifest_flag_is_followed_and_a_damaged_manifest_can_be_written_again(state, cli, migrated):
    asked = "readiness-inspect", "--context", "x", "--manifest"
    assert cli(*asked, state.manifest)["store_authority"] == "manifest"
    cli(*asked, state.folder / "other.json", fails="store_manifest_invalid")
    good = state.manifest.read_text()
    state.manifest.write_text(good.replace('"invalid":0', '"invalid":1'))
    cli(*asked, state.manifest, fails="store_manifest_invalid")
    assert runs.summary(state)["state"] == "blocked"
    cli(*CUTOVER)
    assert state.manifest.read_text() == good


@pytest.mark.parametrize("originals_is_back", [False, True])
def test_a_lost_manifest_starts_no_empty_store(state, cli, migrated, originals_is_back):
    state.manifest.unlink()
    if originals_is_back:
        original.write_v3_store(state.folder, cut_over=True)
    with pytest.raises(Refusal, match="lost"):
        open_writer(state)
    assert cli("migration-inspect")["next_command"].split()[2:] == [*CUTOVER, "--state", str(state.folder)]
    cli(*CUTOVER)
    assert counted(state) == 16


def test_deletion_needs_an_export_or_waiver_and_the_latest_phrase(state, cli, migrated, tmp_path):
    cli("quarantine-delete-challenge", fails="export_or_waiver_required")
    cli("quarantine-export", "--output", state.folder / "out", fails="file_unusable")
    cli("quarantine-export", "--output", tmp_path, fails="file_unusable")
    cli("quarantine-export-waive", fails="schema_invalid")
    cli("quarantine-export-waive", "--confirm", WAIVER_WORD)
    stale, phrase = (cli("quarantine-delete-challenge")["phrase"] for _ in range(2))
    for flags in (["resume"], ["begin"], ["begin", "--confirm", stale]):
        cli("quarantine-delete", *flags, fails="deletion_challenge_required")
    with pytest.raises(Refusal, match="expires"):
        quarantine.begin_deletion(state, quarantine.find(state, None), phrase, time.time() + 901)

    deleted = cli("quarantine-delete", "begin", "--confirm", phrase)
    assert deleted == cli("quarantine-delete", "resume") == cli("quarantine-delete-inspect")
    assert (deleted["state"], deleted["key_present"], deleted["ciphertext_present"]) == (
        "deleted",
        False,
        False,
    )
    cli("quarantine-export", "--output", tmp_path / "out", fails="quarantine_missing")
    assert counted(state) == 16


@pytest.mark.parametrize("another_install", [False, True])
def test_a_restore_before_cutover_keeps_both_its_data_and_the_originals(
    state, cli, tmp_path, another_install
):
    source = State(tmp_path / "other") if another_install else state
    ensure_keys(source)
    with closing(open_writer(source)) as db:
        facts.add_faults(db, {"restored": 1}, 0)
    backup.back_up(source, saved := tmp_path / "backup.zip")
    original.write_runtime(state.folder, 20)
    cli("migration-start")
    cli("restore", "--input", saved)
    if another_install:  # the staged facts would match no project under its key
        assert "keys have changed" in cli(*CUTOVER, fails="migration_phase_conflict")["message"]
        assert "migration-resume" in cli("migration-inspect")["next_command"]
        assert "confirm-cutover" in cli("migration-resume")["next_command"]
    cli(*CUTOVER)
    found = cli("evidence-inspect", "--project", "alpha")
    assert (counted(state), sum(found["outcomes"].values()), found["faults"]) == (16, 8, {"restored": 1})
    cli("verify")


def test_a_restored_store_that_took_in_the_same_files_counts_them_once(state, cli, tmp_path):
    original.write_runtime(state.folder, 20)
    shutil.copytree(state.folder, twin := tmp_path / "twin")
    for command in (["migration-start"], CUTOVER, ["backup", "--output", tmp_path / "backup.zip"]):
        cli(*command, "--state", twin)
    cli("migration-start")
    cli("restore", "--input", tmp_path / "backup.zip")
    cli("migration-resume")
    assert (cli(*CUTOVER)["state"], counted(state)) == ("completed", 16)


def test_a_restore_is_refused_while_a_migration_command_runs(state, cli, migrated):
    saved = cli("backup")["file"]
    with runs.exclusive(state):
        cli("restore", "--input", saved, fails="migration_busy")
