"""How a subcommand is declared, and the flags that many share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from ..reasons import Reason, Refusal
from ..settings import InvalidSettings, Settings, parse
from ..store.state import State


class Subcommand(NamedTuple):
    """The first line of `run`'s docstring is its help. It returns what is printed, with a `state`."""

    run: Callable[[Namespace], Mapping[str, object]]
    flags: Callable[[ArgumentParser], object]


def absolute(text: str) -> Path:
    if not Path(text).is_absolute():
        raise ArgumentTypeError("the path must be absolute")
    return Path(text)


def add_state_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--state", type=absolute, metavar="DIR", help="the plugin's state folder")
    parser.add_argument("--store", type=absolute, metavar="FILE", help="the store, if not the one in --state")
    parser.add_argument("--manifest", type=absolute, metavar="FILE", help="the store authority manifest")


def add_chats_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--chats-dir", type=absolute, metavar="DIR", help="the host's usr/chats")


def add_subject_flags(parser: ArgumentParser, required: bool = True) -> None:
    subject = parser.add_mutually_exclusive_group(required=required)
    subject.add_argument("--project", help="the project's folder name; '' for chats that have none")
    subject.add_argument("--context", help="the chat's id")
    add_chats_flag(parser)


def add_confirmation(parser: ArgumentParser, word: str) -> None:
    parser.add_argument("--confirm", metavar=word, help="required, with exactly this word")


def require_word(arguments: Namespace, word: str) -> None:
    if arguments.confirm != word:
        raise Refusal(Reason.SCHEMA_INVALID, f"Pass --confirm {word}.")


def state_of(arguments: Namespace) -> State:
    """The folder that --state names, or else the one that holds any file that is named."""
    if arguments.store:
        return State(arguments.store.parent, arguments.store.name, arguments.manifest)
    keys = [getattr(arguments, name, None) for name in ("secret", "profile", "opaque_key")]
    inside = [arguments.manifest, *(key.parent for key in keys if key)]
    folder = arguments.state or next((path.parent for path in inside if path), State().folder)
    return State(folder, manifest_given=arguments.manifest)


def installed_state(arguments: Namespace) -> State:
    """For a subcommand that would otherwise succeed on a mistyped path."""
    state = state_of(arguments)
    if (state.folder / "plugin.yaml").exists():
        raise Refusal(Reason.SCHEMA_INVALID, "--state is the plugin's folder. Add /state.")
    unused = state.folder.name == "state" and (state.folder.parent / "plugin.yaml").exists()
    if not (unused or state.folder.is_dir()):
        raise Refusal(Reason.SCHEMA_INVALID, "--state is not a folder.")
    return state


def chats_dir(arguments: Namespace) -> Path:
    given: Path | None = arguments.chats_dir
    if given and not given.is_dir():
        raise Refusal(Reason.SCHEMA_INVALID, "--chats-dir is not a folder.")
    return given or state_of(arguments).folder.parent.parent.parent / "chats"


def settings_of(state: State, *, or_off: bool = False) -> Settings:
    """The settings that are saved beside the state folder. With `or_off`, bad ones count as switched off."""
    plugin = state.folder.parent
    saved = plugin / "config.json"
    try:
        settings = parse((saved.read_bytes() if saved.exists() else b"") or {})
    except (InvalidSettings, OSError) as error:
        if or_off:
            return Settings(enabled=False)
        raise Refusal(Reason.SETTINGS_INVALID, str(error)) from None
    return settings.model_copy(update={"enabled": False}) if (plugin / ".toggle-0").exists() else settings
