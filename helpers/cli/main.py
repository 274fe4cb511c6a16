"""The command line. It prints one JSON line: on stdout, or after a failure on stderr, with exit status 1."""

import json
import sqlite3
import sys
from argparse import ArgumentParser
from typing import NoReturn

from ..evidence.facts import error_class
from ..reasons import Reason, Refusal
from . import acting, custody, data, enrolment, health, inspection, migration
from .subcommand import add_state_flags

MODULES = (health, acting, inspection, enrolment, custody, data, migration)
SUBCOMMANDS = {name: each for module in MODULES for name, each in module.SUBCOMMANDS.items()}


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(Reason.SCHEMA_INVALID, f"{message}. See --help.")


def main(argv: list[str]) -> int:
    parser = Parser(prog="a0_local_authority.py", description="Inspect and recover A0 Self-Improvement.")
    subparsers = parser.add_subparsers(required=True, metavar="SUBCOMMAND")
    for name, (run, flags) in SUBCOMMANDS.items():
        summary = str(run.__doc__)
        subparser = subparsers.add_parser(name, help=summary.splitlines()[0], description=summary)
        subparser.set_defaults(run=run)
        add_state_flags(subparser)
        flags(subparser)
    try:
        arguments = parser.parse_args(argv)
        print(json.dumps({"ok": True, **arguments.run(arguments)}))
    except Exception as error:
        print(json.dumps(_refusal(error).reply()), file=sys.stderr)
        return 1
    return 0


def _refusal(error: Exception) -> Refusal:
    if isinstance(error, OSError):
        return Refusal(Reason.FILE_UNUSABLE, f"{error.strerror}: {error.filename or 'while writing'}.")
    if isinstance(error, sqlite3.DatabaseError) and hasattr(error, "sqlite_errorname"):
        return Refusal(Reason.SAFE_STORE_UNREADABLE, f"SQLite reports {error.sqlite_errorname}.")
    return error if isinstance(error, Refusal) else Refusal(Reason.INTERNAL_ERROR, error_class(error))
