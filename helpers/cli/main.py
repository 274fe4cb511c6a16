"""The command line. It prints one JSON line: on stdout, or after a failure on stderr, with exit status 1."""

import json
import sqlite3
import sys
from argparse import ArgumentParser
from collections.abc import Mapping
from typing import NoReturn

from ..evidence.facts import error_class
from ..reasons import Reason, Refusal
from ..replay.model import Outage
from . import acting, custody, data, enrolment, health, inspection, migration
from .subcommand import Subcommand, add_state_flags

MODULES = (health, acting, inspection, enrolment, custody, data, migration)
SUBCOMMANDS = {name: each for module in MODULES for name, each in module.SUBCOMMANDS.items()}


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(Reason.SCHEMA_INVALID, f"{message}. See --help.")


def main(argv: list[str]) -> int:
    parser = Parser(prog="a0_local_authority.py", description="Inspect and recover A0 Self-Improvement.")
    return dispatch(parser, SUBCOMMANDS, argv)


def dispatch(parser: Parser, subcommands: Mapping[str, Subcommand], argv: list[str]) -> int:
    subparsers = parser.add_subparsers(required=True, metavar="SUBCOMMAND")
    for name, (run, flags) in subcommands.items():
        summary = str(run.__doc__)
        subparser = subparsers.add_parser(name, help=summary.splitlines()[0], description=summary)
        subparser.set_defaults(run=run)
        add_state_flags(subparser)
        flags(subparser)
    try:
        arguments = parser.parse_args(argv)
        reply = {"ok": True, **arguments.run(arguments)}
        print(json.dumps(reply))
    except (Exception, KeyboardInterrupt) as error:
        print(json.dumps(_refusal(error).reply()), file=sys.stderr)
        return 1
    return 0 if reply["ok"] else 1


def _refusal(error: Exception | KeyboardInterrupt) -> Refusal:
    if isinstance(error, KeyboardInterrupt):
        return Refusal(Reason.COMMAND_INTERRUPTED)
    if isinstance(error, Outage):
        return Refusal(Reason.MODEL_OUTAGE, str(error))
    if isinstance(error, UnicodeDecodeError):
        return Refusal(Reason.FILE_UNUSABLE, "It is not UTF-8.")
    if isinstance(error, OSError):
        return Refusal(Reason.FILE_UNUSABLE, f"{error.strerror}: {error.filename or 'while writing'}.")
    if isinstance(error, sqlite3.DatabaseError) and hasattr(error, "sqlite_errorname"):
        return Refusal(Reason.SAFE_STORE_UNREADABLE, f"SQLite reports {error.sqlite_errorname}. Run doctor.")
    return error if isinstance(error, Refusal) else Refusal(Reason.INTERNAL_ERROR, error_class(error))
