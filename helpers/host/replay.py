"""Model calls outside any chat, through Agent Zero's own model layer. They block: use a plain thread.

No agent loop runs here, so nothing can dispatch a tool, recall or store a memory, or name or save a chat.
"""

import asyncio
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import models
from agent import AgentContext, AgentContextType, LoopData
from helpers import extract_tools, history, projects, subagents
from helpers.mcp_handler import MCPConfig
from initialize import initialize_agent
from langchain_core.messages import SystemMessage, convert_to_messages

from ..evidence.kinds import Kind
from ..guidance.fit import fits
from ..replay.case import written
from ..replay.judges import Complete
from ..replay.model import Call, Misformatted, Model, Outage, Turn
from ..tasks.scoring import Tested
from ..values import digest
from .chats import REPLAY_FLAG
from .request import VERSION_2, Request, configured

_TERMINAL_NOTICES = {
    Kind.TERMINAL_HANG: "fw.code.pause_time.md",
    Kind.BUSY_TERMINAL: "fw.code.running.md",
    Kind.INPUT_PROMPT: "fw.code.pause_dialog.md",
}
_WARNINGS = {Kind.MISFORMATTED_REPLY: "fw.msg_misformat.md", Kind.REPEATED_REPLY: "fw.msg_repeat.md"}


class HostModel:
    """The user's models and real system prompt for a project, as replay's `Model`.

    Given a live chat, it takes that chat's agent profile and model preset. The prompt is built once, so
    every call of a comparison sees the same one. Raises Outage if the host cannot build it.
    """

    def __init__(self, project: str | None, chat_id: str | None = None, *, max_output_tokens: int) -> None:
        self.max_output_tokens = max_output_tokens
        try:
            asyncio.run(self._open(project, AgentContext.get(chat_id) if chat_id else None))
        except Exception as error:
            raise Outage(f"Agent Zero could not build its prompt: {type(error).__name__}.") from error

    async def _open(self, project: str | None, chat: Any) -> None:
        # `projects.activate_project` would save the context as a chat.
        data = {REPLAY_FLAG: True, projects.CONTEXT_DATA_KEY_PROJECT: project}
        if chat:
            data["chat_model_override"] = deepcopy(chat.get_data("chat_model_override"))
        config = deepcopy(chat.agent0.config) if chat else initialize_agent()
        name = AgentContext.generate_id()
        try:
            context = AgentContext(
                config, name, type=AgentContextType.BACKGROUND, data=data, set_current=True
            )
            self._agent = agent = context.agent0
            agent.call_utility_model = _no_answer  # for plugins that would ask it while the prompt is built
            agent.loop_data = loop = LoopData()
            self.system: list[str] = await agent.get_system_prompt(loop)
            self._opening: list[Any] = agent.history.output()
            if VERSION_2:  # the project's instructions travel beside the system prompt
                protocol = loop.protocol_persistent | loop.protocol_temporary
                self._opening[:0] = agent._build_context_message(
                    "agent.context.protocol.md", "protocol", protocol, include_empty=False
                )
            self._chat_model = agent.get_chat_model()
            self._functions, self._function_names = _native_functions(agent, self._chat_model)
            self.tools = _registered_tools(agent)
        finally:
            AgentContext.remove(name)
            AgentContext.set_current("")

    def request(self, guidance: str, turns: Sequence[Turn]) -> Request:
        """The chat model's next step after these turns."""
        system = "\n\n".join([*self.system, guidance] if guidance else self.system)
        said = [{"ai": turn.role == "agent", "content": self._content(turn)} for turn in turns]
        messages = [SystemMessage(content=system), *history.output_langchain(self._opening + said)]
        return Request(
            self._chat_model, messages, self.max_output_tokens, self._functions, self._function_names, True
        )

    def completion(self, turns: Sequence[tuple[str, str]], model: str = "") -> Request:
        """A plain completion of (role, text) turns, on the utility model or on one named `provider/model`."""
        return Request(self._named(model), convert_to_messages(turns), self.max_output_tokens)

    def ask(self, guidance: str, turns: Sequence[Turn]) -> str:
        return self.request(guidance, turns).send()

    def tested(self, model: Model, complete: Complete, grader: str) -> Tested:
        """`model` and `complete` make the calls, so that they can pass through a budget."""
        bare = self.request("", ())
        setup = digest(
            *(str(message.content) for message in bare.messages), grader, str(self.max_output_tokens)
        )
        return Tested(model, complete, bare.model_name, setup, bare.prompt_tokens)

    def takes(self, guidance: str, incumbent: str) -> bool:
        """Whether this host would run the calls that the guidance adds to the incumbent's."""
        return fits(guidance, incumbent, self.tools, VERSION_2)

    def parse(self, text: str) -> Call | None:
        if not VERSION_2:
            return _parse_version_1(text)
        if request := extract_tools.extract_tool_request(text):
            return Call(*extract_tools.normalize_tool_request(request))
        if extract_tools.is_misformatted_tool_request(text):
            raise Misformatted
        return None

    def _named(self, name: str) -> Any:
        utility = self._agent.get_utility_model()
        # A model that the user has set up keeps its address, key and rate limits.
        for model in (utility, self._chat_model):
            chosen = model.a0_model_conf
            if name in ("", model.model_name, chosen.name, f"{chosen.provider}/{chosen.name}"):
                return model
        provider, _, model_name = name.partition("/")
        if not provider or not model_name:
            raise ValueError("Name the model as provider/model, such as openai/gpt-4.1-mini.")
        return models.get_chat_model(provider, model_name)

    def _content(self, turn: Turn) -> Any:
        """What the host would add to its history. Its own `hist_add_*` would also run other plugins."""
        agent = self._agent
        if turn.role == "agent":
            said = turn.text if VERSION_2 else _in_version_1(turn.text)
            return agent.parse_prompt("fw.ai_response.md", message=said)
        if turn.role == "tool":
            return {"tool_name": turn.tool, "tool_result": self._result(turn)}
        if turn.role == "warning":
            warning = agent.read_prompt(_WARNINGS[turn.failure]) if turn.failure in _WARNINGS else turn.text
            return agent.parse_prompt("fw.warning.md", message=warning)
        fields = agent.parse_prompt(
            "fw.user_message.md", message=turn.text, attachments=[], system_message=[]
        )
        return {key: value for key, value in fields.items() if value} if isinstance(fields, dict) else fields

    def _result(self, turn: Turn) -> str:
        read = self._agent.read_prompt
        if turn.failure is Kind.UNKNOWN_TOOL:
            listed = next((part for part in self.system if "### response" in part), ", ".join(self.tools))
            return str(read("fw.tool_not_found.md", tool_name=turn.tool, tools_prompt=listed)).strip()
        if turn.failure in _TERMINAL_NOTICES:
            notice = read(
                "fw.code.info.md", info=read(_TERMINAL_NOTICES[turn.failure], timeout=15, session=0)
            )
            return f"{turn.text}\n\n{notice}".lstrip()
        return turn.text


async def _no_answer(*args: object, **kwargs: object) -> str:
    return ""


def _native_functions(agent: Any, model: Any) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """The declarations that a chat sends in Responses mode, and the tool that each name stands for."""
    if not VERSION_2:
        return [], {}
    from helpers.litellm_transport import LiteLLMTransport
    from helpers.responses_tools import build_responses_function_tools

    # The host also leaves that mode unasked, for a provider that caches by markers or has refused it before.
    as_in_chats = configured(model) | {"a0_explicit_prompt_caching": True}
    transport = LiteLLMTransport(model.model_name, [{"role": "system", "content": "."}], as_in_chats)
    if not transport.policy.using_responses:
        return [], {}
    functions, names = build_responses_function_tools(agent)
    return functions, names


def _registered_tools(agent: Any) -> tuple[str, ...]:
    local = {
        file.stem for folder in subagents.get_paths(agent, "tools") for file in Path(folder).glob("*.py")
    }
    servers = MCPConfig.get_for_agent(agent) if VERSION_2 else MCPConfig.get_instance()
    return tuple(sorted(local.union(*servers.get_tools()) - {"unknown"}))


def _parse_version_1(text: str) -> Call:
    request = extract_tools.json_parse_dirty(text) or {}
    name, arguments = request.get("tool_name"), request.get("tool_args")
    if not (name and isinstance(name, str) and arguments and isinstance(arguments, dict)):
        raise Misformatted
    tool, _, method = name.partition(":")
    if tool == "text_editor":  # it takes its action from the name alone, and patches only by line number
        arguments = {key: arguments[key] for key in arguments.keys() - {"old_text", "patch_text"}}
    return Call(tool, arguments | {"action": method} if method or tool == "text_editor" else arguments)


def _in_version_1(reply: str) -> str:
    """A drill's history must show the editor as this host spells it, or the model would copy a bad call."""
    request = extract_tools.json_parse_dirty(reply) or {}
    arguments = request.get("tool_args")
    if request.get("tool_name") != "text_editor" or not isinstance(arguments, dict):
        return reply
    return written(Call(f"text_editor:{arguments.pop('action', '')}", arguments))
