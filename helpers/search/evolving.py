"""GEPA's host side: finds a drill that the incumbent fails, plays what the worker asks for, and counts."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest

from ..evidence.kinds import Kind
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
from .budget import Budget, Spent
from .candidate import Candidate, Engine
from .findings import Finding
from .heuristic import Allowed, changes, kept, remedies
from .protocol import Answer, Ask, Drill, Evolve, Evolved, Option, Part, Permit, Request
from .supervisor import Worker

MAX_PARTS = 3
MINOR = 0.15  # a finding with less than this share of the top one's messages is left for later
PROBES = 8  # drills for each mistake that the incumbent must pass for GEPA to be skipped


class Evolving:
    def __init__(
        self, incumbent: Profile, allowed: Allowed, model: Model, plays_each: int, tasks: Sequence[Case] = ()
    ) -> None:
        """`plays_each` is the most drills that may be played for each mistake worked on."""
        self.plays = 0
        self.played: set[str] = set()
        self.tried: set[Choice] = set()
        self.notes: list[Reason] = []
        self._incumbent, self._allowed, self._model, self._plays_each = incumbent, allowed, model, plays_each
        self._menus: dict[Finding, list[Choice]] = {}  # by part
        self._choices: dict[tuple[str, str], Choice] = {}  # by rule and text
        seen = [case for case in tasks if case.partition in (Partition.TRAINING, Partition.TUNING)]
        self._cases = {case.id: case for case in (*search_cases(), *seen) if case.suits(model.tools)}

    def run(
        self,
        findings: Sequence[Finding],
        view: SafeView,
        worker: Worker,
        reflect: Callable[[Ask], str],
        budget: Budget,
    ) -> Candidate:
        """Raises Refusal, with the reason why GEPA has no candidate."""

        def answer(request: Request) -> Answer:
            if isinstance(request, Ask):
                with suppress(Outage, Refusal):  # GEPA can go on without a ranking
                    return reflect(request)
                return None
            profile = self._profile(request.texts)
            if isinstance(request, Permit):
                return profile is not None
            if profile is None or request.case not in self._cases:
                raise Refusal(Reason.WORKER_FAILED)
            try:
                return self._play(self._cases[request.case], profile)
            except Spent as spent:
                self.notes.append(spent.reason)
                return None

        evolved = worker.run(self._task(findings, view, budget), answer, Evolved)
        if not evolved.reflected:
            self.notes.append(Reason.REFLECTION_UNUSABLE)
        profile = self._profile(evolved.texts)
        if profile is None or not evolved.texts:
            raise Refusal(Reason.GEPA_NO_GAIN)
        chosen = {self._choices[each] for each in evolved.texts.items()}
        targets = dict.fromkeys(each.kind for each, menu in self._menus.items() if chosen.intersection(menu))
        return Candidate(profile=profile, targets=tuple(targets), engine=Engine.GEPA)

    def _task(self, findings: Sequence[Finding], view: SafeView, budget: Budget) -> Evolve:
        # New evidence gives a new order, and so other drills.
        cases = sample(self._cases.values(), len(self._cases), seed=digest(view.canonical()))
        cases.sort(key=lambda case: case.max_calls)
        menus = {each: menu for each in findings if (menu := self._menu(each))}
        shares = {each: each.messages(view) / len(view.messages) for each in menus}
        major = [each for each in menus if shares[each] >= MINOR * max(shares.values())]
        causes = [each for each in major if not each.follows_a_mistake] or major
        showing = {each: found for each in causes if (found := _showing(each, cases))}
        self._menus = {each: menus[each] for each in list(showing)[:MAX_PARTS]}
        baselines = self._probe([showing[each] for each in self._menus])
        self._choices = {
            (choice.rule, RULES[choice.rule].render(choice.wording, choice.parameters)): choice
            for menu in self._menus.values()
            for choice in menu
        }
        first = {(choice.rule, choice.wording): choice for choice in reversed(self._choices.values())}
        return Evolve(
            parts=tuple(
                Part(kind=each.kind, problem=_problem(each), share=shares[each]) for each in self._menus
            ),
            menu=tuple(
                Option(
                    rule=rule,
                    text=text,
                    parts=tuple(n for n, menu in enumerate(self._menus.values()) if choice in menu),
                    variant=first[rule, choice.wording] != choice,
                )
                for (rule, text), choice in self._choices.items()
            ),
            drills={
                case.id: Drill(
                    request=case.request,
                    family=case.family,
                    calls=case.max_calls,
                    parts=tuple(n for n, each in enumerate(self._menus) if case in showing[each]),
                    baseline=baselines.get(case.id),
                )
                for case in cases
            },
            plays=self._plays_left,
            calls=budget.calls_left(),
        )

    def _menu(self, finding: Finding) -> list[Choice]:
        return [
            each for each in remedies(finding) if any(map(self._allowed, changes(self._incumbent, [each])))
        ]

    def _probe(self, drills: Sequence[Sequence[Case]]) -> dict[str, Played]:
        """Plays the incumbent on each part's drills in turn, until it fails one."""
        played: dict[str, Played] = {}
        for case in (case for rank in list(zip_longest(*drills))[:PROBES] for case in rank if case):
            if case.id not in played:
                played[case.id] = self._play(case, self._incumbent)
                if not played[case.id].passed:
                    return played
        raise Refusal(Reason.INCUMBENT_PASSES if played else Reason.NO_DRILLS)

    @property
    def _plays_left(self) -> int:
        return self._plays_each * len(self._menus) - self.plays

    def _play(self, case: Case, profile: Profile) -> Played:
        if self._plays_left <= 0:
            raise Spent(Reason.METRIC_CALLS_SPENT)
        played = play(case, profile.guidance, self._model)
        self.plays += 1
        self.played.add(case.id)
        self.tried.update(profile.rules)
        return played

    def _profile(self, texts: Mapping[str, str]) -> Profile | None:
        """The incumbent with these texts' rules. Only a text from the menu stands for a rule."""
        if not texts:
            return self._incumbent
        with suppress(KeyError, InvalidProfile):
            choices = {rule: self._choices[rule, text] for rule, text in texts.items()}
            profile = compose((kept(self._incumbent) | choices).values())
            return profile if self._allowed(profile) else None
        return None


def _showing(finding: Finding, cases: Sequence[Case]) -> list[Case]:
    """The cases that can show this mistake. Arguments can be wrong only for a tool that the case calls."""
    bearing = bearing_on(cases, [finding.kind])
    if finding.kind is Kind.BAD_ARGUMENTS:
        return [case for case in bearing if finding.tool in case.tools] or bearing
    return bearing


def _problem(finding: Finding) -> str:
    return finding.kind.label + (f" ({finding.tool})" if finding.tool else "")
