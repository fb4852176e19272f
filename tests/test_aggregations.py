"""`distinct`, `quantile`, `last_n` and `decayed_sum`, against NumPy on the events that each window holds."""

import csv
import io
import random

import numpy as np
import pytest
from feature_reads import matrix, online, scores, values
from harness import run_manx
from movielens import NOW, window_start

T = 1_700_000_000
HOUR = 3600
WINDOWS = ["1h", "1d", "all"]
CONFIG = """
streams:
  s: {time: t, fields: {id: int, name: string, x: float, y: int, flag: bool}}
views:
  v:
    stream: s
    key: [id]
    features:
      names: {agg: distinct, of: name, windows: [1h, 1d, all]}
      p90: {agg: quantile, of: x, q: 0.9, windows: [1h, 1d, all]}
      recent: {agg: last_n, of: name, n: 5, windows: [1h, 1d, all]}
      heat: {agg: decayed_sum, of: x, half_life: 2h, windows: [1h, 1d, all]}
  typed:
    stream: s
    key: [id]
    features:
      xs: {agg: last_n, of: x, n: 3}
      ys: {agg: last_n, of: y, n: 3}
      flags: {agg: last_n, of: flag, n: 3}
      x: {agg: distinct, of: x}
      y: {agg: distinct, of: y}
      flag: {agg: distinct, of: flag}
      low: {agg: quantile, of: y, q: 0}
      median: {agg: quantile, of: y, q: 0.5, where: flag}
      events: {agg: decayed_sum, half_life: 1h}
      brief: {agg: decayed_sum, half_life: 1s}
rankers:
  varied: {score: "v.names_1d + coalesce(v.p90_1h, 0)"}
  hot: {score: v.heat_1d}
"""


def send(server, events):
    assert server.post("/events/s", events).ok()["accepted"] == len(events)


def distinct(items):
    count = len(set(items))
    return count if count <= 1024 else pytest.approx(count, rel=0.02)


def quantile(numbers, q):
    return pytest.approx(np.quantile(numbers, q, method="lower"), rel=2**-7, abs=0) if len(numbers) else None


def decayed_sum(numbers, ages, half_life):
    return pytest.approx(np.dot(numbers, np.exp2(-np.array(ages) / half_life)), rel=1e-10, abs=1e-300)


def expected(events, now):
    features = {}
    for window in WINDOWS:
        start = window_start(window, now)
        held = sorted((event for event in events if event["t"] >= start), key=lambda event: event["t"])
        names = [event["name"] for event in held if event["name"] is not None]
        numbers = [event["x"] for event in held if event["x"] is not None]
        ages = [now - event["t"] for event in held if event["x"] is not None]
        features[f"names_{window}"] = distinct(names)
        features[f"p90_{window}"] = quantile(numbers, 0.9)
        features[f"recent_{window}"] = names[::-1][:5] or None
        features[f"heat_{window}"] = decayed_sum(numbers, ages, 2 * HOUR)
    return features


def random_events(rng, now, count):
    """Entity 1 passes from exact counts to estimates and back, 2 stays small, and 3 is often empty."""
    return [
        {
            "id": rng.choices([1, 2, 3], [300, 20, 1])[0],
            "t": now - rng.randint(1, rng.choice([3, HOUR, 30 * HOUR])),
            "name": None if rng.random() < 0.1 else f"名{rng.randrange(8000)}",
            "x": None if rng.random() < 0.1 else rng.lognormvariate(0, 3) - 1,
        }
        for _ in range(count)
    ]


def test_every_route_follows_late_events_a_moving_clock_and_restarts(serve):
    rng = random.Random(1)
    now, events, ids = T, [], [1, 2, 3, 4]
    server = serve(CONFIG, now=str(now))
    for step in range(30):
        batch = random_events(rng, now, rng.choice([1, 30, 2500]))
        send(server, batch)
        events += batch
        now += rng.choice([1, 200, HOUR // 2, 2 * HOUR, 14 * HOUR])
        server.move_clock(now)
        if step % 10 == 4:
            server.restart()
        elif step % 10 == 9:
            server.kill()
            server.restart()

        found = values(server, ["v:*"], id=ids)
        for row, entity in enumerate(ids):
            wanted = expected([event for event in events if event["id"] == entity], now)
            assert {name: column[row] for name, column in found.items()} == wanted, f"step {step}, entity {entity}"
        numbers = {name: np.array(column, dtype=float) for name, column in found.items() if "recent" not in name}
        table = dict(zip(numbers, matrix(server, ["v:*"], id=ids).T, strict=True))
        for name in numbers:
            np.testing.assert_allclose(table[name], numbers[name], rtol=1e-5, atol=1e-30, err_msg=name)
        varied = numbers["names_1d"] + np.nan_to_num(numbers["p90_1h"])
        assert scores(server, "varied", ids) == pytest.approx(varied, rel=1e-6)
        assert scores(server, "hot", ids) == pytest.approx(numbers["heat_1d"], rel=1e-5, abs=1e-30)


def test_each_type_of_field_with_nulls_ties_and_where(serve):
    server = serve(CONFIG, now=str(T))
    big = 2**63 - 1
    send(server, [{"id": 1, "t": T - HOUR, "x": 0.0, "y": big, "flag": True}, {"id": 2, "t": T - 3 * HOUR}])
    send(server, [{"id": 1, "t": T - HOUR, "x": -0.0, "y": big - 1, "flag": False}, {"id": 1, "t": T - HOUR}])
    send(server, [{"id": 1, "t": T - 2 * HOUR, "x": x, "y": y, "flag": True} for x, y in [(0.1, -100), (1e300, 7)]])
    assert values(server, ["typed:*"], id=[1, 2, 3]) == {
        "xs": [[0.0, 0.0, 1e300], None, None],
        "ys": [[big - 1, big, 7], None, None],
        "flags": [[False, True, True], None, None],
        "x": [3, 0, 0],
        "y": [4, 0, 0],
        "flag": [2, 0, 0],
        "low": [-100.0, None, None],
        "median": [7.0, None, None],
        "events": pytest.approx([2.0, 0.125, 0.0], rel=1e-14),
        "brief": [0.0, 0.0, 0.0],
    }
    columns = online(server, ["typed:xs", "typed:x", "typed:low", "typed:brief"], id=[2, 3])
    assert columns["xs"]["statuses"] == columns["low"]["statuses"] == ["NULL_VALUE", "NOT_FOUND"]
    assert columns["x"]["statuses"] == columns["brief"]["statuses"] == ["PRESENT", "PRESENT"]


def test_values_leave_at_the_windows_hop(serve):
    ten_36 = T // 86400 * 86400 + 10 * HOUR + 36 * 60
    server = serve(CONFIG, now=str(ten_36 + 1))
    send(server, [{"id": 1, "t": ten_36, "name": "a", "x": 3.5}])
    numeric = ["v:names_1h", "v:p90_1h", "v:heat_1h"]
    server.move_clock(ten_36 + 64 * 60 - 1)
    assert values(server, ["v:recent_1h"], id=[1]) == {"recent_1h": [["a"]]}
    assert matrix(server, numeric[:2], id=[1]).tolist() == [[1, 3.5]]
    server.move_clock(ten_36 + 64 * 60)
    assert values(server, ["v:recent_1h"], id=[1]) == {"recent_1h": [None]}
    np.testing.assert_array_equal(matrix(server, numeric, id=[1]), [[0, np.nan, 0]])


def test_the_matrix_and_rankers_see_a_decayed_sum(serve):
    server = serve(CONFIG, now=str(T))
    send(server, [{"id": 1, "t": T - 4 * HOUR, "x": 12}, {"id": 2, "t": T - 2 * HOUR, "x": -8}])
    assert matrix(server, ["v:heat_1d"], id=[1, 2, 3])[:, 0] == pytest.approx([3, -4, 0], rel=1e-6)
    assert scores(server, "hot", [1, 2, 3]) == pytest.approx([3, -4, 0], rel=1e-6)


def test_the_matrix_refuses_a_list(serve):
    reply = serve(CONFIG).post("/features/matrix", {"features": ["v:recent_1h"], "entities": {"id": [1]}})
    assert reply.status == 400
    assert "recent_1h" in reply.text


def test_backfill_equals_a_server_that_was_fed_in_small_batches(serve, tmp_path):
    rng = random.Random(2)
    server = serve(CONFIG, now=str(T))
    features = [f"v:{name}_{window}" for name in ["names", "p90", "heat"] for window in WINDOWS]
    events, rows, served = [], "id,t\n", []
    for now in range(T, T + 40 * HOUR, HOUR):
        server.move_clock(now)
        batch = [event | {"t": now - rng.randint(1, HOUR)} for event in random_events(rng, now, 150)]
        for start in range(0, len(batch), 50):
            send(server, batch[start : start + 50])
        events += batch
        rows += f"1,{now}\n"
        served.append([column[0] for column in values(server, features, id=[1]).values()])
    with (tmp_path / "events.csv").open("w") as file:
        writer = csv.DictWriter(file, [*events[0], "y", "flag"])
        writer.writeheader()
        writer.writerows(events)
    (tmp_path / "rows.csv").write_text(rows)
    options = ["--config", server.folder / "manx.yaml", "--events", "s=events.csv", "--rows", "rows.csv", "--time", "t"]
    done = run_manx("backfill", *options, "--features", ",".join(features), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert served[-1][2] > 1024
    np.testing.assert_allclose(np.loadtxt(io.StringIO(done.stdout), delimiter=",", skiprows=1)[:, 2:], served, 1e-12)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("agg: distinct", "needs 'of'"),
        ("agg: distinct, of: x, n: 5", "only 'last_n' takes 'n'"),
        ("agg: quantile, of: x", "bad.q"),
        ("agg: quantile, of: x, q: 95", "from 0 to 1"),
        ("agg: quantile, of: x, q: .nan", "bad.q"),
        ("agg: quantile, of: x, q: nan", "bad.q"),
        ("agg: quantile, of: name, q: 0.5", "needs a number"),
        ("agg: last_n, of: x", "bad.n"),
        ("agg: last_n, of: x, n: 0", "bad.n"),
        ("agg: last_n, of: x, n: 10001", "10000"),
        ("agg: decayed_sum", "bad.half_life"),
        ("agg: decayed_sum, half_life: 10ms", "a second or more"),
        ("agg: decayed_sum, of: name, half_life: 1h", "needs a number"),
    ],
)
def test_a_bad_entry_is_refused_with_its_cause(tmp_path, entry, cause):
    (tmp_path / "manx.yaml").write_text(CONFIG.replace("      names:", f"      bad: {{{entry}}}\n      names:"))
    done = run_manx("check", "--config", tmp_path / "manx.yaml")
    assert done.returncode == 1
    assert cause in done.stderr


MOVIELENS = """
streams:
  ratings: {time: timestamp, fields: {userId: int, movieId: int, rating: float}}
views:
  user:
    stream: ratings
    key: [userId]
    features:
      films: {agg: distinct, of: movieId, windows: [30d, 365d, all]}
      median: {agg: quantile, of: rating, q: 0.5, windows: [30d, 365d, all]}
      newer: {agg: quantile, of: movieId, q: 0.95, windows: [30d, 365d, all]}
      seen: {agg: last_n, of: movieId, n: 20, windows: [30d, 365d, all]}
      stars: {agg: decayed_sum, of: rating, half_life: 90d, windows: [30d, 365d, all]}
"""


def test_movielens(serve, shared_data):
    file = shared_data / "movielens/ratings.csv"
    server = serve(MOVIELENS, now=str(NOW))
    done = run_manx("ingest", "ratings", file, "--url", server.url)
    assert done.returncode == 0, done.stderr
    ratings = np.loadtxt(file, delimiter=",", skiprows=1)
    ratings = ratings[np.argsort(ratings[:, 3], kind="stable")]
    users = list(range(1, 611))
    for now in [NOW, NOW + 20 * 86400]:
        server.move_clock(now)
        found = values(server, ["user:*"], userId=users)
        for row, user in enumerate(users):
            own = ratings[ratings[:, 0] == user]
            for window in ["30d", "365d", "all"]:
                _, films, stars, times = own[own[:, 3] >= window_start(window, now)].T
                assert {
                    name: found[f"{name}_{window}"][row] for name in ["films", "median", "newer", "seen", "stars"]
                } == {
                    "films": distinct(films),
                    "median": np.quantile(stars, 0.5, method="lower") if len(stars) else None,
                    "newer": quantile(films, 0.95),
                    "seen": films[::-1][:20].tolist() or None,
                    "stars": decayed_sum(stars, now - times, 90 * 86400),
                }, f"user {user}, {window}"
        server.restart()
