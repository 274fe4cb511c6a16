"""OpenAI's two wire formats. Each reply is built as a whole body and as a stream of events."""

from collections.abc import Iterator

from rig.model.prompt import Json, Reply, Turn

CHUNK = 200


def read_turns(items: list[Json] | str) -> list[Turn]:
    """The turns in chat `messages` or Responses `input`. A run of assistant items is one turn."""
    if isinstance(items, str):
        return [Turn("user", items)]
    turns: list[Turn] = []
    for item in items:
        role = item.get("role") or ("assistant" if item.get("type") == "function_call" else "tool")
        content = item.get("content") or item.get("output") or item.get("arguments") or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        if role == "assistant" and turns and turns[-1].role == role:
            text = turns.pop().text + text
        turns.append(Turn(role, text))
    return turns


def error_body(reply: Reply) -> Json:
    message = f"Scripted failure {reply.status}."
    if reply.error_code == "context_length_exceeded":
        message = "This model's maximum context length is 128000 tokens. Please shorten the messages."
    return {"error": {"message": message, "type": "scripted", "param": None, "code": reply.error_code}}


def chat_body(reply: Reply, model: str, number: int, input_tokens: int) -> Json:
    message: Json = {"role": "assistant", "content": reply.text}
    if reply.functions:
        message["tool_calls"] = [
            {"index": index, "id": f"call_{index}", "type": "function", "function": function}
            for index, function in enumerate(reply.functions)
        ]
    output_tokens = len(reply.text) // 4
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [
            {"index": 0, "message": message, "finish_reason": "tool_calls" if reply.functions else "stop"}
        ],
        "usage": {
            "prompt_tokens": input_tokens,
            "completion_tokens": output_tokens,
            "total_tokens": input_tokens + output_tokens,
        },
    }


def chat_events(body: Json) -> Iterator[Json]:
    choice = body["choices"][0]
    deltas: list[Json] = [{"role": "assistant", "content": ""}]
    deltas += [{"content": piece} for piece in _pieces(choice["message"]["content"])]
    deltas += [{"tool_calls": [call]} for call in choice["message"].get("tool_calls", [])]
    head = {key: body[key] for key in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    for delta in deltas:
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}


def responses_body(reply: Reply, model: str, key: str, input_tokens: int) -> Json:
    output: list[Json] = [
        {"type": "function_call", "id": f"fc_{key}{n}", "call_id": f"call_{key}{n}", "status": "completed"}
        | function
        for n, function in enumerate(reply.functions)
    ]
    if reply.text or not output:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        message = {"type": "message", "id": f"msg_{key}", "role": "assistant", "status": "completed"}
        output.insert(0, message | {"content": content})
    output_tokens = len(reply.text) // 4
    return {
        "id": f"resp_{key}",
        "object": "response",
        "created_at": 0,
        "model": model,
        "status": "completed",
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": input_tokens,
            "output_tokens": output_tokens,
            "total_tokens": input_tokens + output_tokens,
        },
    }


def responses_events(body: Json) -> Iterator[Json]:
    yield {"type": "response.created", "response": body | {"status": "in_progress", "output": []}}
    for index, item in enumerate(body["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        empty: Json = {"content": []} if item["type"] == "message" else {"arguments": ""}
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        if item["type"] == "message":
            for piece in _pieces(item["content"][0]["text"]):
                yield {"type": "response.output_text.delta", "content_index": 0, "delta": piece} | place
        else:
            yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"]} | place
            yield {"type": "response.function_call_arguments.done", "arguments": item["arguments"]} | place
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": body}


def _pieces(text: str) -> list[str]:
    size = max(CHUNK, len(text) // 4)
    return [text[start : start + size] for start in range(0, len(text), size)]
