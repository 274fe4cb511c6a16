"""The subcommands that look for trouble. They change nothing."""

import os
import sqlite3
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..authority.keys import ASSIGNMENT_KEY_VARIABLE, is_private, read_key
from ..host.signals import HOST, Signal, survey
from ..lifecycle.audit import findings
from ..reasons import Reason, Refusal
from ..search.environment import Environment, usual_folder
from ..settings import Mode
from ..store import evidence
from ..store.database import check, connect, copy, reading, scalar
from ..store.state import State
from .orders import whom
from .subcommand import Subcommand, add_subject_flags, settings_of, state_of

SHOWN = 20  # findings


class Check(NamedTuple):
    name: str
    found: str
    remedy: str | None = None  # None: all is well


def verify(arguments: Namespace) -> dict[str, object]:
    """Check every digest, link and receipt, and that all that is active passed a trial."""
    # On a copy, so that a running host need not wait for the check to end.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "copy")
        path.touch()
        with reading(state_of(arguments)) as store:
            copy(store, path)
        with closing(connect(path, "ro")) as db:
            try:
                wrong = list(islice(findings(db), SHOWN))
            except sqlite3.DatabaseError:
                wrong = ["SQLite finds the file damaged."]
            if wrong:
                raise Refusal(Reason.RECORD_UNVERIFIED, " ".join(wrong))
            tables = ("records", "links", "receipts", "scopes")
            return {
                "state": "verified",
                **{name: scalar(db, f"SELECT count(*) FROM {name}") for name in tables},
            }


def doctor(arguments: Namespace) -> dict[str, object]:
    """Check the settings, keys, store, signals and worker, and say what to do about each."""
    state = state_of(arguments)
    checks = [_settings(state), *_keys(state), *_store(state), _bypass(state), _signals(), _worker(state)]
    return {
        "state": "needs_attention" if any(each.remedy for each in checks) else "healthy",
        "checks": [{"ok": each.remedy is None, **each._asdict()} for each in checks],
    }


def evidence_counts(arguments: Namespace) -> dict[str, object]:
    """Count the steps, failures and messages that are kept for a project or a chat."""
    state = state_of(arguments)
    with reading(state) as db:
        subject = whom(arguments, state).subject
        counts = evidence.retained(db, "project" if arguments.context is None else "chat", subject)
        return {"state": "ready", **counts._asdict(), "faults": evidence.faults(db)}


def _settings(state: State) -> Check:
    try:
        settings = settings_of(state)
    except Refusal as refusal:
        return Check("settings", str(refusal), "Correct config.json, or save the plugin's settings again.")
    if not settings.enabled:
        return Check(
            "settings", Reason.PLUGIN_DISABLED.sentence, "Turn it on under Plugins and in its settings."
        )
    if settings.mode is not settings.automation.mode:
        return Check("settings", "The saved mode acts as Observe.", Reason.CONSENT_REQUIRED.sentence)
    return Check("settings", f"The mode is {settings.mode}.")


def _keys(state: State) -> Iterator[Check]:
    keys = {"issuer_key": state.issuer_key, "opaque_key": state.opaque_key}
    if state.assignment_key.exists() and not os.environ.get(ASSIGNMENT_KEY_VARIABLE):
        keys["assignment_key"] = state.assignment_key
    for name, path in keys.items():
        try:
            read_key(path)
        except Refusal as refusal:
            restore = "Restore it from a backup. If there is none, delete it: the plugin makes a new one."
            yield Check(
                name, str(refusal), restore if path.exists() else "Start Agent Zero with the plugin on."
            )
            continue
        if is_private(path):
            yield Check(name, "Only its owner can read it.")
        else:
            yield Check(
                name, "Other users can read it.", "Run chmod 600 on it, on a disk that keeps file modes."
            )


def _store(state: State) -> Iterator[Check]:
    remedies = {
        Reason.SAFE_STORE_MISSING: "Start Agent Zero with the plugin on, or pass the right --state.",
        Reason.SAFE_STORE_UNREADABLE: "Try again. If it lasts, restart Agent Zero to recover it.",
    }
    try:
        with reading(state) as db:
            check(db)
            faults, recent = evidence.faults(db), evidence.recent_faults(db, time.time())
    except Refusal as refusal:
        yield Check("store", str(refusal), remedies.get(refusal.reason, refusal.reason.sentence))
        return
    if not os.access(state.store, os.W_OK):
        yield Check(
            "store", "This user cannot write to it.", "Make Agent Zero's user the owner of the state folder."
        )
    elif kept := state.damaged_stores():
        remedy = "Restore a backup if you have one, then delete the *.damaged files."
        yield Check("store", f"It is sound, but replaces {kept} that were damaged.", remedy)
    else:
        yield Check("store", "It is sound.")
    if faults:
        counted = ", ".join(f"{name} ({count})" for name, count in faults.items())
        lately = ", ".join(recent) or "none"
        found = f"Kept from chats so far: {counted}. In the last {evidence.FAULT_DAYS} days: {lately}."
        yield Check("faults", found, "If they keep rising, report them." if recent else None)


def _bypass(state: State) -> Check:
    if state.bypassed():
        return Check("safety_bypass", Reason.BYPASS_ACTIVE.sentence, "To learn again: safety-bypass --lift.")
    return Check("safety_bypass", Reason.BYPASS_NOT_ACTIVE.sentence)


def _signals() -> Check:
    if not (HOST / "agent.py").exists():
        return Check("signals", "This copy is not inside Agent Zero.", "Install it as usr/plugins/dspy_rlm.")
    found = survey().signals
    if missing := [signal.label for signal in Signal if signal not in found]:
        remedy = "Those steps count as unknown. Updating Agent Zero and the plugin may bring them back."
        return Check("signals", f"Not available on this host: {'; '.join(missing)}.", remedy)
    return Check("signals", "This host gives every signal.")


def _worker(state: State) -> Check:
    environment = Environment(usual_folder(HOST, in_docker=Path("/a0") == HOST))
    status = environment.status(same_python=False)
    found = f"Its environment is {status.state}" + (f", at {status.step}." if status.step else ".")
    if status.state in ("ready", "building", "unsupported"):
        return Check("worker", found)
    if status.state == "missing" and settings_of(state, or_off=True).mode is Mode.OBSERVE:
        return Check("worker", f"{found} It is built once you choose Review or Autopilot.")
    if status.state == "missing":
        return Check("worker", found, "Start Agent Zero with the plugin on, which builds it.")
    remedy = f"Check the disk, the network and {environment.log}, then Retry on the dashboard."
    return Check("worker", found, remedy)


SUBCOMMANDS = {
    "doctor": Subcommand(doctor, lambda parser: None),
    "verify": Subcommand(verify, lambda parser: None),
    "evidence-inspect": Subcommand(evidence_counts, add_subject_flags),
}
