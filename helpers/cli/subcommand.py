"""How a subcommand is declared, and the flags that many share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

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


def state_of(arguments: Namespace) -> State:
    if arguments.store:
        return State(arguments.store.parent, arguments.store.name, arguments.manifest)
    folder = arguments.state or (arguments.manifest.parent if arguments.manifest else State().folder)
    return State(folder, manifest_given=arguments.manifest)
