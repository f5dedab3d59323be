import subprocess
import sys
from pathlib import Path

FIRST_USES = """
from concurrent.futures import ThreadPoolExecutor
import bots, bots.scorers

def scorer(metric):
    try:
        bots.scorers.load(metric, ".")
    except bots.BotError as error:
        return "holds no model" in str(error)

with ThreadPoolExecutor(3) as threads:
    uses = [threads.submit(scorer, "flowscore"), threads.submit(scorer, "fluency")]
    uses.append(threads.submit(bots.load, {"kind": "transformers", "model": "."}))
    print(all(use.result() for use in uses))
"""


def test_threads_may_all_be_the_first_to_need_transformers():
    done = subprocess.run(
        [sys.executable, "-c", FIRST_USES], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert done.stdout == "True\n", done.stderr
