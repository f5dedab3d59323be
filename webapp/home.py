"""The data folder."""

import secrets
from pathlib import Path

from filelock import FileLock


def stored_secret(home: Path) -> str:
    """The folder's own secret key, made on first use."""
    path = home / "secret.key"
    with FileLock(home / "setup.lock"):
        if not path.exists():
            draft = path.with_suffix(".new")
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_urlsafe(50), encoding="ascii")
            draft.replace(path)
    return path.read_text(encoding="ascii").strip()
