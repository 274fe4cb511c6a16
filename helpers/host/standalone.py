"""Agent Zero's own models and system prompt for a command line, in a process that serves no chats."""

from helpers import dotenv, runtime

from ..tasks.scoring import Tested
from . import entry
from .replay import HostModel


def connect(project: str | None, grader: str, max_output_tokens: int) -> Tested:
    entry.stay_dormant()  # or building the prompt would start a second service beside the running one
    dotenv.load_dotenv()
    runtime.args["dockerized"] = True  # or it would hand some of its work to a development container
    host = HostModel(project, max_output_tokens=max_output_tokens)
    return host.tested(host, lambda turns: host.completion(turns, grader).send(), grader)
