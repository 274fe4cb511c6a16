"""Projects: one folder each."""

import json
from pathlib import Path
from typing import Any

CONTEXT_DATA_KEY_PROJECT = "project"
FOLDER = Path.cwd() / "usr/projects"


def create_project(name: str, data: dict[str, str]) -> None:
    (FOLDER / name / ".a0proj").mkdir(parents=True)
    (FOLDER / name / ".a0proj/project.json").write_text(json.dumps(data), encoding="utf-8")


def describe(name: str) -> dict[str, str]:
    data = json.loads((FOLDER / name / ".a0proj/project.json").read_bytes())
    return {"name": name, "title": data.get("title", ""), "color": data.get("color", "")}


def get_active_projects_list() -> list[dict[str, str]]:
    return [describe(folder.name) for folder in sorted(FOLDER.glob("*"))]


def get_context_project_name(context: Any) -> str | None:
    name: str | None = context.get_data(CONTEXT_DATA_KEY_PROJECT)
    return name
