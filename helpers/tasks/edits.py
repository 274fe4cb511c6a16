"""The few small edits that one step of training may make to a patch."""

import re
from typing import NamedTuple

from ..guidance.patch import is_hidden

PLAYS, FEWEST_PLAYS = 80, 30  # of tasks, in one training; with fewer, not one step would fit
MAX_EDITS = 3
MAX_LINE = 300
KEEP, END_KEEP = "<!-- keep -->", "<!-- /keep -->"
_EDIT = re.compile(r"\W*(?:\d+\W+)?(ADD|REPLACE|REMOVE)\b *(\d*)[ *:.]*(.*)")
_LISTED = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+(.+)")


class Edit(NamedTuple):
    old: str | None  # a whole line; None adds one
    new: str | None  # None removes it

    def __str__(self) -> str:
        return f"Removing: {self.old}" if self.new is None else self.new


def protected(text: str) -> list[str]:
    """Each region from a line with KEEP to one with END_KEEP, or else to the end."""
    return re.findall(f"^[^\n]*?{KEEP}(?:.*?{END_KEEP}[^\n]*|.*)", text, re.DOTALL | re.MULTILINE)


def read_edits(reply: str, text: str) -> list[Edit]:
    """The edits to `text` in a model's reply. A small model may just list or state new lines: those count."""
    lines, said = text.splitlines(), "".join(c for c in reply if not is_hidden(c)).splitlines()
    asked = [match.groups() for match in map(_EDIT.match, said) if match]
    plain = [match[1] for match in map(_LISTED.match, said) if match] or said
    edits = []
    for verb, number, new in asked or [("ADD", "", line) for line in plain]:
        new = new.strip().removeprefix("- ")
        old = lines[int(number) - 1] if 0 < len(number) < 5 and 0 < int(number) <= len(lines) else None
        if verb == "REMOVE":
            edits += [Edit(old, None)] if old else []
        elif 0 < len(new) <= MAX_LINE and f"- {new}" not in lines:
            edits.append(Edit(old if verb == "REPLACE" else None, f"- {new}"))
    return list(dict.fromkeys(edits))


def edited(text: str, edits: list[Edit], max_chars: int) -> tuple[str, list[Edit]]:
    """The text after the first few edits that keep within the limits, and those edits."""
    made: list[Edit] = []
    for edit in edits:
        lines = text.splitlines()
        if len(made) < MAX_EDITS and (edit.old is None or edit.old in lines):
            at = len(lines) if edit.old is None else lines.index(edit.old)
            lines[at : at + 1] = [edit.new] if edit.new else []
            if is_allowed(new := "\n".join(lines), text, max_chars):
                text = new
                made.append(edit)
    return text, made


def is_allowed(text: str, seed: str, max_chars: int) -> bool:
    return len(text) <= max_chars and protected(text) == protected(seed) and not any(map(is_hidden, text))
