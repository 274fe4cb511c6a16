"""The host's own endpoints, as far as the driver and the page use them."""

import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flask import request

from rig.standin import notification, plugins, projects
from rig.standin.agent import AgentConfig, UserMessage
from rig.standin.context import FOLDER, AgentContext

Json = dict[str, Any]


def _chat(id: str) -> AgentContext:
    return AgentContext.get(id) or AgentContext(AgentConfig(), id)


def _message(body: Json, *, wait: bool) -> Json:
    chat = _chat(body["context"])
    run = chat.communicate(UserMessage(body["text"], body.get("message_id") or ""))
    return {"context": chat.id, "message": run.result() if wait else "Received."}


def _remove_chat(body: Json) -> None:
    _chat(body["context"]).kill_process()
    AgentContext.remove(body["context"])
    shutil.rmtree(FOLDER / body["context"], ignore_errors=True)


def _poll(body: Json) -> Json:
    chats = [
        {"id": chat.id, "no": number, "name": chat.name, **chat.output_data}
        for number, chat in enumerate(AgentContext.all(), 1)
    ]
    return {"contexts": chats[::-1]}


def _projects(body: Json) -> Json | None:
    match body:
        case {"action": "list"}:
            return {"data": projects.get_active_projects_list()}
        case {"action": "create", "project": project}:
            projects.create_project(project["name"], project)
        case {"action": "activate", "context_id": id, "name": name}:
            chat = _chat(id)
            chat.data["project"], chat.output_data["project"] = name, projects.describe(name)
            chat.save()
        case _:
            raise NotImplementedError(body)
    return None


def _plugins(body: Json) -> Json | None:
    name, project = body["plugin_name"], body.get("project_name", "")
    match body["action"]:
        case "get_config":  # a saved file is shown as it is, without the plugin's hook
            saved = plugins.saved_config(name, project)
            return {"data": (plugins.get_plugin_config(name) or {}) if saved is None else saved}
        case "get_default_config":
            return {"data": plugins.get_default_plugin_config(name) or {}}
        case "save_config":
            plugins.save_plugin_config(name, project, "", body["settings"])
        case "toggle_plugin":
            plugins.toggle_plugin(name, body["enabled"], project)
        case "delete_plugin":
            plugins.uninstall_plugin(name)
        case _:
            raise NotImplementedError(body)
    return None


def _install(body: Json) -> None:
    if body.get("action") == "update_plugin":  # leaves loaded modules stale, as Agent Zero does
        plugins.call_plugin_hook(body["plugin_name"], "pre_update")
        subprocess.run(["git", "pull", "-q"], cwd=plugins.FOLDER / body["plugin_name"], check=True)
        plugins.call_plugin_hook(body["plugin_name"], "install")
        plugins.after_plugin_change()
        return
    with tempfile.TemporaryDirectory(dir=plugins.ROOT / "tmp") as folder:
        if "git_url" in body:
            subprocess.run(["git", "clone", "-q", "--", body["git_url"], "plugin"], cwd=folder, check=True)
        else:
            zipfile.ZipFile(request.files["plugin_file"].stream).extractall(folder)
        plugins.install_folder(next(Path(folder).glob("*/plugin.yaml")).parent)


ENDPOINTS: dict[str, Callable[[Json], Json | None]] = {
    "chat_create": lambda body: {"ctxid": _chat(body.get("new_context", "")).id},
    "chat_remove": _remove_chat,
    "message": lambda body: _message(body, wait=True),
    "message_async": lambda body: _message(body, wait=False),
    "notifications_history": lambda body: {"notifications": notification.history},
    "nudge": lambda body: _chat(body["ctxid"]).nudge(),
    "plugins": _plugins,
    "plugins/_plugin_installer/plugin_install": _install,
    "poll": _poll,
    "projects": _projects,
}
