"""The stand-in's parts under the module names that Agent Zero gives them."""

import sys
from types import ModuleType

import flask

from rig.standin import (
    agent,
    calls,
    context,
    errors,
    extension,
    models,
    notification,
    plugins,
    projects,
    tools,
    web,
)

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
    "helpers.notification": vars(notification),
    "helpers.plugins": vars(plugins),
    "helpers.projects": vars(projects),
    "helpers.tool": {"Tool": tools.Tool, "Response": tools.Response},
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
