"""The faults. Each returns when it is over, with the proof that it bit. Only what was killed is started again."""

import itertools
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial

import psycopg2

from benchmarks.faults.scene import Scene
from tests.openai_server import Answer

NONSENSE = [
    Answer(body=b"<html>Bad gateway</html>"),
    Answer(body={"choices": []}),
    Answer(hang_up=True),
    Answer(body=b'\xff\x00{"choi'),
    Answer(body={"choices": [{"message": {"content": 7}}]}),
]


def kill_server(scene: Scene) -> str:
    with scene.in_mid_reply():
        since = scene.failures
        scene.site.server.kill()
    proof = scene.calls_fail(since)
    scene.site.server.start()
    return proof


def kill_web_process(scene: Scene) -> str:
    with scene.in_mid_reply():
        process, since = scene.site.busiest_web_process(), scene.failures
        process.suspend()  # so that it dies with calls in hand
        time.sleep(1)
        process.kill()
    return replace(scene, outage=0).calls_fail(since, or_sockets=True)


def kill_one_worker(scene: Scene) -> str:
    """It stays dead until the chats have resumed."""
    with scene.in_mid_reply() as port:
        scene.site.worker_on(port).kill()
    return "it held a request to the bot"


def kill_every_worker(scene: Scene) -> str:
    with scene.in_mid_reply():
        for worker in scene.site.workers:
            worker.kill()
    proof = scene.messages_arrive(1)
    scene.site.restart_killed()
    return proof


def restart_redis(scene: Scene, immediate: bool) -> str:
    with scene.in_mid_reply():
        scene.site.redis.stop(immediate)
    proof = scene.messages_arrive(1)
    scene.site.redis.start()
    return proof


def flush_redis(scene: Scene) -> str:
    with scene.site.redis.client() as redis:

        def queued() -> int:
            return sum(redis.llen(key) for key in redis.scan_iter(_type="list"))

        # Queues are empty while workers keep up. Each frozen worker's open read still takes one task.
        with scene.in_mid_reply(), scene.site.workers_frozen():
            replace(scene, outage=0).messages_arrive(len(scene.site.workers) + 1)
            scene.until(queued, "a queued task")
            proof = f"{queued()} queued tasks erased"
            scene.site.redis.flush()
    return proof


def restart_postgres(scene: Scene, immediate: bool) -> str:
    with scene.in_mid_reply():
        since = scene.failures
        scene.site.postgres.stop(immediate)
    proof = scene.calls_fail(since)
    scene.site.postgres.start()
    return proof


def fill_disk(scene: Scene, under_log: bool = False) -> str:
    """A full disk fails some of PostgreSQL's writes, but ends it when its write-ahead log needs a new file."""
    site = scene.site
    with scene.in_mid_reply():
        since = scene.failures
        site.disk.fill()
        if under_log:
            with suppress(psycopg2.Error), closing(psycopg2.connect(site.postgres.url)) as connection:
                connection.cursor().execute("SELECT pg_switch_wal()")
    proof = scene.calls_fail(since)
    site.disk.free()
    if site.production:
        scene.until(lambda: not site.postgres.running or site.postgres.answers(), "PostgreSQL to recover or end")
        if not site.postgres.running:
            site.postgres.start()
            proof += "; PostgreSQL ended"
    return proof


def spoil_bot(scene: Scene, answers: list[Answer]) -> str:
    with scene.bots.failing(partial(next, itertools.cycle(answers))):
        scene.until(lambda: scene.bots.spoiled >= 2, "chats to ask the bot")
        time.sleep(scene.outage)
    return f"{scene.bots.spoiled} of the chats' requests spoiled"


def bot_500(scene: Scene) -> str:
    """Its message quotes the key, as some servers' do."""
    return spoil_bot(scene, [Answer(status=500, body={"error": {"message": f"No luck for {scene.bots.key}"}})])


@dataclass(frozen=True)
class Fault:
    name: str
    strike: Callable[[Scene], str]
    production_only: bool = False
    fills_disk: bool = False


# In an order in which they can follow at once, with no fault cutting short the recovery from the last two.
FAULTS = [
    Fault("bot-429", partial(spoil_bot, answers=[Answer(status=429, headers={"Retry-After": "2"})])),
    Fault("bot-500", bot_500),
    Fault("bot-nonsense", partial(spoil_bot, answers=NONSENSE)),
    Fault("kill-server", kill_server),
    Fault("kill-every-worker", kill_every_worker, production_only=True),
    Fault("kill-web-process", kill_web_process, production_only=True),
    Fault("restart-postgres", partial(restart_postgres, immediate=False), production_only=True),
    Fault("crash-postgres", partial(restart_postgres, immediate=True), production_only=True),
    Fault("fill-disk", fill_disk, fills_disk=True),
    Fault("fill-disk-under-log", partial(fill_disk, under_log=True), production_only=True, fills_disk=True),
    Fault("restart-redis", partial(restart_redis, immediate=False), production_only=True),
    Fault("crash-redis", partial(restart_redis, immediate=True), production_only=True),
    Fault("flush-redis", flush_redis, production_only=True),
    Fault("kill-one-worker", kill_one_worker, production_only=True),
    Fault("bot-hangs", partial(spoil_bot, answers=[Answer(delay=3600)])),
]


def faults_in(production: bool, with_disk: bool) -> list[Fault]:
    return [each for each in FAULTS if (production or not each.production_only) and (with_disk or not each.fills_disk)]
