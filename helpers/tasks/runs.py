"""A recorded bench run, how two of them differ, and the scoreboard. A run keeps ids and verdicts, no text."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from html import escape
from typing import NamedTuple

from ..evidence.kinds import Kind
from ..values import Ref, Value
from .gates import sign_test
from .task import Split

MAX_DROP = 5  # points
_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Scoreboard</title>
<style>
:root {{ color-scheme: light dark; font: 15px system-ui; margin: 2rem }}
table {{ border-collapse: collapse }}
th, td {{ padding: .3rem .8rem; border-bottom: 1px solid #8884; text-align: left }}
</style>
<h1>Scoreboard</h1>
{runs}
<h2>Tasks that failed in any of the latest {latest} runs</h2>
{tasks}
</html>
"""
LATEST = 10


class Verdict(Value):
    id: str
    split: Split
    passed: bool
    mistake: Kind | None
    tokens: int


class Run(Value):
    name: str
    label: str
    model: str
    guidance: Ref  # a digest of its text
    at: float
    verdicts: Mapping[Ref, Verdict]  # by a digest of the task, so an edited task is another one
    failed_gate: bool = False

    def score(self, split: Split | None = None) -> str:
        passes = [each.passed for each in self.verdicts.values() if split in (None, each.split)]
        return f"{100 * sum(passes) / len(passes):.1f}% ({sum(passes)}/{len(passes)})" if passes else ""


class Difference(NamedTuple):
    before: str
    after: str
    shared: int  # the tasks that both runs have; the rest is about these alone
    points: float
    won: list[str]
    lost: list[str]
    p: float  # two-sided

    @property
    def fails_gate(self) -> bool:
        return -self.points > MAX_DROP


def difference(before: Run, after: Run) -> Difference | None:
    """None if they have no task in common."""
    pairs = [(before.verdicts[task], new) for task, new in after.verdicts.items() if task in before.verdicts]
    if not pairs:
        return None
    won = [new.id for old, new in pairs if new.passed > old.passed]
    lost = [new.id for old, new in pairs if new.passed < old.passed]
    p = min(2 * sign_test(*sorted((len(won), len(lost)), reverse=True)), 1)
    points = 100 * (len(won) - len(lost)) / len(pairs)
    return Difference(before.name, after.name, len(pairs), points, won, lost, p)


def scoreboard(runs: Sequence[Run]) -> str:
    """`runs` has the newest first."""
    summary = [
        [
            *(run.name, run.label, run.model, f"{datetime.fromtimestamp(run.at, UTC):%Y-%m-%d %H:%M}"),
            *map(run.score, (None, *Split)),
            f"{sum(each.tokens for each in run.verdicts.values()):,}",
        ]
        for run in runs
    ]
    latest = runs[:LATEST]
    failed = {task: each.id for run in latest for task, each in run.verdicts.items() if not each.passed}
    cells = [[name, *(_word(run.verdicts.get(task)) for run in latest)] for task, name in failed.items()]
    return _PAGE.format(
        runs=_table(["Run", "Label", "Model", "When (UTC)", "Passed", *Split, "Estimated tokens"], summary),
        tasks=_table(["Task", *(run.label or run.name for run in latest)], cells),
        latest=LATEST,
    )


def _word(verdict: Verdict | None) -> str:
    if verdict is None:
        return ""
    return "passed" if verdict.passed else f"FAILED: {verdict.mistake.label if verdict.mistake else 'Wrong'}"


def _table(head: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return "\n".join(["<table>", row("th", head), *(row("td", cells) for cells in rows), "</table>"])
