"""Which tasks a draft patch quotes. A task that is withdrawn leaves keyed digests of the words quoted."""

from collections.abc import Iterable, Mapping

from ..guidance.patch import Patch
from ..privacy.vault import Vault
from ..tasks import leaks
from ..tasks.task import Task
from ..values import Ref, Value, digest

WITHDRAWN = "A withdrawn task"  # its id is erased with it


class Quote(Value):
    fixture: Ref


def remember(vault: Vault, project: str, patches: Iterable[Patch], tasks: Mapping[str, Task]) -> None:
    """Call it before these tasks are erased. It holds for a copy of a patch too, such as a scored one."""
    runs = {run for patch in patches for run in leaks.runs(_written(patch))}
    for fixture, task in tasks.items():
        for words in leaks.shared(runs, task):
            vault.put(vault.name("quote", project, words), Quote(fixture=fixture), _owner(project))


def quoted(vault: Vault, project: str, patch: Patch, tasks: Iterable[Task]) -> list[tuple[str, str]]:
    """Each task's id, and the first words that the patch shares with it."""
    text, owner = _written(patch), _owner(project)
    found, gone = leaks.quoted(text, tasks), dict[str, str]()
    if known := set(vault.refs(Quote, owner)):
        for words in map(" ".join, leaks.runs(text)):
            if (ref := vault.name("quote", project, words)) in known and (
                each := vault.get(Quote, ref, owner)
            ):
                gone.setdefault(each.fixture, words)
    return [*found.items(), *((WITHDRAWN, words) for words in gone.values() if words not in found.values())]


def _written(patch: Patch) -> str:
    return "\n".join([patch.text, *(each.text for each in patch.replacements)])


def _owner(project: str) -> str:
    return digest("quoted", project)
