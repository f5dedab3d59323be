"""The `turnmark` command."""

import io
import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class


def main() -> None:
    # Not a default: another Django project's settings may be left in the shell.
    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    # torch's threads otherwise spin for milliseconds between operations, and take the cores that serve pages.
    # GNU's can still spin just long enough to get from one layer to the next, where waking them costs a third.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # Arrow's own allocator keeps what it frees, so one Parquet export would swell the server for good.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        import webapp.settings  # noqa: F401
    except (ImproperlyConfigured, OSError) as error:
        sys.exit(f"Error: {error}")
    if sys.argv[1:] in ([], ["--help"], ["-h"], ["help"]):
        print(_overview())
    elif sys.argv[1:] in (["--version"], ["version"]):
        from importlib.metadata import version

        print(version("turnmark"))
    else:
        execute_from_command_line(["turnmark", *sys.argv[1:]])


def _overview() -> str:
    """Django's own help buries these commands among its dozens."""
    django.setup()
    names = sorted(name for name, app in get_commands().items() if app == "webapp")
    lines = [f"  {name:16}{load_command_class('webapp', name).help}" for name in names]
    return "\n".join(["Usage: turnmark COMMAND [--help]", "", *lines])
