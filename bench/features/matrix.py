"""/features/matrix against one Redis MGET of the same rows."""

import numpy as np
from numpy.typing import NDArray

from bench.features.model import Model
from bench.features.setting import Setting
from bench.features.traffic import candidates
from bench.features.workload import CANDIDATES
from bench.harness import servers
from bench.harness.base import BenchError
from bench.harness.clients import RedisClient, resp_command
from bench.harness.driver import Load, drive, http_pattern, id_pattern
from bench.harness.report import Result, Target, compare, in_turn
from bench.harness.servers import Server

TARGET = Target(must=1 / 4, goal=1 / 7)
ROWS_A_COMMAND = 1000


def mget_load(redis: Server, model: Model) -> Load:
    with RedisClient(redis.port) as client:
        for start in range(0, len(model.ids), ROWS_A_COMMAND):
            rows = slice(start, start + ROWS_A_COMMAND)
            pairs = zip(model.ids[rows], model.table[rows], strict=True)
            words = (word for post, row in pairs for word in (b"%d" % post, row.tobytes()))
            client.pipeline(resp_command(b"MSET", *words), 1)

    def check(posts: NDArray[np.int64], body: bytes) -> None:
        if body != b"".join(b"$%d\r\n%s\r\n" % (row.nbytes, row.tobytes()) for row in model.rows(posts)):
            raise BenchError("wrong answer: MGET gave other rows than were stored")

    return Load(redis, resp_command(b"MGET", *[id_pattern(model.ids).encode()] * CANDIDATES), model.ids, check)


def against_mget(setting: Setting) -> list[Result]:
    manx = setting.shared.server
    with servers.redis(setting.scratch) as redis:
        body = {"features": ["post:*"], "entities": candidates(setting.ids)}
        ours = Load(manx, http_pattern(manx.port, "/features/matrix", body), setting.ids, setting.model.check_matrix)
        theirs = mget_load(redis, setting.model)
        for load in (ours, theirs):
            drive(load, 0.3)
        sides = {
            "Manx": lambda: drive(ours, setting.seconds).cpu_seconds,
            "Redis": lambda: drive(theirs, setting.seconds).cpu_seconds,
        }
        costs = in_turn(setting.rounds or 5, sides)
    return [compare("`/features/matrix`", costs["Manx"], "Redis MGET", costs["Redis"], TARGET)]
