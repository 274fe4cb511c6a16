"""The subcommands of a0_tasks.py that work on files alone: check, bench, diff and scoreboard."""

import secrets
import sys
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from pydantic import ValidationError

from ..guidance.patch import joined
from ..guidance.profile import Choice, InvalidProfile, Profile, compose
from ..reasons import Reason, Refusal
from ..replay.case import Case
from ..tasks import files, runs
from ..tasks.runs import Run, Verdict
from ..tasks.scoring import Tested
from ..tasks.splits import place
from ..tasks.task import Split, Task
from ..values import digest
from .subcommand import Subcommand, state_of


def read_file(path: Path) -> files.TaskFile:
    with path.open("rb") as file:
        return files.read(path.name, file.read(files.MAX_BYTES + 1))


def placed(file: files.TaskFile) -> list[tuple[Task, str]]:
    """Each task with the split that a first upload would give it, and its family."""
    return [(task, family) for task, family, _ in place(file.tasks, file.lines, {}, {})]


def case_of(task: Task, family: str) -> Case:
    return task.case(digest(task.model_copy(update={"split": None}).canonical()), family)


def patch_text(arguments: Namespace) -> str:
    return str(arguments.patch.read_text(encoding="utf-8-sig").strip()) if arguments.patch else ""


def rules_of(arguments: Namespace) -> Profile:
    try:
        return compose(Choice(rule=rule) for rule in arguments.rule)
    except InvalidProfile as error:
        raise Refusal(Reason.SCHEMA_INVALID, f"--rule: {error}") from None


def check(arguments: Namespace) -> dict[str, object]:
    """Read a task file and print what it holds, or the line and cause of what is wrong."""
    file = read_file(arguments.file)
    tasks = [task for task, _ in placed(file)]
    return {
        "tasks": len(tasks),
        "splits": dict(sorted(Counter(str(task.split) for task in tasks).items())),
        "ignored_fields": file.ignored,
        "items": [task.model_dump(mode="json") for task in tasks],
    }


def bench(arguments: Namespace) -> dict[str, object]:
    """Score a model, with any rules and patch, on a task file, and record the run."""
    tasks = [each for each in placed(read_file(arguments.file)) if arguments.split in (None, each[0].split)]
    if not tasks:
        raise Refusal(Reason.TASKS_INVALID, f"No task is in {arguments.split}.")
    guidance = joined(patch_text(arguments), rules_of(arguments).guidance)
    earlier = [_find(arguments, arguments.baseline)] if arguments.baseline else _recorded(arguments)
    tested: Tested = arguments.connect(arguments)
    verdicts, skipped = {}, []
    for number, (task, family) in enumerate(tasks, 1):
        show_progress(number, len(tasks))
        case = case_of(task, family)
        if not case.suits(tested.model.tools):
            skipped.append(task.id)
            continue
        got = tested.attempt(case, guidance).model_dump(include={"passed", "mistake", "tokens"})
        verdicts[case.id] = Verdict.model_validate({"id": task.id, "split": task.split, **got})
    if not verdicts:
        tools = ", ".join(sorted(tested.model.tools))
        raise Refusal(Reason.TASKS_INVALID, f"Each names a tool that this agent lacks. It has {tools}.")
    run = Run(
        name=f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}",
        label=arguments.label,
        model=tested.name,
        guidance=digest(guidance),
        at=time.time(),
        verdicts=verdicts,
    )
    baselines = (each for each in earlier if arguments.baseline or not each.failed_gate)
    change = next(filter(None, (runs.difference(each, run) for each in baselines)), None)
    run = run.model_copy(update={"failed_gate": bool(arguments.gate and change and change.fails_gate)})
    _folder(arguments).mkdir(parents=True, exist_ok=True)
    (_folder(arguments) / f"{run.name}.json").write_text(run.canonical(), encoding="utf-8")
    if arguments.baseline and not change:
        raise Refusal(Reason.TASKS_INVALID, "The baseline has none of these tasks.")
    return {
        "ok": not run.failed_gate,
        "run": run.name,
        "tasks": len(verdicts),
        "skipped": skipped,
        "passed": sum(each.passed for each in verdicts.values()),
        "scores": {split: score for split in Split if (score := run.score(split))},
        "change": change and change._asdict(),
    }


def diff(arguments: Namespace) -> dict[str, object]:
    """Compare two runs case by case."""
    change = runs.difference(_find(arguments, arguments.before), _find(arguments, arguments.after))
    if change is None:
        raise Refusal(Reason.TASKS_INVALID, "These runs have no task in common.")
    return {"ok": not (arguments.gate and change.fails_gate), **change._asdict()}


def scoreboard(arguments: Namespace) -> dict[str, object]:
    """Write all recorded runs as one HTML page."""
    recorded = _recorded(arguments)
    arguments.out.write_text(runs.scoreboard(recorded), encoding="utf-8")
    return {"runs": len(recorded), "page": str(arguments.out)}


def show_progress(done: int, most: int) -> None:
    if sys.stderr.isatty():
        print(f"{done} of {most}", end="\r", file=sys.stderr)


def _folder(arguments: Namespace) -> Path:
    return Path(arguments.runs or state_of(arguments).folder / "bench")


def _recorded(arguments: Namespace) -> list[Run]:
    found = []
    for path in _folder(arguments).glob("*-*-*.json"):
        try:
            found.append(Run.model_validate_json(path.read_bytes()))
        except ValidationError:
            raise Refusal(Reason.RECORD_UNVERIFIED, f"{path.name} is not a recorded run.") from None
    return sorted(found, key=lambda run: -run.at)


def _find(arguments: Namespace, name: str) -> Run:
    run = next((run for run in _recorded(arguments) if name in (run.name, run.label)), None)
    if run is None:
        raise Refusal(Reason.SCHEMA_INVALID, f"No recorded run has the name or label {name!r}.")
    return run


def file_flag(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="tasks as JSON, JSONL, YAML or CSV")


def model_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--base-url", help="an OpenAI-compatible API; its key is read from MODEL_API_KEY")
    parser.add_argument("--model", help="the model's name there")
    parser.add_argument(
        "--grader", default="", help="the model there that grades rubrics and reflects (default: --model)"
    )
    parser.add_argument("--max-tokens", type=int, default=2048, help="the limit on each reply")
    parser.add_argument("--project", help="an Agent Zero project, by its folder's name")
    parser.add_argument("--rule", action="append", default=[], help="a rule from the catalogue; repeatable")
    parser.add_argument("--patch", type=Path, metavar="FILE", help="the text of a patch")


def _runs_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--runs", type=Path, metavar="DIR", help="where runs are kept (default: state/bench)")


def _gate_flags(parser: ArgumentParser) -> None:
    _runs_flag(parser)
    parser.add_argument(
        "--gate", action="store_true", help=f"exit 1 on a drop of over {runs.MAX_DROP} points"
    )


def _bench_flags(parser: ArgumentParser) -> None:
    for add in (file_flag, model_flags, _gate_flags):
        add(parser)
    parser.add_argument("--split", type=Split, choices=list(Split), help="score this split alone")
    parser.add_argument("--label", default="", help="a name for the run")
    parser.add_argument("--baseline", metavar="RUN", help="default: the latest run that failed no gate")


def _diff_flags(parser: ArgumentParser) -> None:
    _gate_flags(parser)
    for name in ("before", "after"):
        parser.add_argument(name, help="a run's name, or a label for its latest run")


def _scoreboard_flags(parser: ArgumentParser) -> None:
    _runs_flag(parser)
    parser.add_argument("--out", type=Path, default=Path("scoreboard.html"), metavar="FILE")


SUBCOMMANDS = {
    "check": Subcommand(check, file_flag),
    "bench": Subcommand(bench, _bench_flags),
    "diff": Subcommand(diff, _diff_flags),
    "scoreboard": Subcommand(scoreboard, _scoreboard_flags),
}
