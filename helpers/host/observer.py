"""The hooks. They run on the chat loop, so they only read a snapshot and append to a queue."""

import asyncio
import random
import sys
import threading
import weakref
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ..evidence.arguments import STOCK_TOOLS
from ..evidence.facts import Ending, Origin, error_class, reply_ref
from ..evidence.kinds import Kind
from ..evidence.run import ANSWER_TOOL, Lane, Run, failure
from .calls import Call, EditorCall, McpCall, UnknownCall, UnloadableCall, is_a, raising_code
from .chats import REPLAY_FLAG, model_choice, parent_of, project_of
from .provider_state import forget_guided_state, mark_guided
from .shell import ShellCall
from .signals import Signal

if TYPE_CHECKING:
    from .service import Service

_CHAT_LOOPS = ("AgentContext", "Background", "TaskScheduler", "JobLoop")
_PROVIDER_LIBRARIES = ("litellm", "openai", "httpx", "aiohttp")
_refs = random.Random()  # message references need not be secret: assignment is keyed


class Started(NamedTuple):
    run: Run
    task: Callable[[], object]  # a weak reference


@dataclass
class Watched:
    """One agent at work."""

    lane: Lane
    call: Call | None = None


class Observer:
    def __init__(self, service: "Service") -> None:
        self._service = service
        self._runs = weakref.WeakKeyDictionary[Any, Started]()  # each chat's latest
        self._agents = weakref.WeakKeyDictionary[Any, Watched]()
        # The host takes disk reads to say which model a chat uses, so expect the one that was seen last.
        self._models: dict[tuple[str, str, str], str] = {}

    def host_started(self, _: None, **kwargs: Any) -> None:
        self._service.wait_until_ready()

    def host_initializing(self, _: None, **kwargs: Any) -> None:
        """The host hangs for good if a file in a plugin's folder changes while it sets up its watchdog.

        It then takes its own lock and the watchdog's in one order, and the watchdog's thread in the other.
        """
        self._service.hold()

    def host_initialized(self, _: None, **kwargs: Any) -> None:
        self._service.resume()

    def message_received(self, _: None, **kwargs: Any) -> None:
        """On a request's own thread, so that a change of mode or a Safety Bypass holds for this message."""
        if not threading.current_thread().name.startswith(_CHAT_LOOPS):
            self._service.reread_controls()

    def run_started(self, agent: Any, **kwargs: Any) -> None:
        context = agent.context
        if context.get_data(REPLAY_FLAG):
            return
        if agent in self._agents:  # its last run was stopped a moment ago
            self._leave(agent, answered=False)
        run = self._run_in_progress(agent) or self._begin(agent)
        forget_guided_state(agent, also=bool(run and run.served.guided))
        if run:
            depth = agent.number + (run.origin.chat != context.id)
            self._agents[agent] = Watched(Lane(run, depth, _profile(agent)))

    def system_prompt(self, agent: Any, system_prompt: list[str], **kwargs: Any) -> None:
        watched = self._agents.get(agent)
        # Tools and other plugins build the prompt too, with no model call to follow.
        if watched and watched.call is None:
            watched.lane.asked_model()
        if watched and (served := watched.lane.run.served).guided:
            if self._service.is_bypassed(watched.lane.run.origin.project):  # a goal can run for hours
                forget_guided_state(agent)
                return
            mark_guided(agent)
            # A subordinate has a prompt of its own, so only the top agent's shows that the host has changed.
            if served.patch and not served.patch(system_prompt) and watched.lane.depth == 0:
                self._service.faults["patch_inert"] += 1
            if served.guidance:
                system_prompt.append(served.guidance)

    def model_replied(self, agent: Any, call_data: Mapping[str, Any], response: str, **kwargs: Any) -> None:
        watched = self._agents.get(agent)
        if not (watched and watched.lane.awaiting_reply):
            return
        lane, model = watched.lane, call_data["model"]
        tokens = (agent.get_data("ctx_window") or {}).get("tokens", 0)
        hosted = bool(call_data.get("responses_builtin_tools") or model.kwargs.get("responses_builtin_tools"))
        lane.replied(response, response == agent.loop_data.last_response, tokens, hosted)
        if lane.depth == 0:
            lane.run.origin = lane.run.origin._replace(model=model.model_name)
            self._models[model_choice(agent)] = model.model_name

    def warning_added(self, agent: Any, **kwargs: Any) -> None:
        if watched := self._agents.get(agent):
            watched.lane.warned()

    def tool_started(
        self, agent: Any, tool_name: str, tool_args: Mapping[str, object], **kwargs: Any
    ) -> None:
        if watched := self._agents.get(agent) or self._parallel_worker(agent):
            # Later hosts hand a reply that is no call to the response tool. It is still judged as a reply.
            if tool_name == ANSWER_TOOL and (watched.lane.reply or "").strip() in _texts(tool_args):
                return
            watched.lane.reply_used()
            watched.call = self._watch(agent, watched.lane, tool_name, tool_args)

    def tool_returned(self, agent: Any, response: Any, **kwargs: Any) -> None:
        if call := self._take_call(agent):
            call.returned(response)

    def exception_raised(self, agent: Any, data: Mapping[str, Any], **kwargs: Any) -> None:
        if watched := self._agents.get(agent):
            error = data["kwargs"].get("exception") or data["args"][-1]
            _judge_exception(watched.lane, self._take_call(agent), error)

    def loop_ended(self, agent: Any, **kwargs: Any) -> None:
        """The host saves the chat next, and after a plain answer it would save the provider's state too."""
        watched = self._agents.get(agent)
        if watched and watched.lane.reply:
            forget_guided_state(agent)

    def run_ended(self, agent: Any, data: Mapping[str, Any], **kwargs: Any) -> None:
        watched = self._agents.get(agent)
        if watched is None:
            return
        run, answered = watched.lane.run, data["exception"] is None
        self._leave(agent, answered)
        if watched.lane.depth == 0:
            shown = agent.loop_data.params_temporary.get("log_item_generating")
            run.reply = reply_ref(agent.context.id, str(shown.id)) if shown else None
            run.close(Ending.ANSWERED if answered else Ending.OUTAGE if run.cut_off else Ending.FAILED)

    def nudged(self, _: None, data: Mapping[str, Any], **kwargs: Any) -> None:
        self._end_run_of(data["args"][0], Ending.NUDGED)

    def killed(self, _: None, data: Mapping[str, Any], **kwargs: Any) -> None:
        context = data["args"][0]
        self._end_run_of(context, Ending.STOPPED)
        # A parallel worker's exception passes no hook, but the worker is reset while it is under way.
        if context not in self._runs and context.agent0 in self._agents:
            error, call = sys.exception(), self._take_call(context.agent0)
            if call and isinstance(error, Exception):
                call.raised(error)
            elif call:
                call.interrupted()
            self._leave(context.agent0, answered=False)

    def _run_in_progress(self, agent: Any) -> Run | None:
        """The run that a subordinate, a resumed superior or a parallel child works for."""
        context, task = agent.context, asyncio.current_task()
        if started := self._runs.get(context):
            same_task, unfinished = started.task() is task, not started.run.closed
            continues = (same_task or unfinished) if agent.number else (same_task and unfinished)
            return started.run if continues else None
        parent = parent_of(context)
        if started := parent and self._runs.get(parent):
            self._track(agent, started.run)
            return started.run
        return None

    def _begin(self, agent: Any) -> Run | None:
        service, context = self._service, agent.context
        if not service.controls.settings.observing:
            return None
        ref = f"{_refs.getrandbits(128):032x}"
        origin = Origin(project_of(context), context.id)
        expected = origin._replace(model=self._models.get(model_choice(agent)))
        served = service.serve(expected, ref, opens_chat=context not in self._runs)
        run = Run(ref, origin, served, service.emit)
        self._track(agent, run)
        return run

    def _track(self, agent: Any, run: Run) -> None:
        """A run that is cancelled passes no end hook, so watch the task that it runs in."""
        context, task = agent.context, asyncio.current_task()
        assert task

        def done(_: object) -> None:
            with self._service.guard("task_done"):
                each = agent
                while each:
                    if (watched := self._agents.get(each)) and watched.lane.run is run:
                        self._leave(each, answered=False)
                    each = each.get_data("_subordinate")
                if run.origin.chat == context.id:
                    run.close(Ending.STOPPED if task.cancelled() else Ending.LOST)

        self._runs[context] = Started(run, weakref.ref(task))
        task.add_done_callback(done)

    def _parallel_worker(self, agent: Any) -> Watched | None:
        parent = parent_of(agent.context)
        if started := parent and agent.context not in self._runs and self._runs.get(parent):
            return self._agents.setdefault(agent, Watched(Lane(started.run, 0, _profile(agent))))
        return None

    def _end_run_of(self, context: Any, ending: Ending) -> None:
        started = self._runs.get(context)
        if started and started.run.origin.chat == context.id:
            started.run.close(ending)

    def _leave(self, agent: Any, answered: bool) -> None:
        if call := self._take_call(agent):
            call.interrupted()
        forget_guided_state(agent)
        self._agents.pop(agent).lane.finish(answered, self._registered(agent) if answered else ())

    def _take_call(self, agent: Any) -> Call | None:
        watched = self._agents.get(agent)
        if watched is None:
            return None
        call, watched.call = watched.call, None
        return call

    def _registered(self, agent: Any) -> Container[str]:
        """The tools that the host offered this agent, or on older hosts those that it ships."""
        offered = (agent.get_data("responses_tool_name_map") or {}).values()
        return {*offered, *STOCK_TOOLS, *self._service.survey.user_tools}

    def _watch(self, agent: Any, lane: Lane, name: str, arguments: Mapping[str, object]) -> Call:
        tool, (signals, user_tools) = agent.loop_data.current_tool, self._service.survey
        kind = type(tool).__name__
        if kind == "Unknown":
            return (UnloadableCall if name in user_tools else UnknownCall)(agent, lane, name, arguments)
        if kind == "TextEditor":
            return EditorCall(agent, lane, name, arguments)
        if kind == "MCPTool" and Signal.MCP in signals:
            return McpCall(agent, lane, name, arguments)
        if kind in ("CodeExecution", "Input") and Signal.SHELL in signals:
            call = ShellCall(agent, lane, name, arguments)
            wanted = self._service.controls.settings.trace_capture.shell_exit_status
            if wanted and kind == "CodeExecution" and Signal.EXIT_STATUS in signals:
                call.ask_for_status()
            return call
        return Call(agent, lane, name, arguments)


def _texts(arguments: Mapping[str, object]) -> list[str]:
    return [value.strip() for value in arguments.values() if value and isinstance(value, str)]


def _profile(agent: Any) -> str:
    """Older hosts take whatever a model passed as a subordinate's profile. With none, they use `default`."""
    return str(agent.config.profile or "default")


def _judge_exception(lane: Lane, call: Call | None, error: BaseException) -> None:
    if is_a(error, "HandledException"):  # judged where it began, here or in a subordinate
        lane.hit_reply_limit()
        if call:
            call.release()
    elif is_a(error, "InterventionException"):
        if call:
            call.interrupted()
        lane.intervened()
    elif call:
        call.raised(error)
    else:
        lane.add(None, failure(_kind_outside_tools(error, lane.awaiting_reply), error_class(error)))
    lane.reply_used()


def _kind_outside_tools(error: BaseException, awaiting_reply: bool) -> Kind:
    if awaiting_reply:
        if is_a(error, "ContextWindowExceededError"):
            return Kind.CONTEXT_OVERFLOW
        if type(error).__module__.startswith(_PROVIDER_LIBRARIES) or hasattr(error, "status_code"):
            return Kind.PROVIDER_OUTAGE
    elif is_a(error, "RepairableException"):  # before the tool began: a secret that does not exist, say
        return Kind.BAD_ARGUMENTS
    elif raising_code(error).co_name == "validate_tool_request":  # older hosts raise on a bad call
        return Kind.MISFORMATTED_REPLY
    return Kind.HOST_ERROR
