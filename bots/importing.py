"""Importing the modules that bring in transformers, which two threads can't safely do at once."""

import threading
from functools import cache
from importlib import import_module
from typing import Any

# Also held while a model is built: that imports more, and patches torch and transformers for the whole process.
# It even changes torch's default dtype, so code that may run meanwhile must name the dtype of each new tensor.
transformers_lock = threading.RLock()


@cache
def imported(name: str) -> Any:
    with transformers_lock:
        return import_module(name)
