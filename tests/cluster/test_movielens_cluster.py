"""MovieLens on three nodes gives the embedded answers, whatever is killed on the way."""

import csv
import signal
import time

import pytest
from flink import flink
from harness import Server, run_manx
from movielens import CONFIG
from nodes import Question, eventually

NOW = "2018-09-25"
THREE = ["serve,writer"] * 3


@pytest.fixture(scope="module")
def ratings(shared_data):
    with (shared_data / "movielens/ratings.csv").open() as file:
        rows = [
            {name: float(text) if name == "rating" else int(text) for name, text in row.items()}
            for row in csv.DictReader(file)
        ]
    assert len(rows) == 100_836
    return rows


@pytest.fixture(scope="module")
def questions(shared_data, ratings, tmp_path_factory):
    films, users = (sorted({row[key] for row in ratings} | {10**6}) for key in ("movieId", "userId"))
    with Server(tmp_path_factory.mktemp("embedded"), CONFIG, now=NOW) as judge:
        assert run_manx("ingest", "ratings", shared_data / "movielens/ratings.csv", "--url", judge.url).returncode == 0
        return [
            Question.of_view(judge, "user", userId=users),
            Question.of_view(judge, "movie", movieId=films),
            Question(judge, "/rank", {"ranker": "acclaimed", "candidates": {"movieId": films}, "top": 50}),
            # Most of these scores tie.
            Question(judge, "/rank", {"ranker": "popular", "candidates": {"movieId": films[::-1]}}),
            Question(
                judge, "/rank", {"ranker": "popular", "candidates": {"movieId": films}, "top": 3, "explain": True}
            ),
        ]


def test_through_kafka_while_writers_the_broker_and_the_database_are_killed(
    cluster, broker, database, ratings, questions
):
    with cluster(CONFIG.read_text(), [*["serve"] * 3, "writer", "writer"], NOW).running() as nodes:
        writers = nodes.nodes[3:]
        parts = (ratings[start::10] for start in range(10))

        def send_until_a_writer_is_at_work(writer):
            before = writer.metric("manx_database_rows_written_total")
            nodes.topics.send("ratings", next(parts))
            deadline = time.monotonic() + 5
            while writer.metric("manx_database_rows_written_total") == before and time.monotonic() < deadline:
                time.sleep(0.002)

        for writer in [*writers, *writers]:
            send_until_a_writer_is_at_work(writer)
            writer.kill()
            writer.start()

        # It comes back believing that it still has its partitions, and writes what it was about to.
        send_until_a_writer_is_at_work(writers[0])
        writers[0].process.send_signal(signal.SIGSTOP)
        nodes.topics.send("ratings", next(parts))
        nodes.await_readers()
        writers[0].process.send_signal(signal.SIGCONT)

        for server in (broker, database):
            send_until_a_writer_is_at_work(writers[1])
            with server.down():
                pass
        nodes.topics.send("ratings", [rating for part in parts for rating in part])
        nodes.await_readers()
        nodes.assert_answers(*questions)
        assert nodes.total("manx_peer_failures_total") == 0

        # The first request comes before anyone has noticed.
        nodes.serving[0].kill()
        for question in questions:
            question.ask(nodes.serving[1])
        nodes.await_peers(2)
        questions[1].ask(nodes.serving[2])
        nodes.serving[0].start()
        nodes.await_peers(3)
        for question in questions:
            question.ask(nodes.serving[0])


def test_through_flink_while_it_a_node_the_broker_and_the_database_are_killed(
    cluster, broker, database, tmp_path, ratings, questions
):
    nodes = cluster(CONFIG.read_text(), THREE, NOW)
    nodes.config["cluster"]["kafka"]["flink"] = ["ratings"]

    def merged(kind):
        return nodes.total(f'manx_flink_messages_total{{view="user",kind="{kind}"}}')

    def has_tiles():
        assert merged("tile") > 0

    with nodes.running(), flink(tmp_path / "flink", nodes.nodes[0]) as jobs:
        # The file is in no order of time, so most events are years late.
        nodes.topics.send("ratings", ratings[:40_000])
        eventually(has_tiles)
        nodes.nodes[1].kill()
        nodes.topics.send("ratings", ratings[40_000:80_000])
        with jobs.down():
            nodes.nodes[1].start()
            nodes.topics.send("ratings", ratings[80_000:])
        for server in (broker, database):
            with server.down():
                pass
        nodes.assert_answers(*questions)
        assert merged("event") == 0
        assert 0 < merged("tile") < 0.8 * len(ratings)
