"""What people can change from outside: the host's toggle, the settings and Safety Bypass."""

from functools import lru_cache
from typing import NamedTuple

from helpers import plugins

from ..settings import InvalidSettings, Settings, parse
from ..store.state import PLUGIN, State

OFF = Settings(enabled=False)


class Controls(NamedTuple):
    settings: Settings
    bypassed: frozenset[str] = frozenset()
    problem: str | None = None  # why the settings were refused


def read_controls(state: State, last: Controls | None = None) -> Controls:
    bypassed = state.bypassed()
    if (PLUGIN / ".toggle-0").exists():
        return Controls(OFF, bypassed)
    try:
        saved = (PLUGIN / "config.json").read_bytes()
    except FileNotFoundError:
        saved = None
    if saved == b"" and last:  # the host empties the file before it writes it
        return last._replace(bypassed=bypassed)
    try:
        return Controls(_settings(saved or None), bypassed)
    except InvalidSettings as error:
        return Controls(OFF, bypassed, str(error))


@lru_cache(maxsize=1)
def _settings(saved: bytes | None) -> Settings:
    """With nothing saved, the host gives the defaults, which its environment variables can override."""
    return parse(saved) if saved else parse(plugins.get_plugin_config(PLUGIN.name) or {})
