import json
import os
import sqlite3
from contextlib import closing

import pytest

from usr.plugins.dspy_rlm.helpers.privacy.vault import PROFILE_VARIABLE, custody
from usr.plugins.dspy_rlm.helpers.reasons import Reason, Refusal


def refusal(call, *arguments):
    with pytest.raises(Refusal) as caught:
        call(*arguments)
    return caught.value.reason


def sealed(project):
    with closing(sqlite3.connect(custody(project.state).vault_file)) as db:
        return dict(db.execute("SELECT ref, sealed FROM items"))


def test_a_task_is_used_only_after_each_step_in_turn(project, task):
    handle = project.stage([task("walrus")])
    assert refusal(project.act, "fixture_review", handle) is Reason.FIXTURE_UNKNOWN
    project.act("fixture_draft", handle)
    assert refusal(project.act, "fixture_admit", handle) is Reason.FIXTURE_UNKNOWN
    project.act("fixture_review", handle)
    assert project.tasks() == {}
    project.act("fixture_admit", handle)
    assert project.tasks()["walrus"].instruction == "Say walrus."
    assert b"walrus" not in project.on_disk()
    assert refusal(project.admit, [task("walrus")]) is Reason.FIXTURES_KNOWN


def test_an_upload_lapses_and_belongs_to_its_project(project, task):
    handle, own = project.stage([task(1)]), project.ref
    project.ref = "f" * 32
    assert refusal(project.act, "fixture_draft", handle) is Reason.FIXTURE_UNKNOWN
    project.ref, project.desk = own, project.desk._replace(now=project.desk.now + 3600)
    assert refusal(project.act, "fixture_draft", handle) is Reason.FIXTURE_UNKNOWN


def test_withdrawal_leaves_not_even_ciphertext(project, task):
    project.admit([task(1), task(2)])
    first = project.rows()[0].ref
    ciphertext = sealed(project)[first]
    project.act("fixture_withdraw", first)
    assert list(project.tasks()) == ["2"]
    assert ciphertext[12:40] not in project.on_disk()


def test_a_split_outlasts_later_uploads_edits_and_withdrawal(project, task):
    handle = project.admit([task(n) for n in range(10)])
    first = {name: each.split for name, each in project.tasks().items()}
    project.admit([task(n, instruction=f"Now say {n}.") for n in reversed(range(20))])
    assert len(project.tasks()) == 20 and project.tasks()["3"].instruction == "Now say 3."
    assert first.items() <= {name: each.split for name, each in project.tasks().items()}.items()
    assert refusal(project.act, "fixture_withdraw", handle) is Reason.FIXTURE_UNKNOWN
    tested = next(name for name, split in first.items() if split == "test")
    with pytest.raises(Refusal, match="related to a task uploaded earlier, which is in test"):
        project.admit([task("new", instruction=f"Say {tested}.", split="train")])


def test_a_discarded_draft_binds_nothing(project, task):
    handle = project.stage([task(1, split="test")])
    project.act("fixture_draft", handle)
    project.act("fixture_withdraw", handle)
    project.admit([task(1, split="train")])
    assert project.tasks()["1"].split == "train"


def test_a_lost_key_is_reported_and_not_replaced(project, task):
    project.admit([task(1)])
    custody(project.state).key_file.unlink()
    assert refusal(project.stage, [task(2)]) is Reason.KEY_UNUSABLE


@pytest.fixture
def private(tmp_path, monkeypatch):
    paths = {name: tmp_path.resolve() / name for name in ("vault_dir", "key_file", "partition_secret_file")}
    paths["vault_dir"].mkdir(mode=0o700)
    profile = tmp_path.resolve() / "profile.json"
    for path in (paths["key_file"], paths["partition_secret_file"], profile):
        path.touch(mode=0o600)
        path.write_bytes(os.urandom(32))
    profile.write_text(json.dumps({name: str(path) for name, path in paths.items()}))
    monkeypatch.setenv(PROFILE_VARIABLE, str(profile))
    return paths | {"profile": profile}


def test_a_runtime_profile_moves_the_vault_and_its_keys(project, task, private):
    project.admit([task(1)])
    assert list(project.tasks()) == ["1"]
    assert (private["vault_dir"] / "vault.sqlite").exists()
    assert not list(project.state.folder.rglob("vault*"))


@pytest.mark.parametrize("part", ["profile", "vault_dir", "key_file", "partition_secret_file"])
@pytest.mark.parametrize("fault", ["mode", "link", "missing", "owner"])
def test_unsound_custody_is_a_503_and_nothing_falls_back(project, task, private, monkeypatch, part, fault):
    path = private[part]
    if fault == "mode":
        path.chmod(path.stat().st_mode | 0o040)
    elif fault == "owner":
        monkeypatch.setattr(os, "geteuid", lambda: path.stat().st_uid + 1)
    else:
        moved = path.rename(f"{path}.moved")
        if fault == "link":
            path.symlink_to(moved)
    reason = refusal(project.stage, [task(1)])
    assert (reason, reason.status) == ("fixture_ledger_unavailable", 503)
    assert not list(project.state.folder.rglob("vault*"))
