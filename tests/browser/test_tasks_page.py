"""Tasks and patches in Chromium, on the real host, with a scripted model."""

import pytest
from playwright.sync_api import expect

from environment import CACHE
from rig.host import Host, wait_for
from rig.model.desk import NOTES, SAMPLE, desk
from rig.model.prompt import answer, call
from rig.model.scripts import play, slow
from rig.traffic import settings

MARKUP = "<img src=x onerror=alert(1)>"
BUDGET = {"optimization": {"max_job_tokens": 10**7, "max_daily_tokens": 10**8, "max_daily_calls": 1000}}


@pytest.fixture(scope="module")
def host(agent_zero):
    chosen = settings("review", live_refresh_seconds=1, risk_profile="aggressive") | BUDGET
    files = {"usr/secrets.env": "SHOP_KEY=swordfish99\n"}
    variables = {"DSPY_RLM_WORKER_VENV": str(CACHE / "real-host")}  # its Python is not the tests' own
    with Host(agent_zero, settings=chosen, files=files, environment=variables) as running:
        yield running


def prompt_of(host, chat):
    host.say(chat, play())
    return host.exchanges()[-1].prompt.system


def test_the_sample_is_uploaded_trained_approved_tried_and_rolled_back(host, visit):
    chat = host.new_chat("desk")
    stock = prompt_of(host, chat)
    host.model.scripts.insert(0, desk)
    with visit(host) as person:
        page = person.page
        person.open()
        person.inspect(chat)
        person.show("Evidence")
        page.get_by_label("Task file").set_input_files(SAMPLE)
        person.sees("I was charged twice this month.")
        person.press("Admit", "Tasks were admitted")

        def played():
            return [each.prompt.turns for each in host.model.log if desk(each.prompt)]

        host.model.scripts.insert(0, lambda prompt: len(played()) >= 5 and slow(desk(prompt), 1))
        person.press("Train a patch", "Training was queued")
        wait_for(lambda: len(played()) >= 6, 120)
        person.press("Stop", "cancelled")
        host.model.scripts.pop(0)
        person.press("Resume", "Training was queued")
        expect(page.locator("ins", has_text=NOTES["Dock"])).to_be_visible(timeout=180_000)
        assert len(played()) == len(set(played()))
        person.sees("0 to 12 of 12")
        person.sees("use 1 of the test split")
        assert person.findings() == []
        assert prompt_of(host, chat) == stock

        person.press("Approve", "A patch was approved")
        person.show("Improvement")
        person.press("Try it", "A trial began")
        seen = set()
        while host.api("autopilot_status", {"context_id": chat})["cycle_state"] == "canary_running":
            other = host.new_chat("desk")
            seen |= {NOTES["Dock"] in prompt_of(host, other) for _ in range(10)}
        assert seen == {True, False}
        person.sees("the patch does no harm")
        person.press("Activate", "was activated")
        patch = host.api("tasks_overview", {"context_id": chat})["active_patch"]["text"]
        assert prompt_of(host, host.new_chat("desk")) == f"{stock}\n\n{patch}"
        person.press("Roll back", "was rolled back")
        assert prompt_of(host, host.new_chat("desk")) == stock
    assert host.api("status", {"context_id": chat})["faults"] == {}


def test_a_reply_is_saved_as_a_test_case_and_text_stays_text(host, visit):
    chat = host.new_chat("saved")
    host.say(chat, play(text="An earlier request."))
    read = call("text_editor:read", path=str(host.root / "notes.txt"))
    host.say(chat, play(read, answer("On Monday."), text=f"{MARKUP} swordfish99 password: hunter2"))
    with visit(host) as person:
        page = person.page
        page.evaluate("chat => globalThis.setContext(chat)", chat)
        expect(page.get_by_label("Save as a test case")).to_have_count(2)
        page.get_by_label("Save as a test case").last.dispatch_event("click")
        request = page.get_by_label("Your request").input_value()
        assert MARKUP in request and not any(text in request for text in ("swordfish", "hunter2", "earlier"))
        assert "Water the plants" in page.get_by_label("What text_editor returned").input_value()
        assert host.api("tasks_overview", {"context_id": chat})["fixtures"]["uploads"] == []
        page.get_by_label("What should have happened?").fill("Friday")
        assert person.findings() == []
        person.button("Save").click()
        person.toast("Saved as a draft")

        person.open()
        person.inspect(chat)
        person.show("Evidence")
        page.get_by_role("button", name="1 task").click()
        person.sees(MARKUP)
        person.press("Admit", "Tasks were admitted")
        bad = {"name": "bad.csv", "mimeType": "text/csv", "buffer": b"id,instruction,reference\na,b\n"}
        page.get_by_label("Task file").set_input_files(bad)
        person.sees("Line 2: reference")
        assert "400" in person.problems.pop()

        person.button("Write one").click()
        page.get_by_label("Text for the end").fill(f"Mind this: {MARKUP}")
        person.button("Show the change").click()
        person.sees("This patch repeats text from your tasks")
        expect(page.locator("ins", has_text=MARKUP)).to_be_visible()
        assert person.dashboard.locator("img").count() == 0
        page.set_viewport_size({"width": 375, "height": 800})
        assert (person.findings(), person.overflows()) == ([], False)
        person.press("Withdraw all", "Tasks were withdrawn")
        expect(person.button("Try the sample")).to_be_visible()
