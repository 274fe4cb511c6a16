"""The views of a store that was filled through the plugin's own intake and commands."""

import json
import threading
from contextlib import closing
from typing import get_args

import pytest

from benchmarks.views import PROJECT, SETTINGS, History
from checkout import ROOT
from usr.plugins.dspy_rlm.helpers.authority.keys import ensure_keys
from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.lifecycle.change import Install
from usr.plugins.dspy_rlm.helpers.reasons import Reason, Refusal
from usr.plugins.dspy_rlm.helpers.search.environment import Status, Step
from usr.plugins.dspy_rlm.helpers.settings import parse
from usr.plugins.dspy_rlm.helpers.store.database import open_writer, reading, writing
from usr.plugins.dspy_rlm.helpers.store.facts import add_faults
from usr.plugins.dspy_rlm.helpers.store.state import State
from usr.plugins.dspy_rlm.helpers.views.projection import projection
from usr.plugins.dspy_rlm.helpers.views.question import Query, Question
from usr.plugins.dspy_rlm.helpers.views.status import autopilot_status, public_status

VIEWS = get_args(Query.model_fields["view"].annotation)
START, DAY = 1_800_000_000, 86_400
CHATS = ["chat0", "chat1", "chat2"]
STATUS_KEYS = {"mode", "scope", "cycle_state", "generation_gates", "promotion_gates", "counts", "workers"}
STATUS_KEYS |= {"selected_counts", "project_counts", "next_optimization", "recent_activity"}


def question(state, now=START + 2 * DAY, project=PROJECT):
    return Question(state, parse(SETTINGS), None, now, project, "chat0", [*CHATS, "unseen"], None, {}, {})


def data(state, view, **query):
    return projection(question(state), Query(view=view, **query))["data"]


def filled(folder, fill):
    state = State(folder)
    with closing(open_writer(state)) as db, writing(db):
        fill(History(Install(db, state, parse(SETTINGS), START, ensure_keys(state)), len(CHATS)))
    return state


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """One rule was activated and rolled back, and is on trial again."""

    def fill(history):
        history.day(30)
        history.trial(1000)
        history.undo()
        history.day(30)
        history.trial(12)

    return filled(tmp_path_factory.mktemp("state"), fill)


def test_the_overview_warns_only_of_faults_that_are_recent_or_unsaved(tmp_path):
    state, now = filled(tmp_path, lambda history: history.day(1)), START + 9 * DAY
    with closing(open_writer(state)) as db, writing(db):
        add_faults(db, {"old": 3, "back": 1}, now - 8 * DAY)
        add_faults(db, {"recent": 2}, now - 6 * DAY)
    asked = question(state, now)._replace(known_faults={"old": 3, "back": 2, "new": 1})
    shown = projection(asked, Query())["data"]
    assert shown["recent_faults"] == {"recent": 2, "back": 2, "new": 1}
    assert shown["faults"] == shown["recent_faults"] | {"old": 3}


def read_all(state):
    asked = question(state)
    return [public_status(asked), autopilot_status(asked), *(projection(asked, Query(view=v)) for v in VIEWS)]


def test_reads_write_nothing_start_nothing_and_name_nothing(busy):
    def files():
        return {
            path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns)
            for path in busy.folder.rglob("*")
        }

    before = files(), threading.active_count()
    text = json.dumps(read_all(busy))
    assert (files(), threading.active_count()) == before
    assert not [name for name in (PROJECT, *CHATS, str(busy.folder)) if name in text]
    assert autopilot_status(question(busy)).keys() >= STATUS_KEYS


def test_with_no_store_none_is_made(tmp_path):
    _, status, *views = read_all(State(tmp_path / "state"))
    assert status.keys() >= STATUS_KEYS
    assert {(view["cycle_state"], view["data"]) for view in views} == {("safe_store_missing", None)}
    assert not list(tmp_path.iterdir())


def test_a_damaged_store_is_reported_and_left_alone(tmp_path):
    state = State(tmp_path)
    state.store.write_bytes(b"not a database" * 100)
    with pytest.raises(Refusal) as refused:
        data(state, "overview")
    assert refused.value.reason is Reason.PROJECTION_UNAVAILABLE
    assert state.store.read_bytes() == b"not a database" * 100


def test_counts_keep_outcomes_and_the_chat_apart_and_forecast_the_search(tmp_path):
    def fill(history):
        for kinds in ([Kind.UNKNOWN_TOOL, Kind.COMMAND_FAILED], [Kind.COMMAND_FAILED], []):
            history.take(list(history.message(kinds)))

    reply = projection(question(filled(tmp_path, fill), now=START + DAY), Query())
    view = reply["data"]
    assert view["counts"] == {"chats": 4, "enrolled_chats": 3}
    assert view["selected_counts"]["outcomes"] == {"failure": 2, "success": 6, "unknown": 1}
    assert view["project_counts"]["outcomes"] == {"failure": 3, "success": 21, "unknown": 3}
    assert [(day["messages"], day["with_mistakes"]) for day in view["days"]] == [(3, 1)]
    ranked = [(each["name"], each["failure"], each["mistakes"]) for each in view["buckets"]]
    assert ranked == [("shell", 2, 0), ("tool_retrieval", 1, 1), ("reasoning", 0, 0)]
    # Three messages in two days, and nine to go.
    assert reply["forecast"] == {"until": "search", "messages": 9, "days": 6, "share": 0.25}
    assert [gate["gate"] for gate in view["generation_gates"] if not gate["open"]] == ["messages"]


def test_each_trial_has_its_stage_wording_and_chart(busy):
    view = data(busy, "candidates")
    running, monitor, undone = view["candidates"]
    assert [card["stage"] for card in view["candidates"]] == ["running", "ended", "undone"]
    assert (view["active"], monitor["purpose"], running["before"]) == (None, "monitor", "")
    assert "exact name from the tool list" in undone["after"]
    trial = undone["trial"]
    *earlier, (messages, estimate, low, high) = trial["points"]
    assert messages == trial["treated"]["messages"] + trial["control"]["messages"] > len(earlier) > 5
    assert low <= estimate <= high < 0 <= earlier[0][3]
    assert [mark["action"] for mark in data(busy, "overview")["marks"]] == ["activate", "rollback"]
    assert data(busy, "candidates", limit=2)["more"]


@pytest.mark.parametrize("limit", [1, 4, 1000])
@pytest.mark.parametrize(
    ("query", "where"),
    [
        ({"receipts_of": "everything"}, "true"),
        ({"action": "all"}, "parent IS NULL"),
        ({}, "parent IS NULL AND action != 'genesis'"),
        ({"action": "propose"}, "action = 'propose'"),
        ({"action": "all", "receipts_of": "chat"}, "subject = :chat"),
    ],
)
def test_pages_hold_each_receipt_once(busy, query, where, limit):
    pages = [data(busy, "receipts_audit", limit=limit, **query)]
    while pages[-1]["older"]:
        pages.append(data(busy, "receipts_audit", limit=limit, before=pages[-1]["older"], **query))
    with reading(busy) as db:
        chat = {"chat": ensure_keys(busy).names.chat("chat0")}
        wanted = db.execute(f"SELECT ref FROM receipts WHERE {where} ORDER BY seq DESC", chat).fetchall()
    assert [(row["ref"],) for page in pages for row in page["receipts"]] == wanted
    assert all(page["receipts"] for page in pages)


def test_ancestry_leads_back_to_the_proposal_within_the_project(busy):
    (rollback,) = data(busy, "receipts_audit", action="rollback")["receipts"]
    query = Query(view="receipts_audit", receipt=rollback["ref"])
    ancestry = projection(question(busy), query)["data"]["ancestry"]
    kinds = [link["kind"] for link in ancestry["chain"]]
    assert kinds == ["Activation", "Conclusion", "Trial", "Proposal", "Report"]
    assert ancestry["children"] == len(CHATS)
    with pytest.raises(Refusal, match="no such receipt"):
        projection(question(busy, project="another"), query)


def test_an_unknown_receipt_is_a_bad_request_and_no_outage(busy):
    with pytest.raises(Refusal) as refused:
        data(busy, "receipts_audit", receipt="0" * 32)
    assert refused.value.reason is Reason.SCHEMA_INVALID


@pytest.mark.parametrize("code", [*get_args(Status.model_fields["state"].annotation), *Step])
def test_the_page_has_words_for_each_state_and_step_of_the_worker(code):
    assert f"  {code}: " in (ROOT / "webui/labels.js").read_text("utf-8")
