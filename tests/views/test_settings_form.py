import pytest
from pydantic import BaseModel

from usr.plugins.dspy_rlm.helpers.settings import Mode, Settings
from usr.plugins.dspy_rlm.helpers.trials.plan import ALPHA
from usr.plugins.dspy_rlm.helpers.views.settings_form import SECTIONS, WORDING, ModelNames
from usr.plugins.dspy_rlm.helpers.views.settings_form import form as form_with

SHOWN = {field["key"]: field for section in SECTIONS for field in section["fields"]}
MODE_SWITCH = {"automation.mode", "automation.authority_consent_revision"}


def form(saved):
    return form_with(saved, ModelNames())


def flat(model, prefix=""):
    values = {}
    for name, value in model:
        values |= flat(value, f"{prefix}{name}.") if isinstance(value, BaseModel) else {prefix + name: value}
    return values


def nested(key, value):
    first, _, rest = key.partition(".")
    return {first: nested(rest, value) if rest else value}


def test_every_setting_is_on_the_page_with_its_words():
    """A new setting needs an entry in helpers/views/settings_form.yaml."""
    assert SHOWN.keys() | MODE_SWITCH == flat(Settings()).keys()
    assert WORDING["modes"].keys() == set(Mode)
    for field in SHOWN.values():
        assert field["label"] and field["help"]
        assert field["type"] in ("boolean", "integer", "number", "string")
        assert list(field.get("options", ())) == field.get("enum", [])


@pytest.mark.parametrize("key", [key for key in SHOWN if SHOWN[key]["type"] in ("integer", "number")])
def test_the_range_shown_is_the_range_accepted(key):
    low, high = SHOWN[key]["minimum"], SHOWN[key]["maximum"]
    refused = [list(form(nested(key, value))["problems"]) for value in (low - 1, low, high, high + 1, "")]
    assert refused == [[key], [], [], [key], [key]]


def test_presets_are_valid_and_balanced_is_the_default():
    assert WORDING["presets"].keys() == ALPHA.keys()
    for name, preset in WORDING["presets"].items():
        assert f"({ALPHA[name]:.0%})" in SHOWN["automation.risk_profile"]["options"][name]
        assert all(flat(Settings(**nested(key, value)))[key] == value for key, value in preset.items())
    assert WORDING["presets"]["balanced"].items() <= flat(Settings()).items()


def test_a_bad_value_loses_none_of_the_others():
    reply = form({"optimization_cooldown_hours": 9, "automation": {"scope": "everywhere"}, "rlm": None})
    assert reply["problems"].keys() == {"automation.scope", "rlm"}
    assert reply["values"]["optimization"]["cooldown_hours"] == 9
    assert reply["values"]["automation"]["scope"] == "everywhere"
    assert reply["values"]["rlm"] == Settings().rlm.model_dump()


def test_the_terms_have_the_caps_and_the_analysis_model_that_would_be_in_force(monkeypatch):
    monkeypatch.setenv("DSPY_RLM_MODEL", "vendor/small")
    spending = form({"optimization": {"max_daily_tokens": 1000}})["spending"]
    assert (spending["job_cap"]["tokens"], spending["analysis_model"]) == (1000, "vendor/small")
    assert form({"rlm": {"model_ref": "vendor/large"}})["spending"]["analysis_model"] == "vendor/large"
