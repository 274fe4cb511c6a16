"""GEPA's host side: finds drills that the incumbent fails, plays what the worker asks for, and counts."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from ..evidence.summary import SafeView
from ..guidance.catalogue import RULES
from ..guidance.profile import Choice, InvalidProfile, Profile, compose
from ..reasons import Reason, Refusal
from ..replay.case import Case, Partition
from ..replay.comparison import sample
from ..replay.drills import bearing_on, search_cases
from ..replay.model import Model, Outage
from ..replay.play import Played, play
from ..values import digest
from .budget import Spent
from .candidate import Candidate, Engine
from .findings import Finding
from .heuristic import Allowed, changes, kept, remedies
from .protocol import Answer, Ask, Baseline, Evolve, Evolved, Part, Request
from .supervisor import Worker

MAX_PARTS = 3
MINOR = 0.25  # a finding with less than this share of the top one's messages is left for later
NOT_ALLOWED = Played(False, None, "This combination of rules is not allowed.", 0)


class Evolving:
    def __init__(
        self, incumbent: Profile, allowed: Allowed, model: Model, max_plays: int, tasks: Sequence[Case] = ()
    ) -> None:
        self.plays = 0
        self.played: set[str] = set()
        self.notes: list[Reason] = []
        self._incumbent, self._allowed, self._model, self._max_plays = incumbent, allowed, model, max_plays
        self._depth = max(2, max_plays // 12)  # the failed drills that a rule has to fix
        self._findings: dict[str, Finding] = {}  # these two are by part
        self._menus: dict[str, dict[str, Choice]] = {}
        seen = [case for case in tasks if case.partition in (Partition.TRAINING, Partition.TUNING)]
        self._cases = {case.id: case for case in (*search_cases(), *seen) if case.suits(model.tools)}

    def run(
        self, findings: Sequence[Finding], view: SafeView, worker: Worker, reflect: Callable[[Ask], str]
    ) -> Candidate:
        """Raises Refusal, with the reason why GEPA has no candidate."""

        def answer(request: Request) -> Answer:
            if not isinstance(request, Ask):
                return self._try(request.texts, request.case)
            try:
                return reflect(request)
            except (Outage, Refusal):  # GEPA can go on without a ranking
                return None

        evolved = worker.run(self._task(findings, view), answer, Evolved)
        if not evolved.reflected:
            self.notes.append(Reason.REFLECTION_UNUSABLE)
        profile = self._profile(evolved.texts)
        if profile is None or not any(evolved.texts.values()):
            raise Refusal(Reason.GEPA_NO_GAIN)
        targets = dict.fromkeys(self._findings[name].kind for name, text in evolved.texts.items() if text)
        return Candidate(profile=profile, targets=tuple(targets), engine=Engine.GEPA)

    def _task(self, findings: Sequence[Finding], view: SafeView) -> Evolve:
        menus = {finding: menu for finding in findings if (menu := self._menu(finding))}
        weights = {finding: finding.messages(view) for finding in menus}
        major = [each for each in menus if weights[each] >= MINOR * max(weights.values())]
        causes = [each for each in major if not each.follows_a_mistake] or major
        drills = {each: self._drills(each, view) for each in causes[:MAX_PARTS]}
        played = self._probe(drills)
        self.played = set(played)
        parts = {}
        for name, finding in ((str(number), each) for number, each in enumerate(drills)):
            if failed := self._failed(finding, played):
                passed = [case.id for case in drills[finding] if case.id in played and played[case.id].passed]
                self._findings[name], self._menus[name] = finding, menus[finding]
                parts[name] = Part(
                    problem=finding.kind.label + (f" ({finding.tool})" if finding.tool else ""),
                    weight=weights[finding],
                    menu=tuple(menus[finding]),
                    cases=(*failed[: self._depth + 1], *passed[: self._depth - 1]),
                )
        if not parts:
            raise Refusal(Reason.INCUMBENT_PASSES if played else Reason.NO_DRILLS)
        used = (case for part in parts.values() for case in part.cases)
        cases = {case: Baseline(request=self._cases[case].request, played=played[case]) for case in used}
        return Evolve(parts=parts, cases=cases)

    def _menu(self, finding: Finding) -> dict[str, Choice]:
        return {
            RULES[choice.rule].render(choice.wording, choice.parameters): choice
            for choice in remedies(finding)
            if any(map(self._allowed, changes(self._incumbent, [choice])))
        }

    def _probe(self, drills: Mapping[Finding, Sequence[Case]]) -> dict[str, Played]:
        """Plays the incumbent on each finding's drills until it has shown that mistake often enough."""
        played: dict[str, Played] = {}
        for finding, cases in drills.items():
            for case in cases[: 4 * self._depth]:
                if len(self._failed(finding, played)) >= self._depth or self.plays >= self._max_plays / 2:
                    break
                if case.id not in played:
                    played[case.id] = play(case, self._incumbent.guidance, self._model)
                    self.plays += 1
        return played

    def _failed(self, finding: Finding, played: Mapping[str, Played]) -> list[str]:
        """The drills that failed by this mistake, then those that bear on it and failed by no named one."""
        return [
            case
            for mistake in (finding.kind, None)
            for case, result in played.items()
            if not result.passed and result.mistake is mistake and finding.kind in self._cases[case].kinds
        ]

    def _drills(self, finding: Finding, view: SafeView) -> list[Case]:
        """Those that use the finding's tool come first. New evidence gives a new order."""
        cases = bearing_on(self._cases.values(), [finding.kind])
        mixed = sample(cases, len(cases), seed=digest(view.canonical()))
        return sorted(mixed, key=lambda case: finding.tool not in _tools(case))

    def _try(self, texts: Mapping[str, str], case: str) -> Played | None:
        profile = self._profile(texts)
        if profile is None or case not in self._cases:
            return NOT_ALLOWED
        try:
            if self.plays >= self._max_plays:
                raise Spent(Reason.METRIC_CALLS_SPENT)
            played = play(self._cases[case], profile.guidance, self._model)
        except Spent as spent:
            self.notes.append(spent.reason)
            return None
        self.plays += 1
        return played

    def _profile(self, texts: Mapping[str, str]) -> Profile | None:
        """The incumbent with these texts' rules. Only a text from its part's menu stands for a rule."""
        with suppress(KeyError, InvalidProfile):
            choices = [self._menus[name][text] for name, text in texts.items() if text]
            profile = compose((kept(self._incumbent) | {each.rule: each for each in choices}).values())
            return profile if self._allowed(profile) else None
        return None


def _tools(case: Case) -> set[str]:
    return {step.example.tool for step in (*case.steps, case.check)}
