"""Agent Zero's plugin hooks. The host may keep this file from before an update, so it holds no logic."""

from usr.plugins.dspy_rlm.helpers.host import entry


def install() -> None:
    entry.installed()


def pre_update() -> None:
    entry.set_up_worker()


def uninstall() -> None:
    entry.uninstalling()


def save_plugin_config(settings: object) -> object:
    return entry.checked(settings)
