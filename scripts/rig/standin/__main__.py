"""Serves the folder it is started in, on the loopback port given as its argument."""

import logging
import os
import signal
import sys

from werkzeug.serving import make_server

from rig.standin import extension, names, web
from rig.standin.context import AgentContext

del os.environ["PYTHONPATH"]  # the plugin's own subprocesses must not see the rig
logging.getLogger("werkzeug").setLevel(logging.WARNING)
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
names.publish()
extension.call_extensions_sync("startup_migration")
AgentContext.load_all()
extension.call_extensions_sync("_functions/__main__/init_a0/start", data={})
extension.call_extensions_sync("_functions/__main__/init_a0/end", data={})
make_server("127.0.0.1", int(sys.argv[1]), web.app, threaded=True).serve_forever()
