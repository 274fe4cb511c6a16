"""The message loop, with Agent Zero's hooks in Agent Zero's order."""

import traceback
import uuid
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from rig.standin import calls, models, prompts, tools
from rig.standin.errors import HandledException, InterventionException, RepairableException
from rig.standin.extension import call_extensions_async, extensible
from rig.standin.history import History, Message, PromptMessage, output_langchain

UNUSABLE_LIMIT = 2
REPLIES_KEPT = 20  # older history is dropped where Agent Zero would summarise it


@dataclass
class AgentConfig:
    profile: str = "agent0"


@dataclass
class UserMessage:
    message: str
    id: str = ""


@dataclass
class LoopData:
    user_message: Message | None = None
    iteration: int = -1
    system: list[str] = field(default_factory=list)
    last_response: str = ""
    current_tool: tools.Tool | None = None
    protocol_temporary: dict[str, Any] = field(default_factory=dict)
    protocol_persistent: dict[str, Any] = field(default_factory=dict)
    params_temporary: dict[str, Any] = field(default_factory=dict)
    params_persistent: dict[str, Any] = field(default_factory=dict)


class Agent:
    DATA_NAME_SUPERIOR = "_superior"
    DATA_NAME_SUBORDINATE = "_subordinate"
    DATA_NAME_CTX_WINDOW = "ctx_window"

    def __init__(self, number: int, config: AgentConfig, context: Any) -> None:
        self.number = number
        self.config = config
        self.context = context
        self.history = History()
        self.data: dict[str, Any] = {}
        self.loop_data = LoopData()
        self.last_user_message: Message | None = None
        self.intervention: UserMessage | None = None
        self._retried = False
        self._unusable: list[int] = []

    def get_data(self, key: str) -> Any:
        return self.data.get(key)

    def set_data(self, key: str, value: Any) -> None:
        self.data[key] = value

    def get_chat_model(self) -> models.ChatModel:
        return models.build_chat_model(self)

    def get_utility_model(self) -> models.ChatModel:
        return models.build_utility_model(self)

    def parse_prompt(self, file: str, message: str, **unused: object) -> object:
        """A message as the history holds it."""
        return message if file == "fw.ai_response.md" else {prompts.WRAPPERS[file]: message}

    def _build_context_message(
        self, file: str, name: str, values: object, include_empty: bool
    ) -> list[object]:
        return [{"ai": False, "content": {name: values}}] if values or include_empty else []

    @extensible
    def read_prompt(self, file: str, **values: object) -> str:
        return prompts.TEMPLATES[file].format(**values)

    @extensible
    async def monologue(self) -> str:
        self._retried = False
        while True:
            self.loop_data, self._unusable = LoopData(self.last_user_message), []
            try:
                await self._fire("monologue_start")
                while not (answer := await self._iterate()):
                    pass
                return answer
            except Exception as error:
                await self.handle_exception("monologue", error)
            finally:
                self.context.streaming_agent = None
                await self._fire_unless_stopped("monologue_end")

    async def delegate(self, message: str) -> str:
        subordinate = Agent(self.number + 1, self.config, self.context)
        subordinate.set_data(self.DATA_NAME_SUPERIOR, self)
        self.set_data(self.DATA_NAME_SUBORDINATE, subordinate)
        subordinate.hist_add_user_message(UserMessage(message))
        return await subordinate.monologue()

    async def _iterate(self) -> str | None:
        self.context.streaming_agent = self
        self.loop_data.iteration += 1
        self.loop_data.params_temporary = {}
        await self._fire("message_loop_start")
        self._notice_intervention()
        try:
            return await self._act(await self._ask())
        except Exception as error:
            await self.handle_exception("message_loop", error)
            return None
        finally:
            await self._fire_unless_stopped("message_loop_end")

    @extensible
    async def get_system_prompt(self, loop_data: LoopData) -> list[str]:
        parts = [prompts.SYSTEM, prompts.TOOLS]
        await call_extensions_async("system_prompt", self, system_prompt=parts, loop_data=loop_data)
        return parts

    @extensible
    async def prepare_prompt(self, loop_data: LoopData) -> list[PromptMessage]:
        await self._fire("message_loop_prompts_before")
        loop_data.system = await self.get_system_prompt(loop_data)
        await self._fire("message_loop_prompts_after")
        prompt = [PromptMessage("system", "\n\n".join(loop_data.system))]
        prompt += output_langchain(self.history.output())
        self.set_data(self.DATA_NAME_CTX_WINDOW, {"tokens": sum(len(part.content) for part in prompt) // 4})
        return prompt

    async def _ask(self) -> str:
        messages = await self.prepare_prompt(loop_data=self.loop_data)
        self.loop_data.params_temporary["log_item_generating"] = SimpleNamespace(id=str(uuid.uuid4()))
        await self._fire("before_main_llm_call")
        call: dict[str, Any] = {"model": self.get_chat_model(), "messages": messages}
        await call_extensions_async("chat_model_call_before", self, call_data=call)
        reply: str = (await call["model"].unified_call(messages=call["messages"]))[0]
        self._notice_intervention()  # Agent Zero notices while the reply streams, before the next hook
        await call_extensions_async(
            "chat_model_call_after", self, call_data=call, response=reply, reasoning=""
        )
        return reply

    async def _act(self, reply: str) -> str | None:
        repeated = reply == self.loop_data.last_response
        self.hist_add_ai_response(reply, id=self.loop_data.params_temporary["log_item_generating"].id)
        if repeated:
            self.hist_add_warning(message=self.read_prompt("fw.msg_repeat.md"))
        elif request := calls.extract_tool_request(reply):
            return await self._use_tool(*calls.normalize_tool_request(request), reply)
        elif calls.is_misformatted_tool_request(reply):
            self.hist_add_warning(self.read_prompt("fw.msg_misformat.md"))
        else:
            return reply
        return None

    async def _use_tool(self, name: str, arguments: dict[str, Any], reply: str) -> str | None:
        tool = self.loop_data.current_tool = tools.find(name)(self, name, arguments, reply)
        try:
            await call_extensions_async("tool_execute_before", self, tool_args=arguments, tool_name=name)
            response = await tool.execute(**arguments)
            self._notice_intervention()
            await call_extensions_async("tool_execute_after", self, response=response, tool_name=name)
            await tool.after_execution(response)
            return response.message if response.break_loop else None
        finally:
            self.loop_data.current_tool = None

    @extensible
    async def handle_exception(self, location: str, exception: Exception) -> None:
        """Returns if the run may go on. An unexpected error is forgiven once."""
        if isinstance(exception, HandledException):
            raise exception
        if isinstance(exception, InterventionException | RepairableException):
            self._retried = False
            if isinstance(exception, RepairableException):
                self.hist_add_warning(str(exception))
            return
        traceback.print_exception(exception)
        if self._retried:
            raise HandledException(exception)
        self._retried = True
        self.hist_add_warning(message=self.read_prompt("fw.msg_critical_error.md", error_message=exception))

    @extensible
    def hist_add_user_message(self, message: UserMessage, intervention: bool = False) -> Message:
        del self.history[: -2 * REPLIES_KEPT]
        file = "fw.intervention.md" if intervention else "fw.user_message.md"
        self.last_user_message = self._remember(False, self.parse_prompt(file, message.message), message.id)
        return self.last_user_message

    @extensible
    def hist_add_ai_response(self, message: str, id: str = "") -> Message:
        self.loop_data.last_response = message
        return self._remember(True, message, id)

    @extensible
    def hist_add_tool_result(self, tool_name: str, tool_result: str, **extra: Any) -> Message:
        return self._remember(False, {"tool_name": tool_name, "tool_result": tool_result, **extra})

    @extensible
    def hist_add_warning(self, message: str) -> Message:
        warning = self._remember(False, self.parse_prompt("fw.warning.md", message))
        # Agent Zero renders both templates again after a warning of any kind.
        if message in (self.read_prompt("fw.msg_misformat.md"), self.read_prompt("fw.msg_repeat.md")):
            self._unusable.append(self.loop_data.iteration)
            if self.loop_data.iteration - 1 in self._unusable:
                raise HandledException(
                    self.read_prompt("fw.msg_unusable_response_limit.md", limit=UNUSABLE_LIMIT)
                )
        return warning

    def _remember(self, ai: bool, content: Any, id: str = "") -> Message:
        self.history.append(Message(ai, content, id or str(uuid.uuid4())))
        return self.history[-1]

    def _notice_intervention(self) -> None:
        if message := self.intervention:
            self.intervention = None
            self.hist_add_user_message(message, intervention=True)
            raise InterventionException(message)

    async def _fire(self, point: str) -> None:
        await call_extensions_async(point, self, loop_data=self.loop_data)

    async def _fire_unless_stopped(self, point: str) -> None:
        # After a nudge the chat may be running again by now, and the old run's hook then does fire.
        if self.context.is_running():
            await self._fire(point)
