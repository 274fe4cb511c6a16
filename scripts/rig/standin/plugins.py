"""Plugin folders: loading by path, toggles, settings, hooks.py and installation."""

import asyncio
import importlib.util
import inspect
import json
import shutil
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import yaml

from rig.standin import projects

T = TypeVar("T")
ROOT = Path.cwd()
FOLDER = ROOT / "usr/plugins"


@cache
def load_file(path: Path) -> ModuleType:
    """As in Agent Zero, the module is named after its file and is left out of `sys.modules`."""
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load_class(path: Path, base: type[T]) -> type[T] | None:
    """The file's subclass of `base` whose name sorts last."""
    classes = [found for _, found in inspect.getmembers(load_file(path), inspect.isclass)]
    return next((found for found in reversed(classes) if issubclass(found, base) and found is not base), None)


@cache
def extension_classes(point: str, project: str | None, base: type[Any]) -> list[type[Any]]:
    """In order of module name. Of two with the same name, the first plugin's wins."""
    by_name: dict[str, type[Any]] = {}
    for plugin in _enabled(project):
        for path in sorted((FOLDER / plugin / "extensions/python" / point).glob("*.py")):
            if found := load_class(path, base):
                by_name.setdefault(found.__module__.rpartition(".")[2], found)
    return [by_name[name] for name in sorted(by_name)]


def after_plugin_change(plugin_names: list[str] | None = None, python_change: bool = False) -> None:
    load_file.cache_clear()
    extension_classes.cache_clear()
    if python_change:
        refresh_plugin_modules(plugin_names)


def refresh_plugin_modules(plugin_names: list[str] | None = None) -> None:
    """Drops every user plugin's modules, whichever are named."""
    for name in [name for name in sys.modules if f"{name}.".startswith("usr.plugins.")]:
        del sys.modules[name]
    importlib.invalidate_caches()


def find_plugin_dir(plugin_name: str) -> str | None:
    return str(FOLDER / plugin_name) if (FOLDER / plugin_name / "plugin.yaml").is_file() else None


def call_plugin_hook(plugin_name: str, hook_name: str, default: Any = None, **offered: Any) -> Any:
    path = FOLDER / plugin_name / "hooks.py"
    if not path.is_file() or not (hook := getattr(load_file(path), hook_name, None)):
        return default
    offered["default"] = default
    wanted = inspect.signature(hook).parameters
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in wanted.values())
    result = hook(**{name: value for name, value in offered.items() if takes_all or name in wanted})
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def get_enabled_plugins(agent: Any) -> list[str]:
    return _enabled(agent and projects.get_context_project_name(agent.context))


def toggle_plugin(plugin_name: str, enabled: bool, project_name: str = "") -> None:
    folder = _scope(plugin_name, project_name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f".toggle-{int(not enabled)}").unlink(missing_ok=True)
    (folder / f".toggle-{int(enabled)}").touch()
    after_plugin_change()


def saved_config(plugin_name: str, project_name: str | None = None) -> Any:
    """The first config.json found. Nothing is merged."""
    for folder in (_scope(plugin_name, project_name), FOLDER / plugin_name):
        if (folder / "config.json").is_file():
            return json.loads((folder / "config.json").read_text("utf-8"))
    return None


def get_plugin_config(
    plugin_name: str, agent: Any = None, project_name: str | None = None, agent_profile: str | None = None
) -> Any:
    project_name = project_name or (agent and projects.get_context_project_name(agent.context))
    config = saved_config(plugin_name, project_name)
    config = _defaults(plugin_name) if config is None else config
    scope = {"agent": agent, "project_name": project_name, "agent_profile": agent_profile}
    return call_plugin_hook(plugin_name, "get_plugin_config", config, **scope)


def get_default_plugin_config(plugin_name: str) -> Any:
    path = str(FOLDER / plugin_name / "default_config.yaml")
    config = call_plugin_hook(plugin_name, "get_default_plugin_config", file_path=path)
    return _defaults(plugin_name) if config is None else config


def save_plugin_config(plugin_name: str, project_name: str, agent_profile: str, settings: Any) -> None:
    scope = {"project_name": project_name, "agent_profile": agent_profile}
    accepted = call_plugin_hook(plugin_name, "save_plugin_config", settings, settings=settings, **scope)
    if accepted is not None:
        folder = _scope(plugin_name, project_name)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.json").write_text(json.dumps(accepted), encoding="utf-8")


def install_folder(source: Path) -> None:
    name = yaml.safe_load((source / "plugin.yaml").read_bytes())["name"]
    source.rename(FOLDER / name)
    importlib.invalidate_caches()
    try:
        call_plugin_hook(name, "install")
    except Exception:
        shutil.rmtree(FOLDER / name)
        raise
    after_plugin_change(python_change=True)


def uninstall_plugin(plugin_name: str) -> None:
    call_plugin_hook(plugin_name, "uninstall")
    for folder in [FOLDER / plugin_name, *projects.FOLDER.glob(f"*/.a0proj/plugins/{plugin_name}")]:
        shutil.rmtree(folder)
    after_plugin_change(python_change=True)


def _scope(plugin_name: str, project: str | None) -> Path:
    return projects.FOLDER / project / ".a0proj/plugins" / plugin_name if project else FOLDER / plugin_name


def _enabled(project: str | None) -> list[str]:
    def is_on(name: str) -> bool:
        toggles = [*_scope(name, project).glob(".toggle-?"), *(FOLDER / name).glob(".toggle-?")]
        return not toggles or toggles[0].name == ".toggle-1"

    return list(filter(is_on, sorted(path.parent.name for path in FOLDER.glob("*/plugin.yaml"))))


def _defaults(plugin_name: str) -> Any:
    path = FOLDER / plugin_name / "default_config.yaml"
    return yaml.safe_load(path.read_bytes()) if path.is_file() else None
