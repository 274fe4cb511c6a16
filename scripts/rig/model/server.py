"""The scripted model's HTTP server, on a thread of the calling process."""

import hashlib
import json
import threading
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rig.model import wire
from rig.model.prompt import Json, Prompt, Reply, Turn
from rig.model.scripts import SCRIPTS, UTILITY_REPLY


@dataclass(frozen=True)
class Exchange:
    path: str
    raw: bytes
    prompt: Prompt
    reply: Reply


class Model(ThreadingHTTPServer):
    """Serves from construction until `close`. Insert into `scripts` to teach this one model more."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.scripts = list(SCRIPTS)
        self.log: list[Exchange] = []
        self.held: dict[str, list[Turn]] = {}
        self.closing = threading.Event()
        self._attempts: Counter[tuple[str, int]] = Counter()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def reply_to(self, prompt: Prompt) -> Reply:
        return next(filter(None, (script(prompt) for script in self.scripts)), UTILITY_REPLY)

    def fails(self, prompt: Prompt, reply: Reply) -> bool:
        if reply.failures is None:
            return reply.status != 200
        self._attempts[prompt.message, prompt.step] += 1
        return self._attempts[prompt.message, prompt.step] <= reply.failures


class _Handler(BaseHTTPRequestHandler):
    server: Model
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # hosts hang up once they have read a whole tool call
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_DELETE(self) -> None:
        name = self.path.rpartition("/")[2]
        self.server.held.pop(name, None)
        self._send_json({"id": name, "object": "response", "deleted": True})

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(raw)
        if self.path.endswith("/embeddings"):
            self._send_json(_embeddings(request))
        elif not self.path.endswith(("/chat/completions", "/responses")):
            self._send_json(wire.error_body(Reply(status=404)), 404)
        elif (previous := request.get("previous_response_id")) and previous not in self.server.held:
            self._send_json(wire.error_body(Reply(status=400, error_code="previous_response_not_found")), 400)
        else:
            self._converse(raw, request, self.server.held.get(previous, []))

    def _converse(self, raw: bytes, request: Json, held: list[Turn]) -> None:
        model = self.server
        turns = held + wire.read_turns(request.get("messages") or request["input"])
        # As at OpenAI, a system message is held for later requests and `instructions` are not.
        instructions = [Turn("system", request["instructions"])] if request.get("instructions") else []
        prompt = Prompt(request["model"], (*instructions, *turns))
        reply = model.reply_to(prompt)
        model.log.append(Exchange(self.path, raw, prompt, reply))
        model.closing.wait(reply.delay)
        if model.fails(prompt, reply):
            self._send_json(wire.error_body(reply), reply.status)
            return
        tokens = sum(len(turn.text) for turn in prompt.turns) // 4
        if self.path.endswith("/responses"):
            # Counted over agent calls alone, so that two runs of one scenario get the same ids.
            key = str(sum(e.prompt.from_agent for e in model.log)) if prompt.from_agent else "utility"
            key += "_" + hashlib.sha256(f"{prompt.step} {prompt.message}".encode()).hexdigest()[:12]
            body = wire.responses_body(reply, prompt.model, key, tokens)
            if request.get("store") is not False:
                model.held[body["id"]] = turns + wire.read_turns(body["output"])
            events = wire.responses_events(body)
        else:
            body = wire.chat_body(reply, prompt.model, len(model.log), tokens)
            events = wire.chat_events(body)
        if request.get("stream"):
            self._send_events(events)
        else:
            self._send_json(body)

    def _send_json(self, body: Json, status: int = 200) -> None:
        self._send(status, "application/json", json.dumps(body))

    def _send_events(self, events: Iterable[Json]) -> None:
        lines = [*map(json.dumps, events), "[DONE]"]
        self._send(200, "text/event-stream", "".join(f"data: {line}\n\n" for line in lines))

    def _send(self, status: int, content_type: str, text: str) -> None:
        payload = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(payload)))
        self.send_header("Retry-After-Ms", "1")  # spares tests the OpenAI client's back-off
        self.end_headers()
        self.wfile.write(payload)


def _embeddings(request: Json) -> Json:
    texts = request["input"] if isinstance(request["input"], list) else [request["input"]]
    vectors = [[byte / 255 for byte in hashlib.sha256(str(text).encode()).digest()] for text in texts]
    return {
        "object": "list",
        "model": request["model"],
        "data": [{"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)],
        "usage": {"prompt_tokens": 0, "total_tokens": 0},
    }
