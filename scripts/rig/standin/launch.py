"""How the driver starts the stand-in."""

import sys
from pathlib import Path

from checkout import ROOT
from rig.real import write

# The plugin learns which signals and tools exist from the host's files, so ours are shown in those places.
SOURCES = {"agent.py": "agent.py", "plugins/_text_editor/tools/text_editor.py": "tools.py"}
TOOLS = ("response", "text_editor", "call_subordinate", "code_execution_tool")
SOURCES |= {f"tools/{name}.py": "tools.py" for name in TOOLS}


class StandIn:
    def command(self, port: int) -> list[str]:
        return [sys.executable, "-m", "rig.standin", str(port)]

    def prepare(self, root: Path, model_url: str, api_mode: str) -> dict[str, str]:
        (root / "tmp").mkdir(parents=True)
        for place, name in SOURCES.items():
            write(root / place, Path(__file__).with_name(name).read_text(encoding="utf-8"))
        return {"PYTHONPATH": str(ROOT / "scripts"), "RIG_MODEL_URL": model_url}
