"""The driver, on both hosts. A toy plugin takes the place of ours, so that only the rig is on trial."""

import time

import httpx
import psutil
import pytest

from rig import bundle
from rig.host import Host, HostError
from rig.model.prompt import answer, call
from rig.model.scripts import play
from rig.real import write

TOY = {
    "plugin.yaml": "name: dspy_rlm\ntitle: Toy\n",
    "default_config.yaml": "word: plain\n",
    "hooks.py": "from pathlib import Path\ndef install(): Path(__file__).with_name('installed').touch()\n",
    "api/echo.py": """
from helpers import api, plugins
class Echo(api.ApiHandler):
    async def process(self, input, request):
        return input | plugins.get_plugin_config("dspy_rlm")
""",
    "extensions/python/system_prompt/_85_toy.py": """
from helpers.extension import Extension
class Toy(Extension):
    def execute(self, system_prompt, **kwargs):
        system_prompt.append("Toy guidance.")
""",
    "extensions/python/startup_migration/_85_toy.py": """
import sys, time, types
from helpers.extension import Extension
class Toy(Extension):
    def execute(self, **kwargs):
        running = sys.modules["dspy_rlm_running"] = types.ModuleType("dspy_rlm_running")
        running.service = types.SimpleNamespace(clock=time.time)
""",
}


@pytest.fixture(scope="module", autouse=True)
def toy_checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    for name, text in (TOY | {".gitignore": "state/\n", "state/secret": ""}).items():
        write(folder / name, text)
    bundle.commit_all(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bundle, "ROOT", folder)
        yield


def is_guided(host, project=None):
    host.say(host.new_chat(project), play(answer()))
    return host.exchanges()[-1].prompt.system.endswith("Toy guidance.")


def test_ignored_files_are_not_installed(host):
    assert (host.plugin_dir / "plugin.yaml").exists()
    assert not host.state_dir.exists()


def test_the_api_needs_a_login_and_a_token(host):
    path = "/api/plugins/dspy_rlm/echo"
    assert host.api("echo", {"a": 1})["a"] == 1
    assert httpx.post(host.url + path, trust_env=False).status_code == 302
    assert host.http.post(path, headers={"X-CSRF-Token": "stale"}).status_code == 403


def test_settings_and_toggles(host):
    host.save_settings({"word": "saved"})
    assert host.api("echo") == {"word": "saved"}
    host.toggle(False)
    assert not is_guided(host)
    host.toggle(True)
    assert is_guided(host)


def test_an_added_tool_runs_and_a_dead_run_raises(host):
    host.add_tool("divide", "return Response(str(6 // kwargs['by']), break_loop=True)")
    assert host.say(host.new_chat(), play(call("divide", by=2))) == "3"
    with pytest.raises(HostError, match="500"):
        host.say(host.new_chat(), play(call("divide", by=0), call("divide", by=0, again=True)))


@pytest.mark.parametrize("how", ["git", "zip"])
def test_the_installer(host, how):
    host.uninstall()
    assert not is_guided(host)
    host.install(how)
    assert (host.plugin_dir / "installed").exists()
    assert is_guided(host)
    if how == "git":
        write(host.repository / "added.txt", "")
        host.update()
        assert (host.plugin_dir / "added.txt").exists()


def test_chats_and_the_clock_outlast_a_crash(host):
    chat = host.new_chat("alpha")
    host.say(chat, play(answer(), text="Remember me."))
    host.advance_clock(3600)
    host.advance_clock(3600)
    host.restart(kill=True)
    host.say(chat, "Again.")
    assert b"Remember me." in host.requests()[-1]
    assert host.run("import sys; sys.modules['dspy_rlm_running'].service.clock()") > time.time() + 7000


def test_two_hosts_send_the_same_bytes_and_leave_nothing_behind(install, host):
    def requests(of):
        before = len(of.requests())
        of.say(of.new_chat("beta", chat="compared"), "Read the notes.")
        return of.requests()[before:]

    with Host(install) as other:
        assert requests(other) == requests(host) != []
        child = "import subprocess; subprocess.Popen(['sleep', '60'], start_new_session=True).pid"
        started = [psutil.Process(other.process.current.pid), psutil.Process(other.run(child))]
        other.shut_down()
    assert not [p for p in psutil.wait_procs(started, timeout=1)[1] if p.status() != psutil.STATUS_ZOMBIE]
    assert not other.home.exists()
