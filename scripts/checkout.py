"""Importing this module makes the checkout importable under its name inside Agent Zero."""

import sys
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parent.parent

for _name in ("usr", "usr.plugins", "usr.plugins.dspy_rlm"):
    sys.modules.setdefault(_name, ModuleType(_name)).__path__ = []
sys.modules["usr.plugins.dspy_rlm"].__path__ = [str(ROOT)]
