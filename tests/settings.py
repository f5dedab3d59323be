"""The product's settings, kept away from any real data that the shell's variables point to."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("TURNMARK_") or name in ("DATABASE_URL", "REDIS_URL")]:
    del os.environ[name]
os.environ["TURNMARK_HOME"] = tempfile.mkdtemp(prefix="turnmark-tests-")
atexit.register(shutil.rmtree, os.environ["TURNMARK_HOME"], ignore_errors=True)
if os.environ.get("TEST_PRODUCTION"):
    os.environ["DATABASE_URL"] = os.environ["TEST_DATABASE_URL"]
    os.environ["REDIS_URL"] = os.environ["TEST_REDIS_URL"]

from webapp.settings import *  # noqa: E402, F403
