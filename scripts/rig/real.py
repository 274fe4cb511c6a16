"""Prepares a scratch copy of a real Agent Zero so that it stays on loopback and inside its folder."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

NOT_GIVEN = "no real Agent Zero: set AGENT_ZERO_ROOT and AGENT_ZERO_PYTHON"
NOT_COPIED = {"usr", "tmp", "logs", "memory", "tests", "docs", "docker"}
KEPT_PLUGINS = {"_code_execution", "_error_retry", "_goal", "_model_config", "_plugin_installer"}
KEPT_PLUGINS |= {"_chat_branching", "_skills", "_text_editor"}

# Imported at start-up for speech and documents, which no scenario uses.
OPTIONAL_MODULES = ["sentence_transformers", "whisper", "kokoro", "langchain_unstructured", "soundfile"]
PLACEHOLDER = """\
def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return type(name, (), {})
"""
SURVEY = """\
import importlib.util as u, json, sys
litellm = u.find_spec("litellm").submodule_search_locations[0]
print(json.dumps([litellm, [name for name in sys.argv[1:] if not u.find_spec(name)]]))
"""


@dataclass(frozen=True)
class AgentZero:
    source: Path
    python: Path

    @classmethod
    def given(cls) -> "AgentZero | None":
        """The install that the environment names, if any."""
        source, python = os.environ.get("AGENT_ZERO_ROOT"), os.environ.get("AGENT_ZERO_PYTHON")
        if not source and not python:
            return None
        if not source or not (Path(source) / "run_ui.py").is_file():
            raise ValueError("AGENT_ZERO_ROOT must name the folder that holds Agent Zero's run_ui.py.")
        if not (found := shutil.which(python or "")):
            raise ValueError("AGENT_ZERO_PYTHON must name the interpreter that has Agent Zero's packages.")
        return cls(Path(source).resolve(), Path(found).absolute())

    def command(self, port: int) -> list[str]:
        # Without --dockerized the host looks for a container on other local ports.
        return [str(self.python), "run_ui.py", "--host=127.0.0.1", f"--port={port}", "--dockerized=true"]

    def prepare(self, root: Path, model_url: str, api_mode: str) -> dict[str, str]:
        """Fill `root`, and return the environment variables that the host needs."""
        shutil.copytree(self.source, root, ignore=self._ignored, dirs_exist_ok=True)
        for plugin in (root / "plugins").iterdir():
            if plugin.is_dir() and plugin.name not in KEPT_PLUGINS:
                write(root / "usr/plugins" / plugin.name / ".toggle-0", "")
        _choose_model(root, model_url, api_mode)

        survey = subprocess.check_output([self.python, "-c", SURVEY, *OPTIONAL_MODULES], cwd=root)
        litellm, missing = json.loads(survey)
        for name in missing:
            write(root / f"{name}.py", PLACEHOLDER)

        # Under --dockerized, saving the global settings would change this machine's root password.
        programs = root.parent / "bin"
        write(programs / "chpasswd", "#!/bin/sh\ncat >/dev/null\n").chmod(0o755)
        write(root.parent / ".bashrc", "PS1='rig@host:\\w\\$ '\n")  # the shell tool waits for such a prompt
        return {
            "PATH": os.pathsep.join([str(programs), str(self.python.parent), os.environ["PATH"]]),
            "A0_SET_update_check_enabled": "false",
            "A0_SELF_UPDATE_MANAGER_PATH": str(root / "tmp/absent"),  # else it rewrites a file in /exe
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "TIKTOKEN_CACHE_DIR": str(Path(litellm, "litellm_core_utils/tokenizers")),
            "HF_HUB_OFFLINE": "1",
            "API_KEY_OTHER": "scripted",
        }

    def _ignored(self, folder: str, names: list[str]) -> list[str]:
        if Path(folder) != self.source:
            return [name for name in names if name.endswith(("__pycache__", "node_modules", ".dox.md"))]
        return [
            name
            for name in names
            if name in NOT_COPIED or name.startswith(".") or Path(folder, name, "pyvenv.cfg").exists()
        ]


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def _choose_model(root: Path, url: str, api_mode: str) -> None:
    common = {"provider": "other", "api_base": url, "ctx_length": 1_000_000}
    has_presets = "model_preset" in (root / "plugins/_model_config/default_config.yaml").read_text("utf-8")
    kwargs = {"a0_api_mode": api_mode} if has_presets else {}
    models = {
        "chat": common | {"name": "scripted", "ctx_history": 0.7, "vision": False, "kwargs": kwargs},
        "utility": common | {"name": "scripted-utility", "ctx_input": 0.7},
        "embedding": common | {"name": "scripted-embedding"},
    }
    folder = root / "usr/plugins/_model_config"
    if has_presets:
        write(folder / "presets.yaml", yaml.safe_dump([{"name": "Default", **models}]))
    else:
        write(folder / "config.json", json.dumps({f"{use}_model": model for use, model in models.items()}))
