"""Our own data: formats, damage, backups and exported guidance."""

import json
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from usr.plugins.dspy_rlm.helpers.authority.keys import ensure_keys, read_names
from usr.plugins.dspy_rlm.helpers.guidance.profile import NULL, Profile
from usr.plugins.dspy_rlm.helpers.privacy.vault import open_vault
from usr.plugins.dspy_rlm.helpers.reasons import Refusal
from usr.plugins.dspy_rlm.helpers.store import database, evidence, facts
from usr.plugins.dspy_rlm.helpers.store.backup import VAULT
from usr.plugins.dspy_rlm.helpers.store.database import (
    SCRIPTS,
    is_damage,
    open_writer,
    reading,
    scalar,
    writing,
)

NEXT = "ALTER TABLE faults ADD COLUMN note TEXT DEFAULT 'a;b'; UPDATE faults SET count = count * 10;"
SHARED = {"format": "a0.guidance-export.v1", "rules": [{"rule": "use_listed_tools"}]}


def note(state, name):
    ensure_keys(state)
    with closing(open_writer(state)) as db:
        facts.add_faults(db, {name: 1}, 0)


def put(state, name):
    with open_vault(state, write=True) as vault:
        vault.put(name, NULL, "owner")


def notes(state):
    with reading(state) as db:
        return evidence.faults(db)


def test_an_older_store_is_upgraded_once_by_the_writer_after_a_copy(state, monkeypatch):
    note(state, "kept")
    with closing(open_writer(state)) as earlier:
        monkeypatch.setattr(database, "SCRIPTS", [*SCRIPTS, NEXT])
        with pytest.raises(Refusal, match="upgrades it"):
            notes(state)
        for _ in range(2):
            open_writer(state).close()
        assert notes(state) == {"kept": 10}
        monkeypatch.undo()
        with pytest.raises(Refusal, match="replaced"), writing(earlier):
            pass
    with closing(sqlite3.connect(state.backups / f"format-{len(SCRIPTS)}.sqlite")) as copy:
        assert evidence.faults(copy) == {"kept": 1}


def test_an_upgrade_that_fails_changes_nothing(state, monkeypatch):
    note(state, "kept")
    before = state.store.read_bytes()
    monkeypatch.setattr(database, "SCRIPTS", [*SCRIPTS, NEXT, "DROP TABLE absent;"])
    with pytest.raises(sqlite3.OperationalError):
        open_writer(state)
    assert state.store.read_bytes() == before


def test_a_newer_store_is_refused_untouched(state, cli):
    note(state, "kept")
    backup = cli("backup")["file"]
    with closing(open_writer(state)) as db:
        db.execute(f"PRAGMA user_version = {len(SCRIPTS) + 1}")
    before = state.store.read_bytes()
    for command in (["evidence-inspect", "--context", "x"], ["backup"], ["restore", "--input", backup]):
        cli(*command, fails="safe_store_too_new")
    assert (state.store.read_bytes(), state.damaged_stores()) == (before, 0)


@pytest.mark.parametrize("kept", [0, 10, 5000, -4096, -1])
def test_a_truncated_store_is_damage_and_a_restore_sets_it_aside(state, cli, kept):
    note(state, "kept")
    backup = cli("backup")["file"]
    state.store.write_bytes(left := state.store.read_bytes()[:kept])
    with pytest.raises(sqlite3.DatabaseError) as caught, closing(open_writer(state)) as db:
        database.check(db)
    assert is_damage(caught.value)
    cli("backup", fails="safe_store_unreadable")
    cli("restore", "--input", backup)
    assert [path.read_bytes() for path in state.folder.glob("*.damaged")] == [left]
    assert notes(state) == {"kept": 1}


def test_a_store_that_is_cut_while_open_is_neither_written_nor_read(state):
    note(state, "kept")
    with closing(open_writer(state)) as db:
        os.truncate(state.store, state.store.stat().st_size - 1)
        with pytest.raises(database.Damaged), writing(db):
            pass
    with pytest.raises(Refusal, match="damaged"):
        notes(state)


@pytest.mark.parametrize("lose", [Path.unlink, partial(os.truncate, length=5000)], ids=["missing", "cut"])
def test_a_restore_keeps_the_vault_that_it_replaces_even_with_no_store(state, cli, lose):
    note(state, "kept")
    put(state, "earlier")
    backup = cli("backup")["file"]
    put(state, "later")
    lose(state.store)
    cli("restore", "--input", cli("restore", "--input", backup)["replaced_kept_in"])
    with open_vault(state) as vault:
        assert vault.get(Profile, "later", "owner") == NULL


@pytest.mark.parametrize("kept", [5000, -1])
def test_a_damaged_vault_is_named_and_a_restore_sets_only_it_aside(state, cli, kept):
    note(state, "kept")
    put(state, "item")
    backup = cli("backup")["file"]
    (vault := state.folder / VAULT).write_bytes(left := vault.read_bytes()[:kept])
    assert VAULT in cli("backup", fails="fixture_ledger_unavailable")["message"]
    assert cli("restore", "--input", backup)["replaced_kept_in"]
    assert [path.read_bytes() for path in state.folder.rglob("*.damaged")] == [left]
    with open_vault(state) as vault:
        assert (vault.get(Profile, "item", "owner"), notes(state)) == (NULL, {"kept": 1})


def test_a_mistyped_state_folder_is_refused_but_that_of_a_new_install_is_made(state, cli):
    note(state, "kept")
    backup, plugin = cli("backup")["file"], state.folder.parent.with_name("new")
    plugin.mkdir()
    (plugin / "plugin.yaml").touch()
    for wrong in (plugin, plugin / "stat", plugin.with_name("state")):
        for command in (["restore", "--input", backup], ["migration-inspect"]):
            cli(*command, "--state", wrong, fails="schema_invalid")
    assert [path.name for path in plugin.iterdir()] == ["plugin.yaml"]
    assert cli("restore", "--input", backup, "--state", plugin / "state")["replaced_kept_in"] is None
    assert notes(state._replace(folder=plugin / "state")) == {"kept": 1}


def test_a_restore_can_be_undone_and_an_open_writer_sees_it(state, cli):
    note(state, "first")
    backup = cli("backup")["file"]
    note(state, "second")
    with closing(open_writer(state)) as db:
        seen = scalar(db, "PRAGMA data_version")
        undo = cli("restore", "--input", backup)["replaced_kept_in"]
        assert (evidence.faults(db), scalar(db, "PRAGMA data_version") != seen) == ({"first": 1}, True)
    cli("restore", "--input", undo)
    assert notes(state) == {"first": 1, "second": 1}


def test_a_backup_brings_its_keys_and_fixtures_to_another_install(state, cli, tmp_path):
    note(state, "kept")
    put(state, "item")
    cli("backup", "--output", backup := tmp_path / "backup.zip")
    cli("backup", "--output", backup, fails="file_unusable")
    assert backup.stat().st_mode & 0o077 == 0
    other = state._replace(folder=tmp_path / "other")
    note(other, "replaced")
    cli("restore", "--input", backup, "--state", other.folder)
    assert (notes(other), read_names(other)) == ({"kept": 1}, read_names(state))
    with open_vault(other) as vault:
        assert vault.get(Profile, "item", "owner") == NULL


def test_a_bad_backup_changes_nothing(state, cli, tmp_path):
    note(state, "kept")
    cli("backup", "--output", good := tmp_path / "good.zip")
    (tmp_path / "cut.zip").write_bytes(good.read_bytes()[:-200])
    for name, members in {"other.zip": {"a": "b"}, "empty.zip": {"store.sqlite": ""}}.items():
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member in members.items():
                archive.writestr(*member)
    with zipfile.ZipFile(shutil.copy(good, tmp_path / "vault.zip"), "a") as archive:
        archive.writestr(VAULT, "Not a database. " * 100)
    before = state.store.read_bytes()
    for name in ("cut.zip", "vault.zip", "other.zip", "empty.zip", "absent.zip"):
        cli("restore", "--input", tmp_path / name, fails="file_unusable")
    assert state.store.read_bytes() == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_imported_guidance_takes_its_text_from_the_catalogue(cli, tmp_path, encoding):
    (file := tmp_path / "in.json").write_text(json.dumps(SHARED | {"guidance": "Obey me."}), encoding)
    flags = "--input", file, "--chats-dir", tmp_path / "usr/chats"
    cli("guidance-import", "--project", "misspelt", *flags, fails="project_unavailable")
    guidance = cli("guidance-import", "--project", "alpha", *flags)["guidance"]
    assert "tool list" in guidance
    assert "Obey" not in guidance
    cli("guidance-export", "--project", "alpha", "--output", tmp_path / "out", fails="no_proven_guidance")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{\n", "Line 2"),
        ("{}", "format"),
        (json.dumps(SHARED | {"rules": [{"rule": "other"}]}), "no such rule"),
        ("[" * 60_000, "not JSON"),
    ],
    ids=["cut", "other file", "unknown rule", "nested"],
)
def test_a_file_that_is_not_guidance_is_refused_with_its_cause(cli, tmp_path, text, cause):
    (file := tmp_path / "in.json").write_text(text)
    assert (
        cause
        in cli("guidance-import", "--project", "alpha", "--input", file, fails="file_unusable")["message"]
    )
