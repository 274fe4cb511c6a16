"""Every action, declared once. The runner, the API, the command line and the buttons all come from here."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from ..authority.grants import Holder
from ..reasons import Reason
from ..store.jobs import Training
from ..values import Value
from . import (
    bypass,
    calibration,
    experiments,
    feedback,
    fixtures,
    patches,
    profiles,
    rules,
    searching,
    training,
)
from .change import Asked, Change

PERSON, AUTOPILOT, STANDING, ENROLMENT = Holder


class Level(StrEnum):
    """Whose revision a command must name, and who gets its receipt."""

    CHAT = "chat"
    POOL = "pool"
    PROJECT = "project"


class NoOptions(Value):
    pass


def untargeted(asked: Asked) -> None:
    """So that a command that names a target is refused, and not applied to the whole project."""


class Action(NamedTuple):
    """`aim` only reads: it returns the one target that the action can have now, or raises why it has none.

    Views call it to draw a button, and it is called again under the write lock. Without one, the caller
    chooses the target and `transition` checks it. Options go into the ledger, so they may hold no free text.
    """

    summary: str
    transition: Callable[[Change], Reason]
    holders: tuple[Holder, ...] = (PERSON,)
    aim: Callable[[Asked], str | None] | None = None
    stale: Reason = Reason.REVISION_CONFLICT  # when a command names another target than `aim`
    level: Level = Level.POOL
    options: type[Value] = NoOptions
    adds_guidance: bool = False  # so it is refused in Observe and under Safety Bypass
    routine: bool = False  # so it is left out of recent activity
    always: bool = False  # it can only take guidance away, so any revision will do and the page may sign it


ACTIONS = {
    "genesis": Action(
        "Set this chat up, with no guidance.",
        profiles.genesis,
        (ENROLMENT, PERSON),
        profiles.unenrolled,
        level=Level.CHAT,
        routine=True,
    ),
    "adopt": Action(
        "Give this chat its project's guidance.", profiles.adopt, (STANDING,), level=Level.CHAT, routine=True
    ),
    "optimize": Action(
        "Search for better guidance now.", searching.enqueue, aim=searching.searchable, adds_guidance=True
    ),
    "work_cancel": Action(
        "Cancel the search.", searching.cancel, aim=searching.open_job, stale=Reason.NO_OPEN_JOB
    ),
    "propose": Action(
        "Propose your own choice of rules for a trial.",
        rules.propose,
        aim=rules.replaced_work,
        stale=Reason.CANDIDATE_STALE,
        options=rules.OwnRules,
        adds_guidance=True,
    ),
    "dismiss": Action(
        "Drop the waiting proposal.",
        experiments.dismiss,
        (STANDING, PERSON),
        experiments.waiting,
        Reason.CANDIDATE_STALE,
    ),
    "canary_start": Action(
        "Try the proposal on live messages.",
        experiments.start_trial,
        (AUTOPILOT, PERSON),
        experiments.triable,
        Reason.CANDIDATE_STALE,
        options=experiments.TrialOptions,
        adds_guidance=True,
    ),
    "canary_stop": Action(
        "Stop the running trial or check without a verdict.",
        experiments.stop,
        (STANDING, PERSON),
        experiments.running,
        Reason.SLOT_CONFLICT,
    ),
    "canary_conclude": Action(
        "Record the trial's verdict.", experiments.conclude, (STANDING,), experiments.running
    ),
    "activate": Action(
        "Activate the guidance that passed its trial.",
        profiles.activate,
        (AUTOPILOT, PERSON),
        experiments.passed,
        Reason.PASSED_TRIAL_REQUIRED,
        adds_guidance=True,
    ),
    "monitor_start": Action(
        "Check the active guidance again.", experiments.recheck, (STANDING,), experiments.recheckable
    ),
    "monitor_conclude": Action(
        "End the check of the active guidance on the evidence so far.",
        experiments.conclude,
        (STANDING, PERSON),
        experiments.monitor,
        Reason.SLOT_CONFLICT,
    ),
    "requalification_start": Action(
        "Make the active guidance prove itself again.",
        experiments.recheck,
        aim=experiments.recheckable,
        stale=Reason.ANCESTRY_MISMATCH,
        adds_guidance=True,
    ),
    "requalification_conclude": Action(
        "End the requalification on the evidence so far.",
        experiments.conclude,
        aim=experiments.requalification,
        stale=Reason.SLOT_CONFLICT,
    ),
    "rollback": Action(
        "Return the project's chats to the guidance that they had before.",
        profiles.roll_back,
        (STANDING, PERSON),
        experiments.in_force,
        Reason.ANCESTRY_MISMATCH,
    ),
    "rollback_chat": Action(
        "Return this chat alone to the guidance that it had before, and pin it there.",
        profiles.roll_back_chat,
        aim=profiles.chat_activation,
        stale=Reason.ANCESTRY_MISMATCH,
        level=Level.CHAT,
    ),
    "pin": Action(
        "Keep this chat on its guidance, out of trials and automatic changes.",
        profiles.pin,
        aim=profiles.pinnable,
        level=Level.CHAT,
        options=profiles.PinOptions,
    ),
    "unpin": Action(
        "Let this chat follow its project again.", profiles.follow, aim=profiles.pinned, level=Level.CHAT
    ),
    "ban": Action(
        "Take a rule out of the project and never propose it again.",
        rules.ban,
        aim=untargeted,
        stale=Reason.NO_TARGET,
        level=Level.PROJECT,
        options=rules.OneRule,
    ),
    "unban": Action(
        "Allow a banned rule to be proposed.",
        rules.unban,
        aim=untargeted,
        stale=Reason.NO_TARGET,
        level=Level.PROJECT,
        options=rules.OneRule,
    ),
    "safety_bypass": Action(
        "Remove all guidance from the project and stop its trials, until this is lifted.",
        bypass.apply,
        (STANDING, PERSON),
        level=Level.PROJECT,
        always=True,
    ),
    "safety_bypass_lift": Action(
        "Let the project learn again, starting from no guidance.",
        bypass.lift,
        aim=bypass.applied,
        level=Level.PROJECT,
    ),
    "calibration_approve": Action(
        "Let Autopilot act on trials that meet the current thresholds.",
        calibration.approve,
        (AUTOPILOT, PERSON),
        calibration.unapproved,
        level=Level.PROJECT,
    ),
    "calibration_withdraw": Action(
        "Stop Autopilot from starting trials and activating guidance in this project.",
        calibration.withdraw,
        aim=calibration.not_withdrawn,
        level=Level.PROJECT,
    ),
    "feedback_submit": Action(
        "Rate a reply.", feedback.submit, level=Level.CHAT, options=feedback.Vote, routine=True, always=True
    ),
    "fixture_draft": Action("Add an upload's tasks as a draft.", fixtures.draft, level=Level.PROJECT),
    "fixture_review": Action("Confirm that you have read these tasks.", fixtures.review, level=Level.PROJECT),
    "fixture_admit": Action("Let replay and training use these tasks.", fixtures.admit, level=Level.PROJECT),
    "fixture_withdraw": Action(
        "Erase these tasks. Results that used them go stale.", fixtures.withdraw, level=Level.PROJECT
    ),
    "train": Action(
        "Train or score a patch on the project's tasks. This calls your models, within the budget.",
        training.enqueue,
        aim=training.trainable,
        options=Training,
        adds_guidance=True,
    ),
    "patch_approve": Action(
        "Allow exactly this text to be tried on live messages.", patches.approve, adds_guidance=True
    ),
    "patch_discard": Action("Erase this draft of a patch.", patches.discard),
    "evidence_erase": Action(
        "Erase the project's recorded steps, messages, votes and daily counts.",
        feedback.erase,
        aim=untargeted,
        stale=Reason.NO_TARGET,
        level=Level.PROJECT,
    ),
}
