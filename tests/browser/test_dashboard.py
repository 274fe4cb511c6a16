"""The dashboard in Chromium, on each kind of host."""

import json

import pytest
from playwright.sync_api import expect

from rig.host import Host, wait_for
from rig.model.prompt import answer
from rig.model.scripts import RULE, play
from rig.recorded import rows
from rig.traffic import Traffic, settings
from usr.plugins.dspy_rlm.helpers.store.ledger import Receipt, ref_of

TABS = ("Overview", "Improvement", "Evidence", "Policy", "Receipts", "Privacy")
MARKUP = "<img src=x onerror=alert(1)>"
# The tests that share a host replay more in a day than the default allows, at the real prompt's size.
REVIEWING = settings("review", live_refresh_seconds=1) | {"optimization": {"max_daily_tokens": 5_000_000}}


def audit(person, *, dark, width):
    person.theme(dark)
    person.page.set_viewport_size({"width": width, "height": 800})
    for tab in TABS:
        person.show(tab)
        expect(person.button("Safety Bypass")).to_be_in_viewport()
        assert (tab, person.findings(), person.overflows()) == (tab, [], False)
    person.page.set_viewport_size({"width": 1280, "height": 800})


def test_from_a_fresh_install_to_activation_and_rollback(start_host, visit):
    host = start_host()
    traffic = Traffic(host)
    with visit(host) as person:
        page = person.page
        person.open()
        person.sees("There are no chats yet")
        traffic.new_chat()
        person.sees("Observe mode only records")
        audit(person, dark=False, width=1280)

        person.show("Overview")
        person.button("Choose a mode").click()
        page.get_by_role("radio", name="Review").check()
        person.save()
        person.sees("12 more messages until the next search")

        traffic.until_event("candidate_staged")
        person.button("Review the proposal").click()
        expect(person.dashboard.locator("ins", has_text=RULE)).to_be_visible()
        assert not any(sent.ruled for sent in traffic.sent)
        person.press("Try it", "A trial began")

        traffic.until(lambda: traffic.status()["cycle_state"] == "awaiting_activation")
        person.sees("The trial showed fewer mistakes.")
        expect(person.dashboard.locator("canvas")).to_be_visible()
        audit(person, dark=True, width=375)

        person.show("Improvement")
        person.press("Activate", "was activated")
        person.sees("Guidance in force")
        traffic.new_chat()
        assert traffic.send().ruled
        assert person.findings() == []

        person.press("Roll back", "was rolled back")
        person.sees("Passed, not in force")
        assert not traffic.send().ruled
        announced = [each["message"] for each in host.notifications()]
        assert any("was activated" in each for each in announced)
        assert any("was rolled back" in each for each in announced)

        person.show("Receipts")
        page.get_by_role("button", name="The guidance was rolled back").click()
        person.sees("Which rests on this proposal")
        assert person.findings() == []
        with page.expect_download() as download:
            person.button("Export all").click()
        exported = [json.loads(line) for line in download.value.path().read_text().splitlines()]
        assert [(ref_of(Receipt(**row["receipt"])),) for row in exported] == rows(
            host, "SELECT ref FROM receipts ORDER BY seq DESC"
        )


@pytest.fixture(scope="module")
def reviewing(install):
    with Host(install, settings=REVIEWING) as host:
        yield host


def used_chat(host, project):
    chat = host.new_chat(project)
    host.say(chat, play(answer("Done.")))
    wait_for(lambda: host.api("status", {"context_id": chat})["activation_scope"])
    return chat


def test_a_stale_confirmation_survives_polls_and_gets_a_conflict(reviewing, visit):
    chat = used_chat(reviewing, "stale")
    reviewing.command(chat, "propose", rules=[{"rule": "use_listed_tools"}])
    with visit(reviewing) as person:
        person.open()
        person.inspect(chat)
        person.show("Improvement")
        person.button("Try it").click()
        reviewing.command(chat, "propose", rules=[{"rule": "recover_from_unknown_tool"}])
        person.sees("Recover from unknown tool")
        expect(person.page.locator("dialog")).to_contain_text(RULE)
        assert person.findings() == []
        person.page.locator("dialog button[value=yes]").click()
        person.toast("no longer the current one")
        assert reviewing.api("autopilot_status", {"context_id": chat})["trial"] is None
        assert "409" in person.problems.pop()


def test_safety_bypass_by_keyboard_and_the_buttons_that_it_disables(reviewing, visit):
    chat = used_chat(reviewing, "keys")
    with visit(reviewing) as person:
        keys = person.page.keyboard
        person.open()
        person.inspect(chat)
        person.page.get_by_role("tab", name="Overview").focus()
        keys.press("ArrowRight")
        person.sees("No proposals yet")
        for key in ("Shift+Tab", "Enter", "Escape"):
            keys.press(key)
        expect(person.button("Safety Bypass")).to_be_focused()
        for key in ("Enter", "Tab", "Enter"):
            keys.press(key)
        expect(person.button("Search now")).to_be_disabled()
        expect(person.button("Search now")).to_have_accessible_description(
            "Safety Bypass is on: no guidance is sent."
        )
        person.press("Lift Safety Bypass", "was lifted")
        expect(person.button("Search now")).to_be_enabled()


def test_polling_keeps_focus_and_scroll_and_pauses_when_unseen(reviewing, visit):
    chat = used_chat(reviewing, "polls")
    with visit(reviewing) as person:
        page, polls = person.page, []
        page.on("request", lambda request: "operator_projection" in request.url and polls.append(request))

        def is_polling():
            page.wait_for_timeout(200)
            polls.clear()
            page.wait_for_timeout(1500)
            return bool(polls)

        def hide(hidden):
            page.evaluate(
                f"Object.defineProperty(document, 'hidden', {{ value: {hidden}, configurable: true }})"
            )
            page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

        page.set_viewport_size({"width": 1280, "height": 500})
        person.open()
        person.inspect(chat)
        person.show("Overview")
        row, window = page.locator("tr:has(th:text-is('Messages'))"), page.locator(".modal-scroll")
        person.button("Safety Bypass").focus()
        window.evaluate("e => { e.scrollTop = 200 }")
        reviewing.say(chat, play(answer("Again.")))
        expect(row.get_by_role("cell")).to_have_text(["2", "2"])
        expect(person.button("Safety Bypass")).to_be_focused()
        assert window.evaluate("e => e.scrollTop") == 200

        hide("true")
        assert not is_polling()
        with page.expect_request("**/operator_projection"):
            hide("false")
        page.keyboard.press("Escape")
        assert not is_polling()


def test_a_chat_with_no_project_and_markup_in_its_name(reviewing, visit):
    chat = reviewing.new_chat()
    reviewing.run(f"__import__('agent').AgentContext.get({chat!r}).name = {MARKUP!r}")
    with visit(reviewing) as person:
        person.open()
        person.inspect(chat)
        person.sees("choose a project")
        expect(person.dashboard.locator("option:checked")).to_have_text(MARKUP)


def test_safety_bypass_is_in_reach_when_no_view_can_be_read(reviewing, visit):
    chat = used_chat(reviewing, "unreadable")
    with visit(reviewing) as person:
        person.page.route("**/operator_projection", lambda route: route.abort())
        person.open()
        person.inspect(chat)
        person.sees("Agent Zero did not answer")
        person.press("Safety Bypass", "removed all guidance")
        person.page.unroute("**/operator_projection")
        expect(person.button("Lift Safety Bypass")).to_be_visible()


def test_own_rules_can_be_proposed_and_banned_and_the_evidence_erased(reviewing, visit):
    chat = used_chat(reviewing, "own")
    with visit(reviewing) as person:
        person.open()
        person.inspect(chat)
        person.show("Improvement")
        person.button("Choose rules yourself").click()
        expect(person.button("Propose")).to_have_accessible_description("Pick 1 to 4 rules.")
        person.page.get_by_label("Use listed tools").check()
        person.press("Propose", "replay")
        person.sees("Chosen by you")
        person.press("Ban this rule", "was banned")
        person.press("Allow “Use listed tools”", "may be proposed again")
        person.show("Privacy")
        person.press("Erase this project's evidence", "was erased")
        assert rows(reviewing, "SELECT count(*) FROM messages WHERE chat = ?", chat) == [(0,)]


def test_a_diagnostic_trial_and_a_search_can_be_started_and_stopped(reviewing, visit, request):
    chat = used_chat(reviewing, "stops")
    reviewing.command(chat, "propose", rules=[{"rule": "use_listed_tools"}])
    request.addfinalizer(lambda: reviewing.save_settings(REVIEWING))
    with visit(reviewing) as person:
        person.open()
        person.inspect(chat)
        person.show("Improvement")
        person.press("Measure only", "A trial began")
        person.sees("This trial is diagnostic")
        person.press("Stop the trial", "stopped before its verdict")
        # The replay has spent this, so the search stays queued.
        reviewing.save_settings(REVIEWING | {"optimization": {"max_daily_calls": 1}})
        person.press("Search now", "is queued")
        person.press("Cancel the search", "was cancelled")
        person.show("Policy")
        person.sees("It failed while creating its folder")
        person.button("Retry").click()
        person.toast("set-up was started again")


def test_thumbs_send_the_reply_s_id_and_nothing_of_its_text(real_host, visit):
    chat = used_chat(real_host, "thumbs")
    with visit(real_host) as person:
        person.page.locator(".chat-container").first.click()
        thumb = person.button("Bad reply")
        expect(person.page.get_by_text("Done.", exact=True).last).to_be_visible()
        expect(thumb).to_have_count(1)
        with person.page.expect_response("**/operator_command") as sent:
            thumb.click(force=True)
        assert sent.value.ok
        assert "Done." not in sent.value.request.post_data
        expect(thumb).to_have_attribute("aria-pressed", "true")
        assert rows(
            real_host, "SELECT up FROM votes JOIN messages ON ref = message WHERE chat = ?", chat
        ) == [(0,)]


def test_a_replay_that_was_cut_short_says_so(start_host, visit):
    host = start_host(settings=settings("review") | {"optimization": {"max_job_calls": 15}})
    chat = used_chat(host, "short")
    host.command(chat, "propose", rules=[{"rule": "use_listed_tools"}])
    with visit(host) as person:
        person.open()
        person.inspect(chat)
        person.show("Improvement")
        person.sees("the two columns do not compare")
