import json
import re

import pytest
import yaml

from checkout import ROOT
from usr.plugins.dspy_rlm.helpers.settings import InvalidSettings, Mode, Settings, parse

DEFAULTS = Settings().model_dump(mode="json")


def test_the_hosts_defaults_are_ours():
    assert yaml.safe_load((ROOT / "default_config.yaml").read_bytes()) == DEFAULTS


def test_the_docs_list_every_setting_and_no_other():
    table = (ROOT / "docs/settings.md").read_text(encoding="utf-8").split("\n## ")[0]
    keys = [
        f"{name}.{key}".rstrip(".")
        for name, value in DEFAULTS.items()
        for key in (value if isinstance(value, dict) else [""])
    ]
    assert sorted(re.findall(r"^\| `([\w.]+)`", table, re.MULTILINE)) == sorted(keys)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_partial_file_keeps_the_other_defaults(encoding):
    saved = {"automation": {"mode": "review", "authority_consent_revision": 2}}
    settings = parse(json.dumps(saved).encode(encoding))
    assert (settings.mode, settings.trace_capture) == (Mode.REVIEW, Settings().trace_capture)


def test_a_bad_value_is_named_but_not_repeated():
    with pytest.raises(InvalidSettings, match=r"automation\.scope") as raised:
        parse({"automation": {"scope": "private words"}})
    assert "private" not in str(raised.value)
