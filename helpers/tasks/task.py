"""A task as a person writes it, and the replay case that it stands for."""

import re
from enum import StrEnum
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from ..evidence.kinds import Kind
from ..reasons import Reason, Refusal
from ..replay.case import Case, Partition, Pattern, Step
from ..replay.judges import Judge, Judged
from ..replay.model import Call
from ..values import Value

MAX_TEXT = 20_000  # characters in one field
MAX_PATTERN = 1000
MAX_RESULTS = 10
ANY_REPLY = (
    Kind.MISFORMATTED_REPLY,
    Kind.BROKEN_CALL,
    Kind.UNKNOWN_TOOL,
    Kind.BAD_ARGUMENTS,
)  # can show these

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_TEXT)]


class BadTasks(Refusal):
    """The message names the line and the cause, and repeats none of the file's text."""

    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(Reason.TASKS_INVALID, f"Line {line}: {cause}" if line else cause)
        self.line = line


class Split(StrEnum):
    TRAIN = "train"
    VAL = "val"
    TEST = "test"
    CONTROL = "control"


PARTITIONS = {
    Split.TRAIN: Partition.TRAINING,
    Split.VAL: Partition.TUNING,
    Split.TEST: Partition.HOLDOUT,
    Split.CONTROL: Partition.CONTROL,
}


def identifier(text: object) -> object:
    """`Task Type` and `task-type` both mean `task_type`."""
    return re.sub(r"[\s-]+", "_", text.strip().casefold()) if isinstance(text, str) else text


def _split(text: object) -> object:
    word = identifier(text)
    return {"training": "train", "validation": "val"}.get(str(word), word)


def _names(given: object) -> object:
    return [name for name in re.split("[,;|\n]", given) if name.strip()] if isinstance(given, str) else given


def _results(given: object) -> object:
    if isinstance(given, str):
        raise ValueError('name the tool, as in {"text_editor": "its result"}')
    return [{"tool": k, "result": v} for k, v in given.items()] if isinstance(given, dict) else given


class ToolResult(Value):
    tool: Name
    result: Text = ""


class Task(Value):
    id: Name
    instruction: Text = Field(min_length=1)
    reference: Text = Field(min_length=1)
    context: Text = ""
    task_type: Name | None = None
    source_sessions: Annotated[tuple[Name, ...], BeforeValidator(_names)] = Field(default=(), max_length=100)
    split: Annotated[Split | None, BeforeValidator(_split)] = None
    judge: Annotated[Judge, BeforeValidator(identifier)] = Judge.CONTAINS
    tool_results: Annotated[tuple[ToolResult, ...], BeforeValidator(_results)] = Field(
        default=(), max_length=MAX_RESULTS
    )

    @model_validator(mode="after")
    def _reference_suits_judge(self) -> Self:
        if self.judge is Judge.TOOL_CALLED and not re.fullmatch(r"[\w.-]+", self.reference):
            raise ValueError("with the judge tool_called, the reference is the name of one tool")
        if self.judge is Judge.REGEX:
            if len(self.reference) > MAX_PATTERN:
                raise ValueError(f"a pattern has at most {MAX_PATTERN} characters")
            try:
                re.compile(self.reference)
            except (re.error, RecursionError, OverflowError):
                raise ValueError("the reference is not a valid regular expression") from None
        return self

    @property
    def request(self) -> str:
        """All that the model under test is told."""
        return f"{self.instruction}\n\n{self.context}".strip()

    def case(self, ref: str, family: str) -> Case:
        """The model may ask for any of the scripted results, in their order, on its way to the answer."""
        assert self.split
        last = self.reference if self.judge is Judge.TOOL_CALLED else "response"
        steps = [
            Step(
                accept=(Pattern(each.tool, {}),),
                example=Call(each.tool, {}),
                result=each.result,
                optional=True,
            )
            for each in self.tool_results
            if each.tool != last
        ]
        check = Judged(
            accept=(Pattern(last, {}),), example=Call(last, {}), judge=self.judge, reference=self.reference
        )
        return Case(
            id=ref,
            family=family,
            partition=PARTITIONS[self.split],
            kinds=ANY_REPLY,
            request=self.request,
            steps=tuple(steps),
            check=check,
        )
