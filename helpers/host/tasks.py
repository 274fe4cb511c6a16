"""The routes that carry content. None changes what a chat is given: that takes a signed command."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from agent import AgentContext
from helpers.secrets import get_secrets_manager
from pydantic import Base64Bytes, BaseModel, Field

from ..authority.keys import ensure_keys
from ..guidance.patch import Patch
from ..lifecycle import fixtures, patches
from ..privacy.vault import open_vault
from ..reasons import Reason, Refusal
from ..replay.model import Outage
from ..store.state import PLUGIN
from ..tasks import files
from ..tasks.leaks import MASK, masked
from ..tasks.task import MAX_RESULTS, MAX_TEXT
from ..values import digest
from ..views import tasks as views
from ..views.question import Question, Reply, look

SAMPLE = PLUGIN / "samples" / "support-desk.yaml"
MAX_BYTES = {"tasks_upload": files.MAX_BYTES * 4 // 3 + 4096, "patch_draft": 2**20}


class File(BaseModel):
    name: str = Field(max_length=1000)
    base64: Base64Bytes


class Upload(BaseModel):
    file: File | None  # None asks for the sample set


class OneReply(BaseModel):
    reply_id: str = Field(min_length=1, max_length=200)


class Typed(BaseModel):
    patch: Patch


def upload(question: Question, asked: Upload) -> Reply:
    if not question.settings.learns_in(question.project):
        raise Refusal(Reason.SCOPE_MISSING, Reason.NO_PROJECT.sentence)
    name, data = (asked.file.name, asked.file.base64) if asked.file else (SAMPLE.name, SAMPLE.read_bytes())
    read = files.read(name, data)
    project = ensure_keys(question.state).names.project(question.project)
    origin: fixtures.Origin = "operator_authored" if asked.file else "system_curated"
    handle = fixtures.stage(question.state, project, read, origin, question.now)
    return {"ok": True, "handle": handle, "tasks": len(read.tasks), "ignored": read.ignored}


def exchange(question: Question, asked: OneReply) -> Reply:
    """One request and its tool results as a task, for a person to read and complete. Nothing is stored."""
    context = AgentContext.get(question.chat)
    request, results = "", list[dict[str, Any]]()
    history = context.agent0.history
    for message in (message for topic in (*history.topics, history.current) for message in topic.messages):
        content = message.content if isinstance(message.content, dict) else {}
        if message.id == asked.reply_id and request:
            break
        if "user_message" in content:
            request, results = content["user_message"], []
        elif "tool_result" in content:
            results.append(content)
    else:
        raise Refusal(Reason.EXCHANGE_UNKNOWN)
    return {
        "ok": True,
        "task": {
            "id": f"saved-{digest(question.chat, asked.reply_id)[:8]}",
            "instruction": _masked(context, request),
            "source_sessions": [digest(question.chat)],
            "tool_results": [
                {"tool": each["tool_name"], "result": _masked(context, each["tool_result"])}
                for each in results[:MAX_RESULTS]
            ],
        },
    }


def components(question: Question) -> Reply:
    found = _components(question).items()
    return {"ok": True, "components": [{"component": name, "text": text} for name, text in found]}


def draft(question: Question, typed: Typed) -> Reply:
    with look(question) as seen:
        if seen.pool is None:
            raise Refusal(Reason.SCOPE_MISSING)
    names = [each.component for each in typed.patch.replacements]
    current = _components(question) if names else {}
    if not current.keys() >= set(names) or len(set(names)) < len(names):
        raise Refusal(Reason.SCHEMA_INVALID, "Name each component once, and as the host has it now.")
    new = patches.Draft(patch=typed.patch, replaced={name: current[name] for name in names})
    with open_vault(question.state, write=True) as vault:
        handle = patches.save(vault, seen.pool.ref, new)
    return views.patch_review(question, views.OnePatch(patch=handle))


def _components(question: Question) -> dict[str, str]:
    """The parts of this chat's system prompt, by digest. One that holds a stored secret is left out."""
    from .replay import HostModel  # it loads the model libraries

    if not question.settings.automation.capture_system_prompts:
        raise Refusal(Reason.CAPTURE_REQUIRED)
    secrets = get_secrets_manager(AgentContext.get(question.chat))
    with ThreadPoolExecutor(1) as thread:  # it runs an event loop of its own
        try:
            host = thread.submit(
                HostModel, question.project or None, question.chat, max_output_tokens=1
            ).result()
        except Outage as outage:
            raise Refusal(Reason.INTERNAL_ERROR, str(outage)) from None
    return {digest(part): part for part in host.system if part.strip() and secrets.mask_values(part) == part}


def _masked(context: Any, text: object) -> str:
    return masked(get_secrets_manager(context).mask_values(str(text), placeholder=MASK))[:MAX_TEXT]
