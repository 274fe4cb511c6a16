"""A scratch install, from which this process and its forks import the stand-in host and the plugin."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from rig import bundle
from rig.real import write


@contextmanager
def scratch_install() -> Iterator[Path]:
    """Enter this before importing either: both find their folders as they load."""
    assert "usr.plugins.dspy_rlm.helpers" not in sys.modules
    with tempfile.TemporaryDirectory(prefix="faults-") as folder, chdir(folder):
        root = Path.cwd()
        root.chmod(0o755)
        sys.modules["usr.plugins.dspy_rlm"].__path__ = [
            str(bundle.copy_plugin(root / "usr/plugins/dspy_rlm"))
        ]
        write(root / "usr/.env", "AUTH_LOGIN=rig\nAUTH_PASSWORD=rig\n")
        os.environ.update(RIG_MODEL_URL="", DSPY_RLM_WORKER_VENV=os.devnull)
        yield root
