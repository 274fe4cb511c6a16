"""The engine that needs no model: one more rule, for the most frequent mistake."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from ..evidence.summary import SafeView
from ..guidance.profile import Choice, InvalidProfile, Profile, compose, options
from .candidate import Candidate, Engine
from .findings import Finding, counted

Allowed = Callable[[Profile], bool]


def propose(view: SafeView, incumbent: Profile, allowed: Allowed) -> Candidate | None:
    """The incumbent with the best allowed rule for the most frequent recurring mistake that has one."""
    return first_allowed(counted(view), incumbent, allowed, Engine.HEURISTIC)


def first_allowed(
    findings: Iterable[Finding], incumbent: Profile, allowed: Allowed, engine: Engine
) -> Candidate | None:
    proposals = (
        Candidate(profile=profile, targets=(finding.kind,), engine=engine)
        for finding in findings
        for profile in changes(incumbent, remedies(finding))
        if allowed(profile)
    )
    return next(proposals, None)


def remedies(finding: Finding) -> list[Choice]:
    """The choices for a finding, best first. Those for the failure that sets it off lead."""
    causes = options(finding.after, finding.tool) if finding.after else []
    return list(dict.fromkeys([*causes[:1], *options(finding.kind, finding.tool), *causes[1:]]))


def changes(profile: Profile, choices: Iterable[Choice]) -> Iterator[Profile]:
    """The profile with each choice in turn: first as a new rule, then in place of the same rule."""
    held = kept(profile)
    for choice in sorted(choices, key=lambda choice: choice.rule in held):
        if choice != held.get(choice.rule):
            with suppress(InvalidProfile):  # it is full
                yield compose((held | {choice.rule: choice}).values())


def kept(profile: Profile) -> dict[str, Choice]:
    """The profile's choices by rule, less those that the catalogue has since dropped."""
    held = {}
    for choice in profile.rules:
        with suppress(InvalidProfile):
            (held[choice.rule],) = compose([choice]).rules
    return held
