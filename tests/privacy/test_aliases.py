import json

import pytest

from usr.plugins.dspy_rlm.helpers.settings import InvalidSettings, Mode, parse
from usr.plugins.dspy_rlm.helpers.views.settings_form import ModelNames, form


def test_the_originals_flat_keys_act_but_its_consent_does_not():
    saved = {
        "trace_enabled": False,
        "optimization_interval_messages": "30",
        "optimization_min_samples": None,
        "optimization_trace_window": 50,
        "trace_retention_limit": 3600,
        "automation": {"mode": "autopilot", "authority_consent_revision": 1},
    }
    settings = parse(json.dumps(saved).encode("utf-8-sig"))
    assert settings.optimization.auto_optimize_interval_messages == 30
    assert (settings.trace_capture.max_events_per_context, settings.trace_capture.event_ttl_seconds) == (
        50,
        3600,
    )
    assert (settings.mode, settings.observing) == (Mode.OBSERVE, False)


@pytest.mark.parametrize(("alias", "setting"), [(True, False), (False, True)])
def test_conflicting_booleans_are_false(alias, setting):
    assert not parse({"plugin_enabled": alias, "enabled": setting}).enabled


def test_a_setting_wins_over_its_alias():
    saved = {"optimization_cooldown_hours": 1, "optimization": {"cooldown_hours": 2}}
    assert parse(saved).optimization.cooldown_hours == 2


def test_the_settings_page_drops_the_aliases_so_that_a_switch_can_be_turned_on_again():
    shown = form({"plugin_enabled": False}, ModelNames())["values"]
    assert not shown["enabled"]
    assert parse(shown | {"enabled": True}).enabled


def test_a_bad_alias_is_named_by_its_setting():
    with pytest.raises(InvalidSettings, match="event_ttl_seconds"):
        parse({"trace_retention_limit": 1})
