"""Reads features from a server in the forms that it offers."""

import io

import numpy as np


def online(server, features, **entities):
    """Each column of get-online-features by name, as a dict of values, statuses and event_timestamps."""
    reply = server.post("/features/get-online-features", {"features": features, "entities": entities}).ok()
    return dict(zip(reply["metadata"]["feature_names"], reply["results"], strict=True))


def values(server, features, **entities):
    """Each feature's values by name, without the key columns."""
    columns = online(server, features, **entities)
    return {name: column["values"] for name, column in columns.items() if name not in entities}


def matrix(server, features, **entities):
    reply = server.post("/features/matrix", {"features": features, "entities": entities})
    assert reply.status == 200, reply.text
    return np.load(io.BytesIO(reply.body))


def scores(server, ranker, ids, **context):
    """A ranker's score for each candidate of the column `id`, in their order."""
    items = server.post("/rank", {"ranker": ranker, "context": context, "candidates": {"id": ids}}).ok()["items"]
    return [item["score"] for item in sorted(items, key=lambda item: item["index"])]
