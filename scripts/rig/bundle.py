"""The checkout as a folder, a ZIP or a git repository, and the rig's own probe plugin."""

import shutil
import subprocess
from pathlib import Path

from checkout import ROOT
from rig import probe
from rig.real import write

PROBE_EXTENSION = """\
import rig_probe
from helpers.extension import Extension

class Probe(Extension):
    def execute(self, **kwargs):
        rig_probe.record({point!r}, self.agent, kwargs)
"""
PROBE_API = """\
import rig_probe
from helpers.api import ApiHandler

class Run(ApiHandler):
    async def process(self, input, request):
        return {"value": await rig_probe.run(input["code"])}
"""


def copy_plugin(target: Path) -> Path:
    """Copy the files that git tracks or would track. A checkout without git is copied less its state."""
    if not (ROOT / ".git").exists():
        ignored = shutil.ignore_patterns(".*", "__pycache__", "state", "config.json")
        return Path(shutil.copytree(ROOT, target, ignore=ignored, dirs_exist_ok=True))
    for name in _git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name)
    return target


def commit_all(repository: Path) -> None:
    _git(repository, "init", "-q")
    _git(repository, "add", "-A")
    identity = ["-c", "user.name=rig", "-c", "user.email=rig@example.invalid", "-c", "commit.gpgsign=false"]
    _git(repository, *identity, "commit", "-q", "--allow-empty", "-m", "Snapshot")


def add_probe(root: Path) -> None:
    # Outside usr/plugins, whose modules the host drops at will.
    shutil.copy(probe.__file__, root / "rig_probe.py")
    plugin = root / "usr/plugins/rig_probe"
    write(plugin / "plugin.yaml", "name: rig_probe\ntitle: Rig probe\n")
    write(plugin / "api/run.py", PROBE_API)
    for point in probe.POINTS:
        write(plugin / "extensions/python" / point / "_99_rig_probe.py", PROBE_EXTENSION.format(point=point))


def _git(folder: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", folder, *arguments], encoding="utf-8")
