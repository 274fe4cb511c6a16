"""What `inside` needs of a real Agent Zero."""

import pickle
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from importlib import import_module
from typing import Any

import litellm
from flask import Flask

from rig.host import NO_FILE_TREE
from rig.model import wire
from rig.model.prompt import Json, Reply

# For every step the host reads and parses the same files of its own again, which is most of its time.
# Nothing changes those files here, so these answers are remembered. None is about the plugin's state.
REMEMBERED = {
    "agent": ["build_responses_function_tools"],
    "helpers.files": ["read_prompt_file", "parse_file", "get_unique_filenames_in_dirs"],
    "helpers.projects": ["build_agents_md_protocol", "build_system_prompt_vars", "load_basic_project_data"],
    "helpers.settings": ["get_settings"],
    "helpers.skills": ["list_skills"],
    "helpers.subagents": ["get_paths"],
    "helpers.yaml": ["loads"],
    "plugins._model_config.helpers.model_config": ["get_config", "get_presets"],
}


def _remembering(function: Callable[..., object]) -> Callable[..., object]:
    from agent import Agent

    answers: dict[str, bytes] = {}

    def remembered(*args: Any, **kwargs: Any) -> object:
        values: list[Any] = [*args, *kwargs, *kwargs.values()]
        key = repr(
            [(v.config.profile, v.context.get_data("project")) if type(v) is Agent else v for v in values]
        )
        if (answer := answers.get(key)) is None:
            if len(answers) > 500:  # those that quote a message never recur
                answers.clear()
            answer = answers[key] = pickle.dumps(function(*args, **kwargs))
        return pickle.loads(answer)

    return remembered


def load(model: Callable[[list[Json]], Awaitable[Reply]]) -> None:
    async def chunks(body: Json) -> AsyncIterator[Json]:
        for event in wire.chat_events(body):
            yield event

    async def acompletion(messages: list[Json], stream: bool = False, **_: object) -> object:
        reply = await model(messages)
        if reply.status != 200:
            raise litellm.ServiceUnavailableError("Scripted failure.", "openai", "scripted")
        body = wire.chat_body(reply, "scripted", 0, 0)
        return chunks(body) if stream else body

    litellm.acompletion = acompletion  # before the host imports it by name
    import_module("run_ui")
    from helpers import dotenv, persist_chat, projects, runtime, tokens

    sys.argv.append("--dockerized=true")  # or it would look for a container on local ports
    runtime.initialize()
    dotenv.load_dotenv()
    persist_chat.save_tmp_chat = lambda _: None
    tokens.count_tokens = lambda text, *_: len(text) // 4  # the tokenizer would take half of what is left
    projects.create_project("demo", {"title": "demo", "file_structure": NO_FILE_TREE})
    for module, names in REMEMBERED.items():
        members = vars(import_module(module))
        members |= {name: _remembering(members[name]) for name in names if name in members}


def start() -> Flask:
    run_ui = sys.modules["run_ui"]
    run_ui.run_migration_checks()
    app: Flask = run_ui.prepare_web_runtime()[0].webapp
    return app


def send(chat: Any, text: str) -> Future[str]:
    from agent import UserMessage

    chat.reset()
    run: Future[str] = chat.communicate(UserMessage(text))._future
    return run


def end_threads() -> None:
    from helpers import defer, watchdog

    watchdog.stop_watchdog_daemon()
    for thread in list(defer.EventLoopThread._instances.values()):
        thread.terminate()
