"""The subcommands that sign a command and carry it out."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from functools import partial

from ..authority.grants import Holder
from ..authority.keys import read_names
from ..lifecycle import calibration
from ..lifecycle.change import Situation
from ..lifecycle.commands import act, offers
from ..lifecycle.desk import BYPASS, Desk
from ..reasons import Reason, Refusal
from ..store import decisions, ledger, pools
from ..store.database import reading
from ..store.state import EVERY_PROJECT
from .orders import PERSONAL, add_order_flags, carry_out, desk_of, require_state, whom
from .subcommand import Subcommand, add_subject_flags

Reply = dict[str, object]


def command(arguments: Namespace) -> Reply:
    """Take any action that the dashboard has a button for.

    actions-inspect says what each one does and whether it is possible now.
    """
    return _do(arguments, arguments.action)


def actions_inspect(arguments: Namespace) -> Reply:
    """List the actions that are possible now, and why the others are not."""
    desk = desk_of(arguments)
    about = whom(arguments, desk.state)
    with reading(desk.state) as db:
        found = offers(Situation(db, *desk), *about)
    listed = {name: {"summary": PERSONAL[name].summary, **offer.reply()} for name, offer in found.items()}
    return {"state": "ready", "actions": listed}


def rollback(arguments: Namespace) -> Reply:
    """Return to the guidance that was active before.

    With --context, in the chats that learn together with that one. With --project, on each of its models.
    """
    desk = desk_of(arguments, undoing=True)
    about = whom(arguments, desk.state)
    if arguments.context is not None:
        return carry_out(arguments, desk, about, "rollback_chat" if arguments.this_chat_only else "rollback")
    if arguments.this_chat_only:
        raise Refusal(Reason.SCHEMA_INVALID, "--this-chat-only needs --context.")
    with desk.writing() as install:
        receipts = [
            act(install, Holder.PERSON, "rollback", pool.project, pool.ref, pool.revision, pool.activation)
            for pool in pools.pools_of(install.db, about.project)
            if pool.activation
        ]
    if not receipts:
        raise Refusal(Reason.NOTHING_ACTIVE)
    return _outcome(Reason.ROLLED_BACK, [ledger.ref_of(receipt) for receipt in receipts])


def safety_bypass(arguments: Namespace) -> Reply:
    """Remove all guidance and stop all trials, by a running host's next message.

    Without --project or --context it covers every project. It works when the store, the keys or the
    settings are broken, and holds until it is lifted.
    """
    desk = desk_of(arguments, undoing=True)
    require_state(desk.state)
    everywhere = arguments.context is None and arguments.project is None
    if arguments.lift:
        return _lift_all(desk) if everywhere else _do(arguments, "safety_bypass_lift", undoing=True)
    try:
        about = None if everywhere else whom(arguments, desk.state)
    except Refusal as refusal:
        if refusal.reason in (Reason.PROJECT_UNAVAILABLE, Reason.CONTEXT_UNAVAILABLE):
            raise
        about = None  # too much is broken to tell which project is meant
    if about and desk.has_keys():
        return carry_out(arguments, desk, about, BYPASS) | {"covers": "project"}
    return _bypass_all(desk) | {"covers": "every_project"}


def calibration_inspect(arguments: Namespace) -> Reply:
    """Show the trial thresholds, and whether Autopilot may act on them."""
    desk = desk_of(arguments)
    project, thresholds = whom(arguments, desk.state).project, calibration.current(desk.settings)
    with reading(desk.state) as db:
        obstacle = calibration.obstacle(Situation(db, *desk), project)
        return {
            "state": obstacle or Reason.CALIBRATION_APPROVED,
            "eligibility": "ineligible" if obstacle else "eligible",
            "calibration_ref": decisions.calibration(db, project),
            "thresholds": thresholds.model_dump(),
        }


def calibration_approve(arguments: Namespace) -> Reply:
    """Let Autopilot act in a project, under the current trial thresholds."""
    return _do(arguments, "calibration_approve") | calibration_inspect(arguments)


def calibration_withdraw(arguments: Namespace) -> Reply:
    """Stop Autopilot's trials and activations in a project until you approve again."""
    return _do(arguments, "calibration_withdraw") | calibration_inspect(arguments)


def _do(arguments: Namespace, action: str, undoing: bool = False) -> Reply:
    desk = desk_of(arguments, undoing=undoing or PERSONAL[action].always)
    return carry_out(arguments, desk, whom(arguments, desk.state), action)


def _bypass_all(desk: Desk) -> Reply:
    desk.state.set_bypass(EVERY_PROJECT, True)
    with suppress(Refusal, OSError):
        read_names(desk.state)  # so that keys that are lost are not replaced in passing
        return _outcome(Reason.BYPASSED, _in_every_project(desk, BYPASS))
    return _outcome(Reason.BYPASSED, [], Reason.RECEIPT_PENDING)


def _lift_all(desk: Desk) -> Reply:
    if not desk.state.bypassed():
        raise Refusal(Reason.BYPASS_NOT_ACTIVE)
    receipts = _in_every_project(desk, "safety_bypass_lift")
    for marker in desk.state.bypassed():  # of projects that have nothing stored
        desk.state.set_bypass(marker, False)
    return _outcome(Reason.BYPASS_LIFTED, receipts)


def _in_every_project(desk: Desk, action: str) -> list[str]:
    with desk.writing() as install:
        projects = filter(install.is_bypassed, decisions.projects(install.db))
        return [ledger.ref_of(act(install, Holder.PERSON, action, each, each, None)) for each in projects]


def _outcome(reason: Reason, receipts: list[str], *notes: Reason) -> Reply:
    message = " ".join(each.sentence for each in (reason, *notes))
    return {"state": reason, "reason_codes": [reason, *notes], "message": message, "receipt_refs": receipts}


def _command_flags(parser: ArgumentParser) -> None:
    add_subject_flags(parser)
    add_order_flags(parser)


def _switch_flags(switch: str, meaning: str, required: bool, parser: ArgumentParser) -> None:
    add_subject_flags(parser, required)
    parser.add_argument(switch, action="store_true", help=meaning)


SUBCOMMANDS = {
    "safety-bypass": Subcommand(
        safety_bypass, partial(_switch_flags, "--lift", "let learning resume, from no guidance", False)
    ),
    "rollback": Subcommand(
        rollback, partial(_switch_flags, "--this-chat-only", "roll back that chat alone, and pin it", True)
    ),
    "command": Subcommand(command, _command_flags),
    "actions-inspect": Subcommand(actions_inspect, add_subject_flags),
    "calibration-approve": Subcommand(calibration_approve, add_subject_flags),
    "calibration-withdraw": Subcommand(calibration_withdraw, add_subject_flags),
    "calibration-inspect": Subcommand(calibration_inspect, add_subject_flags),
}
