import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from usr.plugins.dspy_rlm.helpers.search import environment
from usr.plugins.dspy_rlm.helpers.search.environment import Environment, Status, Step


def run(worker, code):
    command = [worker.command("")[0], "-c", code]
    return subprocess.run(command, env=worker.variables, cwd=worker.home, capture_output=True, text=True)


def test_the_pins_name_no_address():
    for path in (environment.LOCK, *environment.SANDBOX_PINS):
        assert not re.search(r"://", path.read_text())


def test_the_worker_has_its_pinned_packages_and_none_of_the_hosts(worker):
    versions = "from importlib.metadata import version; print(version('dspy'), version('gepa'))"
    assert run(worker, versions).stdout == "3.5.1 0.1.4\n"
    assert "No module named 'psutil'" in run(worker, "import psutil").stderr


def test_a_ready_environment_is_kept_until_its_pins_change(worker, tmp_path, monkeypatch):
    built = worker.log.stat().st_mtime_ns
    assert worker.build(Event()).progress == 1
    assert worker.log.stat().st_mtime_ns == built

    newer = tmp_path / "newer.lock"
    newer.write_text(environment.LOCK.read_text() + "\n")
    monkeypatch.setattr(environment, "LOCK", newer)
    assert Environment(worker.home.parent).status() == Status(state="missing")


def test_a_second_builder_waits_and_a_cancel_ends_both(tmp_path):
    worker, first, second = Environment(tmp_path), Event(), Event()
    assert worker.status() == Status(state="missing")
    with ThreadPoolExecutor() as pool:
        building = pool.submit(worker.build, first)
        while worker.status().state == "missing" and not building.done():
            time.sleep(0.01)
        started = worker.log.stat().st_mtime_ns
        waiting = pool.submit(Environment(tmp_path).build, second)
        time.sleep(0.2)
        second.set()
        seen = waiting.result()
        first.set()
    assert seen == Status(state="building", step=Step.VENV)
    assert building.result() == Status(state="interrupted", step=Step.VENV)
    assert worker.log.stat().st_mtime_ns == started


def test_a_builder_that_died_shows_as_interrupted(tmp_path):
    worker = Environment(tmp_path)
    worker.home.mkdir()
    worker._mark(Status(state="building", step=Step.PACKAGES))
    assert worker.status() == Status(state="interrupted", step=Step.PACKAGES)
    assert worker.status().progress == 0.5


def test_a_failed_build_names_its_step_and_removal_spares_the_neighbours(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    (tmp_path / "mine.txt").touch()
    worker = Environment(tmp_path)
    assert worker.build(Event()) == Status(state="failed", step=Step.UV)
    assert "No matching distribution found for uv" in worker.log.read_text()
    worker.remove()
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_a_folder_that_cannot_be_made_is_the_failing_step(tmp_path):
    (tmp_path / "file").touch()
    assert Environment(tmp_path / "file").build(Event()) == Status(state="failed", step=Step.FOLDER)


def test_nothing_is_built_where_there_are_no_process_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(environment, "SUPPORTED", False)
    assert Environment(tmp_path).build(Event()) == Status(state="unsupported")
    assert not any(tmp_path.iterdir())


def test_the_sandbox_reaches_no_file_or_socket_and_survives_a_large_allocation(worker, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("mine")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempts = [
            f"print(open({str(secret)!r}).read())",
            f"import js; print(js.Deno.readTextFileSync({str(secret)!r}))",
            f"import js; await js.fetch('http://127.0.0.1:{listener.getsockname()[1]}')",
            "bytearray(600 << 20)",
            "print(6 * 7)",
        ]
        said = run(
            worker,
            f"""
from helpers.worker.sandbox import interpreter
with interpreter() as sandbox:
    for code in {attempts!r}:
        try:
            print(sandbox(code).strip())
        except Exception as error:
            print(repr(str(error)))
""",
        ).stdout.splitlines()
    expected = ["FileNotFoundError", "Requires read access", "Requires net access", "MemoryError", "42"]
    assert all(word in line for word, line in zip(expected, said, strict=True)), said
