"""The scenarios, and what each must show."""

from typing import NamedTuple

from .traffic import Model, Scenario


class Row(NamedTuple):
    name: str
    scenario: Scenario
    at_least: float = 0.0  # the share promoted
    at_most: float = 1.0
    messages: int | None = None  # the largest median
    treated: int | None = None  # the largest median of messages given to the candidate


def rates(incumbent: float, candidate: float) -> Scenario:
    return Scenario(Model(incumbent), Model(candidate))


def _costly(candidate: Model) -> Scenario:
    return Scenario(Model(0.3), candidate)


HALVED, DEMO = rates(0.3, 0.15), rates(0.5, 0.05)
ONE_KIND = Scenario(Model(0.15, 0.25), Model(0.03, 0.25))
LONG = rates(0.1, 0.05)._replace(steps=50)

EQUAL = [
    Row(f"equal at {rate:.0%}{name}", scenario, at_most=0.05)
    for rate in (0.05, 0.2, 0.5)
    for name, scenario in (
        ("", rates(rate, rate)),
        (", drift", rates(rate, rate)._replace(drift=True)),
        (", good and bad chats", rates(rate, rate)._replace(chats=True)),
        (", late outcomes", rates(rate, rate)._replace(late=True)),
    )
]
TARGETS = [
    Row("20% to 30%", rates(0.2, 0.3), at_most=0.01),
    Row("30% to 60%", rates(0.3, 0.6), at_most=0.005, treated=12),
    Row("30% to 15%", HALVED, at_least=0.9, messages=170),
    Row("50% to 20%", rates(0.5, 0.2), at_least=0.95, messages=75),
    Row("target 15% to 3%, others 25%", ONE_KIND, at_least=0.85, messages=230),
    Row("target 15% to 3%, others 18% to 38%", Scenario(Model(0.15, 0.18), Model(0.03, 0.38)), at_most=0.05),
    Row("50 steps, 10% to 5% a step", LONG, at_least=0.9, messages=80),
    Row("fewer mistakes by using no tools", _costly(Model(0.3, idle=1.0)), at_most=0.01),
    Row("the same, on half the messages", _costly(Model(0.3, idle=0.5)), at_most=0.01),
]
OTHER_RATES = [
    Row("50% to 5%", DEMO),
    Row("90% to 70%", rates(0.9, 0.7)),
    Row("60% to 45%", rates(0.6, 0.45)),
    Row("30% to 20%", rates(0.3, 0.2)),
    Row("10% to 5%", rates(0.1, 0.05)),
    Row("5% to 1%", rates(0.05, 0.01)),
    Row("30% to 15%, good and bad chats", HALVED._replace(chats=True)),
]
GUARDRAILS = [
    Row("target 15% to 3%, others 25% to 34% (no net gain)", Scenario(Model(0.15, 0.25), Model(0.03, 0.343))),
    Row("30% to 22%, by no tools on a quarter of messages", _costly(Model(0.3, idle=0.25))),
    Row("30% to 15%, hard failures 1% to 15%", _costly(Model(0.15, hard_failure=0.15))),
    Row("30% to 15%, hard failures 1% to 5%", _costly(Model(0.15, hard_failure=0.05))),
    Row("30% to 15%, stops 3% to 20%", _costly(Model(0.15, stopped=0.2))),
    Row("30% to 15%, thumbs-down 2% to 20%", _costly(Model(0.15, thumbs_down=0.2))),
    Row("30% to 15%, 2 times the tokens", _costly(Model(0.15, tokens=2.0))),
    Row("30% to 15%, 1.6 times the tokens", _costly(Model(0.15, tokens=1.6))),
    Row("30% to 15%, 1.1 times the tokens", _costly(Model(0.15, tokens=1.1))),
]

# A name, the scenario, messages until the rule turns, and what it turns into.
TURNS = [
    ("50% to 5%, then 90% at once", DEMO, 0, Model(0.9)),
    ("30% to 15%, then 60% after 300 messages", HALVED, 300, Model(0.6)),
    ("30% to 15%, then 45% at once", HALVED, 0, Model(0.45)),
    ("30% to 15%, then 30% (useless) at once", HALVED, 0, Model(0.3)),
]
GOOD_RULES = [
    ("30% to 15%", HALVED),
    ("target 15% to 3%, others 25%", ONE_KIND),
    ("30% to 20%", rates(0.3, 0.2)),
]
MOST_GOOD_UNDONE = 0.05
USELESS, MOST_USELESS_YEARS = rates(0.2, 0.2), 0.1
CARRY_OVER, BLOCK_SIZES = (0.0, 0.25, 0.5), (1, 3)
FORECASTS, FORECAST_AFTER = [("30% to 15%", HALVED), ("50% to 5%", DEMO), ("equal at 20%", USELESS)], 20
