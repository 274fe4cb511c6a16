"""One driver for both hosts. It acts as a signed-in user does, over HTTP."""

import itertools
import json
import os
import re
import secrets
import shutil
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import httpx
import yaml

from rig import bundle, mcp_server
from rig.model.prompt import Json
from rig.model.scripts import NOTES, searcher
from rig.model.server import Exchange, Model
from rig.process import Process, free_port
from rig.real import AgentZero, write
from rig.standin.launch import StandIn

T = TypeVar("T")
PLUGIN = "dspy_rlm"
INSTALLER = "plugins/_plugin_installer/plugin_install"
CLOCK_LINE = re.compile(rb"(current datetime: )[^\\]*")
# The host lists a project's files in the prompt by modification time, which differs from run to run.
NO_FILE_TREE = {
    "enabled": False,
    "max_depth": 0,
    "max_files": 0,
    "max_folders": 0,
    "max_lines": 0,
    "gitignore": "",
}
TOOL_HEAD = """\
from helpers.tool import Response, Tool
class Added(Tool):
 async def execute(self, **kwargs):
"""


class HostError(Exception):
    """The host refused a request, a run died, or something awaited did not happen."""


def wait_for(condition: Callable[[], T], seconds: float = 30) -> T:
    """Poll until `condition` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise HostError(f"Still false after {seconds} s: {condition}")
        time.sleep(0.02)
    return value


class Host:
    """A scratch host with its own scripted model. Runs inside a `with` block.

    `plugin=False` leaves the plugin out. `settings` are saved before the first start, `files` are written
    under the host's root, and `environment` adds to its variables.
    """

    def __init__(
        self,
        install: AgentZero | StandIn,
        *,
        plugin: bool = True,
        settings: Json | None = None,
        api_mode: Literal["chat", "responses"] = "chat",
        mcp: bool = False,
        files: Mapping[str, str] = {},
        environment: Mapping[str, str] = {},
    ) -> None:
        self.kind = "real" if isinstance(install, AgentZero) else "stand-in"
        if self.kind == "stand-in" and (mcp or api_mode != "chat"):
            raise ValueError("MCP and the Responses API need a real Agent Zero.")
        self._scratch = tempfile.TemporaryDirectory(prefix="rig-", ignore_cleanup_errors=True)
        self.home = Path(self._scratch.name).resolve()
        self.root = self.home / "a0"
        self.plugin_dir = self.root / "usr/plugins" / PLUGIN
        self.state_dir = self.plugin_dir / "state"
        self.chats_dir = self.root / "usr/chats"
        self.repository = self.home / "repository"
        self.login = {"username": "rig", "password": secrets.token_hex(8)}
        self.model = Model()
        self._install = install
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        # Agent Zero closes an idle connection after five seconds, just when httpx would still reuse it.
        limits = httpx.Limits(keepalive_expiry=1)
        self.http = httpx.Client(base_url=self.url, timeout=180, limits=limits, trust_env=False)
        self._clock_offset = 0.0
        self._chat_numbers = itertools.count(1)

        needed = install.prepare(self.root, self.model.url, api_mode)
        # No worker can be built there. A test that wants one names a folder.
        variables = {"HOME": str(self.home), "DSPY_RLM_WORKER_VENV": os.devnull, **needed, **environment}
        self.process = Process(self.root, self.home / "host.log", variables)
        write(
            self.root / "usr/.env", "AUTH_LOGIN={username}\nAUTH_PASSWORD={password}\n".format(**self.login)
        )
        write(self.root / NOTES, "Water the plants on Friday.\n")
        bundle.add_probe(self.root)
        if plugin:
            bundle.copy_plugin(self.plugin_dir)
        if settings is not None:
            write(self.plugin_dir / "config.json", json.dumps(settings))
        if mcp:
            servers = {"mcpServers": {"rig": {"command": sys.executable, "args": [mcp_server.__file__]}}}
            self.process.environment["A0_SET_mcp_servers"] = json.dumps(servers)
        for name, text in files.items():
            write(self.root / name, text)

    # The process

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        self.process.start(self._install.command(self._port))
        try:
            wait_for(self._sign_in, 300)
        except HostError:
            self.process.abort()
            raise HostError(f"The host did not start:\n{self.log()[-20_000:]}") from None
        if "A0_SET_mcp_servers" in self.process.environment:
            wait_for(lambda: any(s["tool_count"] for s in self.post("mcp_servers_status")["status"]), 60)

    def shut_down(self, *, kill: bool = False) -> None:
        self.process.stop(kill=kill)

    def restart(self, *, kill: bool = False) -> None:
        """Restart after SIGTERM, or with `kill` after SIGKILL."""
        self.shut_down(kill=kill)
        self.start()

    def close(self) -> None:
        self.process.close()
        self.http.close()
        self.model.close()
        self._scratch.cleanup()

    def _sign_in(self) -> bool:
        if not self.process.alive:
            raise HostError("The host exited.")
        with suppress(httpx.TransportError):
            self.http.cookies.clear()
            self.http.post("/login", data=self.login)
            self.http.headers["X-CSRF-Token"] = self.http.get("/api/csrf_token").json()["token"]
            return True
        return False

    # Requests. For a status code or headers, use the signed-in client `http` itself.

    def post(self, path: str, body: Json | None = None) -> Any:
        """Call one of the host's own endpoints."""
        return _checked(self.http.post(f"/api/{path}", json=body or {}))

    def api(self, name: str, body: Json | None = None) -> Any:
        """Call one of the plugin's endpoints."""
        return self.post(f"plugins/{PLUGIN}/{name}", body)

    def run(self, code: str) -> Any:
        """Run Python in the host's process. Returns the last expression, which must fit in JSON."""
        return self.post("plugins/rig_probe/run", {"code": textwrap.dedent(code)})["value"]

    def order(self, chat: str, action: str, **options: Any) -> Json:
        """The body of a command, aimed where its button would aim it just now."""
        offer = self.api("operator_actions", {"context_id": chat})["actions"][action]
        wish = {"action": action, "expected_revision": offer["expected_revision"], "options": options}
        wish["idempotency_key"] = secrets.token_hex(8)
        return {"context_id": chat, "target_ref": offer["target_ref"], "command": wish}

    def sign(self, order: Json) -> Json:
        """The same with its grant, ready for `operator_command`."""
        nonce = self.api("authority_challenge", {"context_id": order["context_id"]})["session_nonce"]
        granted = self.api("authority_grant", order | {"session_nonce": nonce})
        return order | {"authority_envelope": granted["authority_envelope"]}

    def command(self, chat: str, action: str, target: str | None = None, **options: Any) -> Any:
        """Press a button. A refusal raises, with its reason code in the message."""
        order = self.order(chat, action, **options)
        return self.api("operator_command", self.sign(order | {"target_ref": target or order["target_ref"]}))

    # Chats

    def new_chat(self, project: str | None = None, *, chat: str = "") -> str:
        """Open a chat, in a project that is created if need be, and return its id.

        Ids count up from `chat0001`, because the host shows them to the model in file paths.
        """
        chat = chat or f"chat{next(self._chat_numbers):04}"
        self.post("chat_create", {"new_context": chat})
        if project:
            if not (self.root / "usr/projects" / project).exists():
                about = {"name": project, "title": project, "file_structure": NO_FILE_TREE}
                self.post("projects", {"action": "create", "project": about})
            self.post("projects", {"action": "activate", "context_id": chat, "name": project})
        return chat

    def say(self, chat: str, text: str, *, may_fail: bool = False) -> str | None:
        """Send a message and return the final answer. A run that dies raises, or with `may_fail` is None."""
        response = self.http.post("/api/message", json={"context": chat, "text": text})
        if may_fail and response.status_code == 500:
            return None
        answer: str = _checked(response)["message"]
        return answer

    def send(self, chat: str, text: str) -> None:
        """Send without waiting. To a running chat, this is an intervention."""
        self.post("message_async", {"context": chat, "text": text})

    def wait(self, chat: str) -> None:
        wait_for(lambda: not self._on_chat(chat, "is_running()"), 120)

    def stop(self, chat: str) -> None:
        self._on_chat(chat, "kill_process()")

    def nudge(self, chat: str) -> None:
        self.post("nudge", {"ctxid": chat})

    def remove_chat(self, chat: str) -> None:
        self.post("chat_remove", {"context": chat})

    def _on_chat(self, chat: str, call: str) -> Any:
        return self.run(f"__import__('agent').AgentContext.get({chat!r}).{call}")

    # The plugin

    def install(self, how: Literal["copy", "git", "zip"]) -> None:
        """Install into a running host. As for a user, a copied folder takes a restart."""
        if how == "copy":
            self.shut_down()
            bundle.copy_plugin(self.plugin_dir)
            self.start()
        elif how == "git":
            bundle.commit_all(bundle.copy_plugin(self.repository))
            self.post(INSTALLER, {"action": "install_git", "git_url": self.repository.as_uri()})
        else:
            folder = bundle.copy_plugin(self.home / "zip" / f"{PLUGIN}-main")
            archive = Path(shutil.make_archive(str(self.home / PLUGIN), "zip", folder.parent))
            upload = {"plugin_file": (archive.name, archive.read_bytes())}
            _checked(self.http.post(f"/api/{INSTALLER}", data={"action": "install_zip"}, files=upload))

    def update(self) -> None:
        """After a git install: commit what changed in `repository`, and have the host pull it."""
        bundle.commit_all(self.repository)
        self.post(INSTALLER, {"action": "update_plugin", "plugin_name": PLUGIN})

    def uninstall(self) -> None:
        self._manage("delete_plugin")

    def save_settings(self, settings: Json) -> None:
        """Replace the saved settings, as the dialog's Save button does."""
        self._manage("save_config", settings=settings)

    def toggle(self, on: bool, project: str = "") -> None:
        self._manage("toggle_plugin", enabled=on, project_name=project)

    def _manage(self, action: str, **body: object) -> None:
        self.post("plugins", {"action": action, "plugin_name": PLUGIN, **body})

    def advance_clock(self, seconds: float) -> None:
        """Move the plugin's clock ahead. It stays ahead after a restart."""
        self._clock_offset += seconds
        write(self.root / "clock_offset", str(self._clock_offset))
        self.run("__import__('rig_probe').shift_clock()")

    def add_tool(self, name: str, body: str) -> None:
        """Add a tool whose `execute` is `body`, which sees `self`, `kwargs` and `Response`."""
        write(self.root / f"usr/tools/{name}.py", TOOL_HEAD + textwrap.indent(textwrap.dedent(body), "  "))

    def switch_model(self, name: str) -> None:
        """Make every chat use the scripted model under another name, until the next restart."""
        self.run(f"""
            from plugins._model_config.helpers import model_config
            import sys
            module = sys.modules[model_config.get_chat_model_config.__module__]
            def renamed(agent=None, chosen=module.get_chat_model_config):
                return chosen(agent) | {{"name": {name!r}}}
            module.get_chat_model_config = renamed
        """)

    def hurry_shell(self) -> None:
        """Shorten the shell tool's waits, so that a hang takes seconds."""
        path = "plugins/_code_execution"
        config = yaml.safe_load((self.root / path / "default_config.yaml").read_bytes())
        waits = {"first_output": 2, "between_output": 3, "dialog": 1}
        config |= {f"code_exec_{name}_timeout": seconds for name, seconds in waits.items()}
        write(self.root / "usr" / path / "config.json", json.dumps(config))

    # What happened

    def wait_for_hook(self, chat: str, point: str) -> None:
        wait_for(lambda: any(entry["point"] == point for entry in self.trace(chat)))

    def exchanges(self) -> list[Exchange]:
        """The agents' calls to the model. `model.log` has utility calls and searches too."""
        return [each for each in self.model.log if each.prompt.from_agent and not searcher(each.prompt)]

    def requests(self) -> list[bytes]:
        """Those calls as sent, with the time of day masked and the scratch folder written as /a0."""
        raws = (exchange.raw.replace(bytes(self.root), b"/a0") for exchange in self.exchanges())
        return [CLOCK_LINE.sub(rb"\1<now>", raw) for raw in raws]

    def trace(self, chat: str | None = None) -> list[Json]:
        """The hooks fired since the host last started, in order: all, or one chat's."""
        code = f"[e for e in __import__('rig_probe').trace if {chat!r} in (None, e.get('chat'))]"
        entries: list[Json] = self.run(code)
        return entries

    def notifications(self) -> list[Json]:
        items: list[Json] = self.post("notifications_history")["notifications"]
        return items

    def log(self) -> str:
        return self.process.log.read_text(encoding="utf-8", errors="replace")


def _checked(response: httpx.Response) -> Any:
    if not response.is_success:
        raise HostError(f"{response.url.path} gave {response.status_code}: {response.text}")
    body = response.json()
    ours = response.url.path.startswith(f"/api/plugins/{PLUGIN}/")
    if not ours and False in (body.get("ok"), body.get("success")):
        raise HostError(f"{response.url.path} refused: {body}")
    return body
