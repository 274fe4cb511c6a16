"""All that `entry` uses, loaded in one go. No module of ours imports another later than this."""

from ..settings import parse as parse_settings
from .routes import answer
from .searching import worker_environment
from .service import SPARE_BACKLOG, start

__all__ = ["SPARE_BACKLOG", "answer", "parse_settings", "start", "worker_environment"]
