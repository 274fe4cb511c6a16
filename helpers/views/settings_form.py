"""The settings page as data. Fields, types and ranges come from `Settings`, words from the YAML beside it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from pydantic import ValidationError

from ..aliases import resolved
from ..search.budget import day_cap, job_cap
from ..settings import CONSENT_REVISION, Settings, analyst_name

Json = dict[str, Any]
WORDING: Json = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
_SCHEMA = Settings.model_json_schema()


class ModelNames(NamedTuple):
    """Agent Zero's, as `provider/model`. Empty if it did not say."""

    chat: tuple[str, ...] = ()
    utility: tuple[str, ...] = ()


def _leaves(schema: Json, prefix: str = "") -> Iterator[tuple[str, Json]]:
    for name, field in schema["properties"].items():
        field = _SCHEMA["$defs"].get(field.get("$ref", "").rpartition("/")[2], {}) | field
        if "properties" in field:
            yield from _leaves(field, f"{prefix}{name}.")
        else:
            yield prefix + name, field


FIELDS = dict(_leaves(_SCHEMA))


def _field(key: str, words: Json) -> Json:
    kept = ("type", "enum", "minimum", "maximum")
    return {"key": key} | {name: value for name, value in FIELDS[key].items() if name in kept} | words


SECTIONS = [
    section | {"fields": [_field(key, words) for key, words in section["fields"].items()]}
    for section in WORDING["sections"]
]


def form(saved: Json, models: ModelNames) -> Json:
    """The form for a saved or half-edited object: every value, and what is wrong with each bad one."""
    saved, problems, spending = resolved(saved), {}, None
    try:
        settings = Settings.model_validate(saved)
        values, spending = settings.model_dump(mode="json"), _spending(settings, models)
    except ValidationError as error:
        problems = {".".join(map(str, problem["loc"])): problem["msg"] for problem in error.errors()}
        values = _over(Settings().model_dump(mode="json"), saved)
    return {
        "schema": "a0.settings-form.v1",
        "consent_revision": CONSENT_REVISION,
        "modes": WORDING["modes"],
        "presets": WORDING["presets"],
        "sections": SECTIONS,
        "values": values,
        "problems": problems,
        "spending": spending,
    }


def _spending(settings: Settings, models: ModelNames) -> Json:
    """What Review and Autopilot could spend under these settings, and on which models."""
    return {
        "job_cap": job_cap(settings)._asdict(),
        "day_cap": day_cap(settings)._asdict(),
        "analysis_model": analyst_name(settings) or None,
        "chat_models": models.chat,
        "utility_models": models.utility,
    }


def _over(default: object, saved: object) -> Any:
    if not isinstance(default, dict):
        return saved
    given = saved if isinstance(saved, dict) else {}
    return {name: _over(value, given.get(name, value)) for name, value in default.items()}
