"""A profile is a few rules from the catalogue and the exact text that they add to the system prompt."""

from collections.abc import Iterable
from itertools import product, zip_longest

from ..evidence.kinds import Kind
from ..values import Value
from .catalogue import RULES, Parameters, Rule, estimate_tokens
from .patch import Patch

MAX_RULES = 4
HEADING = "## Working rules"


class InvalidProfile(ValueError):
    """The choices are not ones that the catalogue allows."""


class Choice(Value):
    rule: str
    wording: int = 0
    parameters: Parameters = ()  # `compose` gives defaults to those left out


class Profile(Value):
    """Loading one never consults the catalogue, so a proven profile outlives changes to it.

    For the same reason, take choices from untrusted sources and `compose` them, never whole profiles.
    """

    rules: tuple[Choice, ...] = ()
    guidance: str = ""
    patch: Patch | None = None

    @property
    def patch_text(self) -> str:
        return self.patch.text if self.patch else ""

    def keeping_patch_of(self, incumbent: "Profile") -> "Profile":
        """A change of rules leaves the other slot as it is."""
        return self.model_copy(update={"patch": incumbent.patch})


NULL = Profile()


def compose(choices: Iterable[Choice]) -> Profile:
    """The profile for these choices, the same in whatever order they come. Raises InvalidProfile."""
    checked = [_checked(choice) for choice in choices]
    by_rule = {choice.rule: choice for choice in checked}
    if len(by_rule) < len(checked):
        raise InvalidProfile("A profile may use each rule only once.")
    if len(by_rule) > MAX_RULES:
        raise InvalidProfile(f"A profile holds at most {MAX_RULES} rules, not {len(by_rule)}.")
    if not by_rule:
        return NULL
    rules = tuple(by_rule[name] for name in RULES if name in by_rule)
    lines = [f"- {RULES[choice.rule].render(choice.wording, choice.parameters)}" for choice in rules]
    return Profile(rules=rules, guidance="\n".join([HEADING, *lines]))


def tokens(profile: Profile) -> int:
    """An estimate of what the profile adds to every model call."""
    return estimate_tokens(profile.guidance)


def options(kind: Kind, tool: str | None = None) -> list[Choice]:
    """Every choice that targets this failure, best first.

    Each rule's best choice comes before any rule's second best. Given the tool that failed, rules about
    other tools are left out.
    """
    ranked = [
        variants(rule, tool)
        for rule in RULES.values()
        if kind in rule.targets and (tool is None or not rule.tools or tool in rule.tools)
    ]
    return [choice for rank in zip_longest(*ranked) for choice in rank if choice]


def variants(rule: Rule, tool: str | None = None) -> list[Choice]:
    """The rule in each wording and with each value of its parameters, held to one tool if given."""
    settings = [
        [(name, value) for value in values if name != "tool" or tool in (None, value)]
        for name, values in sorted(rule.parameters.items())
    ]
    return [
        Choice(rule=rule.id, wording=wording, parameters=parameters)
        for parameters in product(*settings)
        for wording in range(len(rule.wordings))
    ]


def _checked(choice: Choice) -> Choice:
    # The messages repeat nothing from the choice, which may have been written by a model.
    rule = RULES.get(choice.rule)
    if rule is None:
        raise InvalidProfile("The catalogue has no such rule.")
    parameters = tuple(sorted(dict(rule.defaults + choice.parameters).items()))
    complete = Choice(rule=rule.id, wording=choice.wording, parameters=parameters)
    if complete not in variants(rule):
        raise InvalidProfile(f"Rule {rule.id} has no such wording or parameter value.")
    return complete
