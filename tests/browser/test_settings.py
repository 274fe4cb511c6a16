"""The settings page in Chromium, on each kind of host."""

import json
from functools import reduce

from playwright.sync_api import expect

from rig.real import write
from usr.plugins.dspy_rlm.helpers.settings import Settings
from usr.plugins.dspy_rlm.helpers.views.settings_form import SECTIONS

FIELDS = [field for section in SECTIONS for field in section["fields"]]


def value_in(settings, key):
    return reduce(dict.get, key.split("."), settings)


def saved(host):
    return json.loads((host.plugin_dir / "config.json").read_bytes())


def open_with(person, config):
    write(person.host.plugin_dir / "config.json", json.dumps(config))
    person.open()
    person.open_settings()


def unfold(person):
    for section in SECTIONS:
        if not section.get("open"):
            person.button(f"Show {section['title']}").click()


def test_every_field_survives_save_and_reopen(host, visit):
    defaults, wanted = Settings().model_dump(mode="json"), {}
    with visit(host) as person:
        open_with(person, {})
        unfold(person)
        for field in FIELDS:
            key = field["key"]
            control, default = person.page.locator(f"[id='si-{key}']"), value_in(defaults, key)
            if field["type"] == "boolean":
                wanted[key] = not default
                control.press("Space")
            elif "enum" in field:
                wanted[key] = next(each for each in field["enum"] if each != default)
                control.select_option(wanted[key])
            else:
                wanted[key] = "vendor/model" if field["type"] == "string" else field["maximum"]
                control.fill(str(wanted[key]))
        person.save()
        assert {key: value_in(saved(host), key) for key in wanted} == wanted

        person.open_settings()
        shown = person.page.locator(".si-settings .field :is(input, select)").evaluate_all(
            "all => all.map((e) => ({ checkbox: e.checked, number: e.valueAsNumber })[e.type] ?? e.value)"
        )
        assert shown == list(wanted.values())
        person.page.get_by_role("button", name="default").click()
        if host.kind == "real":
            person.button("Reset").click()
        expect(person.page.get_by_label("Risk profile")).to_have_value("balanced")
        person.page.get_by_label("Risk profile").select_option("safe")
        person.save()
        assert saved(host)["optimization"]["cooldown_hours"] == 12


def test_consent_is_saved_only_when_a_mode_is_selected(host, visit):
    original = {"automation": {"mode": "autopilot", "authority_consent_revision": 1}, "trace_enabled": False}
    with visit(host) as person:
        page, recording = person.page, person.page.get_by_label("Record outcomes")
        open_with(person, original)
        expect(page.get_by_role("radio", name="Observe")).to_be_checked()
        expect(page.get_by_text("Autopilot was saved under other terms")).to_be_visible()
        expect(recording).not_to_be_checked()
        person.save()
        assert Settings(**saved(host)).mode == "observe"

        person.open_settings()
        page.get_by_role("radio", name="Autopilot").check()
        expect(page.get_by_text("By saving Autopilot, you agree")).to_be_visible()
        terms = page.locator(".si-note", has_text="By saving Autopilot")
        expect(terms).to_contain_text("chat model (other/scripted) plays the drills")
        expect(terms).to_contain_text("utility model (other/scripted-utility) analyses")
        expect(terms).to_contain_text("600,000 tokens, 150 calls and $5.00 a search, and 1,200,000 tokens")
        expect(recording).to_be_checked()
        expect(recording).to_be_disabled()
        person.save()
        consented = {"automation": {"mode": "autopilot", "authority_consent_revision": 2}}
        assert Settings(**saved(host)) == Settings(**consented, instrumentation_enabled=False)


def test_the_terms_name_each_chat_s_model_as_text_and_outlast_broken_model_settings(start_host, visit):
    host, name = start_host(), "<img src=x onerror=alert(1)>" + "x" * 80
    chat, chosen = host.new_chat("garden"), {"provider": "other", "name": name}
    if (older := host.root / "usr/plugins/_model_config/config.json").exists():
        write(older, json.dumps(json.loads(older.read_text()) | {"allow_chat_override": True}))
    host.run(f"__import__('agent').AgentContext.get({chat!r}).set_data('chat_model_override', {chosen!r})")
    with visit(host) as person:
        page, terms = person.page, person.page.locator(".si-note", has_text="By saving Review")
        open_with(person, {"rlm": {"model_ref": "vendor/large"}})
        page.get_by_role("radio", name="Review").check()
        expect(terms).to_contain_text(f"chat model (other/scripted or other/{name}) plays")
        expect(terms).to_contain_text("The analysis model (vendor/large) analyses")
        page.set_viewport_size({"width": 375, "height": 800})
        assert not person.overflows()
    host.run("from plugins._model_config.helpers import model_config as m; m.get_chat_model_config = None")
    assert host.api("settings_form", {"settings": {}})["spending"]["chat_models"] == []


def test_a_bad_value_names_its_field(host, visit):
    with visit(host) as person:
        page, alert = person.page, person.page.locator(".si-settings").get_by_role("alert")
        open_with(person, {"trace_capture": {"event_ttl_seconds": 5}})
        expect(alert).to_contain_text("Keep step records for: Enter a whole number from 60 to 31,536,000.")
        page.get_by_label("Keep step records for").fill("3600")
        expect(alert).to_be_hidden()
        page.get_by_label("Cost a day").fill("")
        expect(alert).to_contain_text("Cost a day: Enter a number")

        page.get_by_role("radio", name="Autopilot").check()
        page.set_viewport_size({"width": 375, "height": 800})
        for dark in (True, False):
            person.theme(dark)
            assert (person.findings(), person.overflows()) == ([], False)
