"""The cases that ship with the plugin, loaded from families/."""

import json
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

import yaml

from ..evidence.kinds import Kind
from .case import Case, Partition


@cache
def drills(partition: Partition) -> tuple[Case, ...]:
    text = (Path(__file__).with_name("families") / f"{partition}.yaml").read_text(encoding="utf-8")
    return tuple(case for family in yaml.safe_load(text) for case in _cases(family, partition))


def search_cases() -> tuple[Case, ...]:
    """All that search may see. The holdout and the controls are not even read."""
    return drills(Partition.TRAINING) + drills(Partition.TUNING)


def bearing_on(cases: Iterable[Case], kinds: Collection[Kind]) -> list[Case]:
    return [case for case in cases if any(kind in kinds for kind in case.kinds)]


def _cases(family: dict[str, Any], partition: Partition) -> Iterator[Case]:
    """One case for each of the family's variants, whose values replace each $name."""
    variants = family.pop("variants")
    template = Template(json.dumps(family))
    for number, variant in enumerate(variants, 1):
        escaped = {name: json.dumps(str(value))[1:-1] for name, value in variant.items()}
        fields = json.loads(template.safe_substitute(escaped))
        yield Case(id=f"{family['family']}.{number}", partition=partition, **fields)
