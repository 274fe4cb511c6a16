"""A prompt patch: free text, which reaches no chat until a person has approved these exact bytes."""

import unicodedata
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from ..values import Ref, Value, digest

_HIDDEN = ("Cc", "Cf", "Cs", "Co")  # Unicode's categories for controls, formatting and private use
_NEEDED = "\n\t\u200c\u200d"  # Persian, Indic scripts and emoji cannot do without the two joiners


def is_hidden(character: str) -> bool:
    selector = "\U000e0100" <= character <= "\U000e01ef"
    return selector or (unicodedata.category(character) in _HIDDEN and character not in _NEEDED)


def _visible(text: str) -> str:
    if hidden := next(filter(is_hidden, text), None):
        raise ValueError(f"it holds the invisible character U+{ord(hidden):04X}, which a diff cannot show")
    return text


Visible = Annotated[str, StringConstraints(max_length=40_000), AfterValidator(_visible)]


class Replacement(Value):
    component: Ref  # the digest of one part of the host's system prompt
    text: Visible


class Patch(Value):
    text: Visible = ""  # added at the end of the system prompt, before the rules
    replacements: tuple[Replacement, ...] = Field(default=(), max_length=8)

    def apply(self, system_prompt: list[str]) -> bool:
        """False, with nothing changed, if the host no longer has every component that this replaces."""
        if self.replacements:
            new = {each.component: each.text for each in self.replacements}
            names = [digest(part) for part in system_prompt]
            if not new.keys() <= set(names):
                return False
            system_prompt[:] = [new.get(name, part) for name, part in zip(names, system_prompt, strict=True)]
        if self.text:
            system_prompt.append(self.text)
        return True


def joined(patch: str, guidance: str) -> str:
    """Both slots as one text, the way that the host joins the parts of its prompt."""
    return "\n\n".join(filter(None, (patch, guidance)))
