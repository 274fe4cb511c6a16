"""The stand-in's parts under the module names that Agent Zero gives them."""

import sys
from functools import partial
from types import ModuleType, SimpleNamespace

import flask

from rig.standin import (
    agent,
    calls,
    context,
    errors,
    extension,
    history,
    models,
    notification,
    plugins,
    projects,
    tools,
    web,
)

NO_SERVERS = SimpleNamespace(get_tools=list)
TOOL_FOLDERS = [plugins.ROOT / "usr/tools", plugins.ROOT / "tools"]

MODULES: dict[str, dict[str, object]] = {
    "agent": {
        "Agent": agent.Agent,
        "LoopData": agent.LoopData,
        "UserMessage": agent.UserMessage,
        "AgentContext": context.AgentContext,
        "AgentContextType": context.AgentContextType,
    },
    "initialize": {"initialize_agent": agent.AgentConfig},
    "helpers.api": {
        "ApiHandler": web.ApiHandler,
        "Input": dict,
        "Output": dict | flask.Response,
        "Request": flask.Request,
        "Response": flask.Response,
        "session": flask.session,
    },
    "helpers.errors": vars(errors),
    "helpers.extension": vars(extension),
    "helpers.extract_tools": vars(calls),
    "helpers.files": {"get_abs_path": lambda *parts: str(plugins.ROOT.joinpath(*parts))},
    "helpers.history": vars(history),
    "helpers.litellm_transport": {
        "LiteLLMTransport": lambda *_: SimpleNamespace(policy=SimpleNamespace(using_responses=False))
    },
    "helpers.mcp_handler": {"MCPConfig": SimpleNamespace(get_for_agent=lambda agent: NO_SERVERS)},
    "helpers.notification": vars(notification),
    "helpers.plugins": vars(plugins),
    "helpers.projects": vars(projects),
    "helpers.responses_tools": {"build_responses_function_tools": lambda agent: ([], {})},
    "helpers.runtime": {"is_dockerized": lambda: False},
    "helpers.settings": {"get_settings": dict},
    "helpers.subagents": {"get_paths": lambda agent, kind: TOOL_FOLDERS if kind == "tools" else []},
    "helpers.tokens": {"approximate_tokens": lambda text: len(text) // 4},
    "helpers.secrets": {"get_secrets_manager": lambda _: SimpleNamespace(mask_values=lambda text, **_: text)},
    "helpers.tool": {"Tool": tools.Tool, "Response": tools.Response},
    "langchain_core.messages": {
        "SystemMessage": partial(history.PromptMessage, "system"),
        "convert_to_messages": lambda turns: [history.PromptMessage(*turn) for turn in turns],
    },
    "litellm": {"model_cost": {}},
    "models": {"get_chat_model": models.get_chat_model},
    "plugins._model_config.helpers.model_config": vars(models),
    "tools.unknown": {"Unknown": tools.Unknown},
}


def publish() -> None:
    for name, members in MODULES.items():
        vars(_module(name)).update({key: value for key, value in members.items() if not key.startswith("_")})


def _module(name: str) -> ModuleType:
    if name not in sys.modules:
        sys.modules[name] = ModuleType(name)
        parent, _, child = name.rpartition(".")
        if parent:
            vars(_module(parent)).update({child: sys.modules[name], "__path__": []})
    return sys.modules[name]
