"""Does one task for the host and exits."""

import os

import dspy

from ..search.protocol import Analyse, Unusable
from .analysis import analyse
from .evolution import evolve
from .pipe import Host

os.nice(10)  # chats come first
host = Host()
task = host.task()
try:
    host.finish(analyse(task) if isinstance(task, Analyse) else evolve(task, host.play))
except dspy.AdapterParseError:
    host.finish(Unusable(unusable=True))
