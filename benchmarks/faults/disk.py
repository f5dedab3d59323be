"""A small file system of our own, which can be filled without harm to anything else."""

import errno
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Self


class SmallDisk:
    def __init__(self, folder: Path, megabytes: int) -> None:
        self.folder, self.megabytes = folder, megabytes
        self.ballast = folder / "ballast"

    def __enter__(self) -> Self:
        self.folder.mkdir(exist_ok=True)
        options = f"size={self.megabytes}m,mode=700"
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", self.folder], check=True, capture_output=True)
        return self

    def __exit__(self, *details: object) -> None:
        subprocess.run(["umount", "--lazy", self.folder], check=True)

    def fill(self) -> None:
        if not self.folder.is_mount():
            raise RuntimeError(f"{self.folder} is not a disk of its own.")
        with self.ballast.open("ab", buffering=0) as ballast:
            try:
                while True:
                    ballast.write(bytes(2**20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def free(self) -> None:
        self.ballast.unlink()


def can_mount() -> bool:
    with (
        tempfile.TemporaryDirectory() as folder,
        suppress(OSError, subprocess.CalledProcessError),
        SmallDisk(Path(folder), 1),
    ):
        return True
    return False
