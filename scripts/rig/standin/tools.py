"""The stand-in's tools. Their class names are Agent Zero's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rig.standin import plugins, prompts
from rig.standin.errors import RepairableException


@dataclass
class Response:
    message: str
    break_loop: bool
    additional: dict[str, Any] | None = None


class Tool:
    def __init__(self, agent: Any, name: str, args: dict[str, Any], message: str) -> None:
        self.agent = agent
        self.name = name
        self.method = None
        self.args = args
        self.message = message
        self.loop_data = agent.loop_data

    async def execute(self, **kwargs: Any) -> Response:
        raise NotImplementedError

    async def after_execution(self, response: Response) -> None:
        self.agent.hist_add_tool_result(self.name, response.message, **(response.additional or {}))

    def _report(self, template: str, **values: object) -> Response:
        return Response(self.agent.read_prompt(template, **values), break_loop=False)


class Unknown(Tool):
    async def execute(self, **kwargs: Any) -> Response:
        return self._report("fw.tool_not_found.md", tool_name=self.name, tools_prompt=prompts.TOOLS)


class ResponseTool(Tool):
    async def execute(self, **kwargs: Any) -> Response:
        if not isinstance(text := kwargs.get("text", kwargs.get("message")), str):
            raise RepairableException("The response tool needs text.")
        return Response(text, break_loop=True)

    async def after_execution(self, response: Response) -> None:
        """The answer is already in the history, as the model's reply."""


class TextEditor(Tool):
    async def execute(self, **kwargs: Any) -> Response:
        action, path, content = kwargs.get("action"), Path(kwargs.get("path", "")), kwargs.get("content", "")
        try:
            if action == "read":
                content = path.read_text(encoding="utf-8")
            elif action == "write":
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(content, encoding="utf-8")
            else:
                return Response("The actions are read and write.", break_loop=False)
        except OSError as error:
            return self._report(f"fw.text_editor.{action}_error.md", path=path, error=error)
        return self._report(f"fw.text_editor.{action}_ok.md", path=path, content=content)


class NoShell(Tool):
    """Registered because rules and drills name it."""

    async def execute(self, **kwargs: Any) -> Response:
        return Response("This host runs no code.", break_loop=False)


class Delegation(Tool):
    async def execute(self, **kwargs: Any) -> Response:
        return Response(await self.agent.delegate(kwargs.get("message", "")), break_loop=False)


STOCK: dict[str, type[Tool]] = {
    "response": ResponseTool,
    "text_editor": TextEditor,
    "call_subordinate": Delegation,
    "code_execution_tool": NoShell,
}


def find(name: str) -> type[Tool]:
    added = {path.stem: path for path in (plugins.ROOT / "usr/tools").glob("*.py")}
    return (name in added and plugins.load_class(added[name], Tool)) or STOCK.get(name, Unknown)
