"""How the driver starts the stand-in."""

import sys
from pathlib import Path

from checkout import ROOT


class StandIn:
    def command(self, port: int) -> list[str]:
        return [sys.executable, "-m", "rig.standin", str(port)]

    def prepare(self, root: Path, model_url: str, api_mode: str) -> dict[str, str]:
        (root / "tmp").mkdir(parents=True)
        return {"PYTHONPATH": str(ROOT / "scripts"), "RIG_MODEL_URL": model_url}
