"""Does one task for the host and exits."""

import os

import dspy

from ..search.protocol import Analyse, Train, Unusable
from .analysis import analyse
from .evolution import evolve
from .pipe import Host
from .training import train

os.nice(10)  # chats come first
host = Host()
task = host.task()
try:
    if isinstance(task, Train):
        host.finish(train(task, host.play, host.ask))
    else:
        host.finish(analyse(task) if isinstance(task, Analyse) else evolve(task, host.play, host.permits))
except dspy.AdapterParseError:
    host.finish(Unusable(unusable=True))
