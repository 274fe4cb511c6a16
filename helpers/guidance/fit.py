"""Whether guidance teaches only calls that a host takes. It reads the text, which outlives the catalogue."""

import re
from collections.abc import Collection

from .catalogue import SHOWN_TOOLS

# A name that is also a plain word, such as "wait", counts only in a call or before "tool".
_NAMED = re.compile(r'"tool_name": "(\w+)"|\b(\w+_\w+|\w+(?= tool\b))')
# Version 1 takes an action as part of the tool's name, and patches by line number alone.
_VERSION_2_ONLY = re.compile(r"\b(action|old_text)\b")


def fits(guidance: str, incumbent: str, tools: Collection[str], version_2: bool) -> bool:
    """Only the lines that it adds are judged, or a tool that was turned off would end all learning."""
    added = "\n".join(set(guidance.splitlines()) - set(incumbent.splitlines()))
    named = SHOWN_TOOLS.intersection(map("".join, _NAMED.findall(added)))
    return named.issubset(tools) and (version_2 or not _VERSION_2_ONLY.search(added))
