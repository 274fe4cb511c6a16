"""What the plays so far say about each option, and which play would say most next.

A job can pay for a few dozen plays, so each has to inform every rule in it. A play fails by one of several
causes: a mistake that its drill can show, or anything else. An option may remove most of a mistake that it is
aimed at. Its rule may cause failures anywhere, and so does its length. Each drill leans towards or away from
each cause. The belief is a population of such explanations, kept in step with the plays by resampling and
Metropolis moves. An array's last axis runs over that population, and the one before it over the causes.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..evidence.kinds import Kind
from ..guidance.catalogue import estimate_tokens
from ..replay.play import Played
from ..search.protocol import Evolve

Rules = frozenset[int]  # options, by their place in the menu
Permits = Callable[[Rules], bool]
Array = NDArray[np.float32]
Numbers = NDArray[np.intp]
Curve = Sequence[tuple[float, float]]  # a distribution, as points of its quantile function

# What is assumed before any play. It is not measured on real models, and is close to what the benchmark's
# simulated agents are drawn from, with wider tails.
WORKS, VARIANT_WORKS, FAVOURITE_WORKS = 0.3, 0.1, 0.4  # the chance that an option removes most of a mistake
MISTAKE_RATE: Curve = ((0, 0.01), (0.1, 0.3), (0.95, 0.9), (1, 0.999))  # on the drills that can show it
OTHERWISE_PASSED: Curve = ((0, 0.02), (0.05, 0.88), (1, 0.999))
KEPT_BY_RULE: Curve = ((0, 0.3), (0.01, 0.75), (0.15, 0.95), (0.16, 1), (1, 1))  # of those passes
LOSS_PER_TOKEN = 0.0001
STEADY = 0.7  # how often a drill goes the way that it leans, and not by a fresh draw

SAMPLES = 1000
ECHO = 0.1  # a model treats a family's drills much alike, so each new one says this much less
STAKE = 0.55  # times the root of a mistake's share of messages, so that a rare one is still worth a rule
WORTH_TRYING = 0.005  # what an option must stand to gain, as a share of the score
WORTH_PLAYING = 1e-7  # the variance of gains that a call must explain, likewise
PASSED, OTHER = -2, -1  # the outcomes that name no part. As a cause, OTHER is the last
# A play always names these. Any other mistake may pass for a sound call that did the wrong thing.
MALFORMED = {Kind.MISFORMATTED_REPLY, Kind.BROKEN_CALL, Kind.UNKNOWN_TOOL, Kind.BAD_ARGUMENTS}


class Beliefs:
    def __init__(self, task: Evolve) -> None:
        self.plays: dict[tuple[Rules, str], Played] = {}
        self._menu, self._parts, self._random = task.menu, task.parts, np.random.default_rng(0)
        self._names, self._drills = list(task.drills), list(task.drills.values())
        causes = range(len(task.parts) + 1)
        self._shows = np.array([np.isin(causes, [*each.parts, causes[OTHER]]) for each in self._drills])
        self._may_hide = np.array([*(part.kind not in MALFORMED for part in task.parts), True])
        self._stakes = np.array([[STAKE * part.share**0.5] for part in task.parts], np.float32)
        # Logarithms that add up over a profile's options: for a mistake its chance, and for OTHER the chance
        # of escaping it. The last row is the incumbent, which is in every profile.
        self._effects = np.zeros((len(task.menu) + 1, len(causes), SAMPLES), np.float32)
        self._lengths = np.zeros((len(task.menu) + 1, len(causes), 1), np.float32)
        self._lengths[:-1, OTHER, 0] = [-LOSS_PER_TOKEN * estimate_tokens(each.text) for each in task.menu]
        self._leanings = self._uniform(len(self._drills), len(causes), SAMPLES)
        self._members = np.zeros((0, len(task.menu) + 1), np.float32)  # these three are by play
        self._played, self._outcomes = np.zeros(0, np.intp), np.zeros(0, np.intp)
        self._distinct = 1.0  # the share of the population that resampling has left
        self.favour(())
        for name, drill in task.drills.items():
            if drill.baseline:
                self.observe(Rules(), name, drill.baseline)

    def favour(self, ranking: Sequence[int]) -> None:
        """Expect more of these options, and most of the first. Call it before any option has played."""
        incumbent = (len(self._menu),)
        self._priors: dict[tuple[tuple[int, ...], int], Curve] = {(incumbent, OTHER): OTHERWISE_PASSED}
        self._priors |= {(incumbent, part): MISTAKE_RATE for part in range(len(self._parts))}
        for number, option in enumerate(self._menu):
            works = VARIANT_WORKS if option.variant else WORKS
            if number in ranking:
                works = WORKS + (FAVOURITE_WORKS - WORKS) / (1 + ranking.index(number))
            left = ((0, 0.01), (works, 0.35), (works + 0.02, 0.9), (1, 1))
            self._priors |= {((number,), part): left for part in option.parts}
            same_rule = tuple(other for other, each in enumerate(self._menu) if each.rule == option.rule)
            self._priors[same_rule, OTHER] = KEPT_BY_RULE
        self._move()

    def observe(self, rules: Rules, drill: str, played: Played) -> None:
        self.plays[rules, drill] = played
        number = self._names.index(drill)
        named = (part for part in self._drills[number].parts if self._parts[part].kind is played.mistake)
        members = np.isin(range(len(self._effects)), [*rules, len(self._menu)])
        self._members = np.vstack([self._members, members])
        self._played = np.append(self._played, number)
        self._outcomes = np.append(self._outcomes, PASSED if played.passed else next(named, OTHER))
        weights = np.exp(self._fit(np.array([-1]))[0].astype(float))
        weights /= weights.sum()
        kept = np.searchsorted(weights.cumsum(), (np.arange(SAMPLES) + self._random.random()) / SAMPLES)
        self._effects = self._effects.take(kept, -1, mode="clip")
        self._leanings = self._leanings.take(kept, -1, mode="clip")
        self._distinct /= SAMPLES * (weights**2).sum()
        if self._distinct < 0.8:
            self._move()

    def score(self, rules: Rules) -> float:
        """The expected share of tasks done right."""
        return float(self._value(self._logs(rules)).mean())

    def best(self, permits: Permits, optimism: float = 0) -> Rules:
        """Adds options while one is expected to gain, given `optimism` standard deviations of credit."""
        rules = Rules()
        while True:
            logs = self._logs(rules)
            gains = self._value(logs + (self._effects + self._lengths)[:-1]) - self._value(logs)
            hopes = gains.mean(-1) + optimism * gains.std(-1)
            hopes *= gains.clip(0).mean(-1) > WORTH_TRYING * self.score(rules)
            taken = {self._menu[each].rule for each in rules}
            ranked = (int(each) for each in np.argsort(-hopes) if hopes[each] > 0)
            larger = (rules | {each} for each in ranked if self._menu[each].rule not in taken)
            if (found := next(filter(permits, larger), None)) is None:
                return rules
            rules = found

    def next_play(self, rivals: Iterable[Rules], permits: Permits) -> tuple[Rules, str] | None:
        """The play that, for its model calls, explains most about what the rivals' options gain.

        It may be a rival, a rival less one option, that option alone, or the incumbent.
        """
        # How often the incumbent errs hardly changes which option is best, so no play is spent on that.
        usual = np.log(np.exp(self._effects[-1]).mean(-1, keepdims=True)) - self._effects[-1]
        profiles, gains = {Rules()}, {}
        for rules in rivals:
            for option in rules:
                rest = rules - {option}
                profiles |= {rules, *filter(permits, (rest, Rules([option])))}
                gains[option] = self._value(self._logs(rules) + usual) - self._value(self._logs(rest) + usual)
        doubts = np.array([each - each.mean() for each in gains.values()]).reshape(-1, SAMPLES)
        doubts /= self.score(Rules())
        played = sorted(set(self._played.tolist()))
        # Drills that have not played differ only in their family, what they can show and what they cost.
        unplayed = [(number, each) for number, each in enumerate(self._drills) if number not in played]
        firsts = {(each.family, each.parts, each.calls): number for number, each in reversed(unplayed)}
        drills = np.array([*played, *firsts.values()], np.intp)
        calls = np.array([self._drills[each].calls for each in drills])
        seen = Counter(self._drills[each].family for each in played)
        echoes = np.array(
            [1 + ECHO * (each not in played) * seen[self._drills[each].family] for each in drills]
        )
        worth = {}
        for rules in sorted(profiles, key=sorted):
            passing = self._passing(_chances(self._logs(rules)), drills, len(played))
            rate = passing.mean(-1)
            explained = ((passing @ doubts.T / SAMPLES) ** 2).sum(-1) / (rate * (1 - rate) + 0.001)
            for drill, each in zip(drills, explained / echoes / (1 + (calls - 1) * rate), strict=True):
                if each > WORTH_PLAYING and (rules, self._names[drill]) not in self.plays:
                    worth[rules, self._names[drill]] = each
        return max(worth, key=worth.__getitem__, default=None)

    def _logs(self, rules: Rules) -> Array:
        rows = [*sorted(rules), -1]
        logs: Array = self._effects[rows].sum(0) + self._lengths[rows].sum(0)
        return logs

    def _value(self, logs: Array) -> Array:
        factors = np.exp(logs)
        value: Array = factors[..., OTHER, :] * (1 - self._stakes * factors[..., :OTHER, :]).prod(-2)
        return value

    def _passing(self, chances: Array, drills: Numbers, leaning: int | None = None) -> Array:
        """The chance that no cause fails each drill. Only the first `leaning` are known to lean any way."""
        chances = chances * self._shows[drills, :, None]
        passing: Array = (1 - chances).prod(-2)
        leans = (self._leanings[drills[:leaning]] >= chances[:leaning]).all(-2)
        passing[:leaning] += STEADY * (leans - passing[:leaning])
        return passing

    def _fit(self, plays: Numbers) -> Array:
        """The log-likelihood of each of these plays."""
        members, outcomes = self._members[plays], self._outcomes[plays, None]
        chances = _chances(np.tensordot(members, self._effects, 1) + np.tensordot(members, self._lengths, 1))
        named = outcomes == np.arange(len(self._may_hide))
        suspects = (outcomes == PASSED) | named | ((outcomes == OTHER) & self._may_hide)
        passing = self._passing(chances * suspects[..., None], self._played[plays])
        fit: Array = np.log(np.where(outcomes == PASSED, passing, 1 - passing).clip(1e-9))
        return fit

    def _move(self) -> None:
        """Draws each unknown afresh from its prior, and keeps the new value as far as it fits the plays."""
        self._distinct = 1.0
        every = np.arange(len(self._played))
        fit = self._fit(every)
        for (options, cause), curve in self._priors.items():
            old = self._effects[options[0], cause].copy()
            # Evenly spread, so that options that have not played differ by their priors and not by chance.
            quantiles = (self._random.permutation(SAMPLES) + 0.5) / SAMPLES
            self._effects[options, cause] = np.log(np.interp(quantiles, *np.transpose(curve)))
            plays = np.flatnonzero(self._members[:, options].any(1) & self._shows[self._played, cause])
            if plays.size:
                new = self._fit(plays)
                stays = np.log(self._uniform(SAMPLES)) > (new - fit[plays]).sum(0)
                self._effects[options, cause] = np.where(stays, old, self._effects[options[0], cause])
                fit[plays] = np.where(stays, fit[plays], new)
        by_drill = (np.arange(len(self._drills))[:, None] == self._played).astype(np.float32)
        for cause in range(len(self._may_hide)):
            old = self._leanings[:, cause].copy()
            self._leanings[:, cause] = self._uniform(*old.shape)
            new = self._fit(every)
            stays = np.log(self._uniform(*old.shape)) > by_drill @ (new - fit)
            self._leanings[:, cause] = np.where(stays, old, self._leanings[:, cause])
            fit = np.where(stays[self._played], fit, new)

    def _uniform(self, *shape: int) -> Array:
        return 1 - self._random.random(shape, np.float32)


def _chances(logs: Array) -> Array:
    chances = np.exp(logs)
    chances[..., OTHER, :] = 1 - chances[..., OTHER, :]
    return chances
