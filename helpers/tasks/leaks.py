"""Finds text that should not travel: tasks quoted in a patch, and secrets in an exchange."""

import re
from collections.abc import Container, Iterable, Iterator

from .task import Task

RUN = 6  # words in a row
SHORTEST = 16  # characters, for a field with fewer words; a shorter one is a label or a number, not a quote
MASK = "[secret]"
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")  # Chinese and Japanese have no spaces
_SECRET = re.compile(
    r"""-----BEGIN[ A-Z]{1,20}PRIVATE\ KEY-----.*?(?:-----END[ A-Z]+-----|\Z)
    | \b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|AKIA|AIza|eyJ)[\w.-]{16,}
    | (?P<name>(?i:\b(?:bearer|authorization:\ basic))\ )[\w.~+/=-]{12,}
    | (?P<label>(?i:pass(?:word|wd|phrase)|secret|token|(?:api|access|secret)[\ _-]?key)
        (?:["']?\ {0,3}[:=]\ {0,3}|\ is\ (?=\S{0,80}\d)))(?:"[^"\n]{1,200}"|'[^'\n]{1,200}'|[^\s"',]+)
    | (?P<user>://[^\s:/@]{1,200}:)[^\s@/]{1,200}(?=@)""",
    re.VERBOSE | re.DOTALL,
)


def masked(text: str) -> str:
    """Well-known key formats and labelled passwords. A person still has to read what is left."""
    return _SECRET.sub(lambda found: (found["name"] or found["label"] or found["user"] or "") + MASK, text)


def quoted(patch: str, tasks: Iterable[Task]) -> dict[str, str]:
    """For each task whose text the patch repeats: its id, and the first words that they share."""
    written = runs(patch)
    return {task.id: words for task in tasks if (words := next(shared(written, task), None))}


def runs(patch: str) -> dict[tuple[str, ...], None]:
    """Each run of words that could be a quote, in order."""
    words = _WORD.findall(patch.casefold())
    return {tuple(words[at : at + size]): None for at in range(len(words)) for size in range(1, RUN + 1)}


def shared(written: Container[tuple[str, ...]], task: Task) -> Iterator[str]:
    for field in (task.instruction, task.context, task.reference, *(r.result for r in task.tool_results)):
        own = _WORD.findall(field.casefold())
        for at in range(max(len(own) - RUN + 1, len(field) >= SHORTEST)):
            if tuple(own[at : at + RUN]) in written:
                yield " ".join(own[at : at + RUN])
