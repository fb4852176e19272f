"""Jobs whose size can be chosen, each along one axis: many items, many names in one item, or a long chain."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

CONFIG = """
streams:
  s: {time: at, id: event, fields: {id: int, other: int, x: float}}
views:
  v:
    stream: s
    key: [id]
    features:
      n: {agg: count, windows: [1h, 30d, all]}
      others: {agg: distinct, of: other, windows: [30d, all]}
      median: {agg: quantile, of: x, q: 0.5, windows: [all]}
      latest: {agg: last_n, of: other, n: 10}
  pair: {stream: s, key: [id, other], features: {n: {agg: count}}}
  p: {key: {id: int}, values: {x: float}}
rankers:
  r: {score: v.n_all}
feeds:
  home: {index: docs, keys: {id: _id}, ranker: r, candidates: 100000}
experiments:
  sticky_bucketing: true
  metrics: {spend: {stream: s, unit: id, agg: sum, of: x}}
"""


@dataclass(frozen=True)
class Call:
    path: str
    body: object  # Bytes, or what is sent as JSON.
    method: str = "POST"


@dataclass(frozen=True)
class Job:
    title: str  # With {} for the size.
    size: int  # The smaller of the two.
    work: Callable[[int], list[Call]]
    before: Callable[[int], list[Call]] = lambda size: []


def _names(count: int, prefix: str = "k") -> list[str]:
    return [f"{prefix}{number}" for number in range(count)]


def _lines(items: Iterable[object]) -> bytes:
    return "".join(json.dumps(item) + "\n" for item in items).encode()


def _events(count: int, entities: int) -> list[Call]:
    rows = ({"event": n, "id": n % entities, "other": n, "x": n / 7, "at": 1_700_000_000 - n} for n in range(count))
    return [Call("/events/s", _lines(rows))]


def _entities(count: int) -> list[Call]:
    return _events(count, count)


def _read(entities: Mapping[str, object]) -> list[Call]:
    return [Call("/features/get-online-features", {"features": ["v:*"], "entities": entities})]


def _push_labelled(count: int) -> list[Call]:
    labels = _names(count)
    frame = {
        "id": dict(zip(labels, range(count), strict=True)),
        "x": dict.fromkeys(reversed(labels), 1.5),
        "event_timestamp": dict.fromkeys(labels, 1_700_000_000),
    }
    return [Call("/features/push", {"push_source_name": "p", "df": frame})]


def _rank(count: int, context: Mapping[str, object]) -> list[Call]:
    return [Call("/rank", {"ranker": "r", "candidates": {"id": list(range(count))}, "context": context})]


def _import(flags: Mapping[str, object], **more: object) -> list[Call]:
    return [Call("/experiments/admin/payload", {"features": flags, **more}, "PUT")]


def _experiment(key: str) -> dict[str, Any]:
    rule = {"key": key, "variations": [0, 1], "meta": [{"key": "a"}, {"key": "b"}]}
    return {"defaultValue": 0, "rules": [rule]}


def _experiments(count: int) -> list[Call]:
    return _import({name: _experiment(name) for name in _names(count)})


def _conditional(condition: Mapping[str, object], **more: object) -> list[Call]:
    return _import({"f": {"defaultValue": 0, "rules": [{"condition": condition, "force": 1}]}}, **more)


def _rollouts(count: int, coverage: float) -> list[Call]:
    rules = [{"condition": {"plan": name}, "force": 1, "coverage": coverage} for name in _names(count)]
    return [Call("/experiments/admin/flags/f", {"defaultValue": 0, "rules": rules}, "PUT")]


def _renamed(count: int, prefix: str) -> list[Call]:
    rules = [{"id": name, "key": name, "variations": [0, 1]} for name in _names(count, prefix)]
    return [Call("/experiments/admin/flags/f", {"defaultValue": 0, "rules": rules}, "PUT")]


def _decide(context: Mapping[str, object]) -> list[Call]:
    return [Call("/experiments/ofrep/v1/evaluate/flags", {"context": {"targetingKey": "u", **context}})]


def _decide_remotely(count: int) -> list[Call]:
    names = _names(count)
    forced = {"forcedVariations": dict.fromkeys(names, 1), "forcedFeatures": [[name, 1] for name in names[::2]]}
    return [Call("/experiments/api/eval/key", {"attributes": {"id": "u"}, **forced})]


def _exposures(count: int, experiments: int = 1) -> list[Call]:
    properties = (
        {"experimentId": f"k{n % experiments}", "variationId": "ab"[n % 2], "hashAttribute": "id", "hashValue": n}
        for n in range(count)
    )
    items = [{"event_name": "Experiment Viewed", "properties_json": each} for each in properties]
    return [Call("/experiments/track?client_key=key", items)]


def _sticky(count: int) -> list[Call]:
    documents = [
        {"attributeName": "id", "attributeValue": unit, "assignments": {"e__0": "a"}} for unit in _names(count)
    ]
    return [Call("/experiments/admin/sticky", documents)]


def _changes(changes: Iterable[Mapping[str, str]]) -> list[Call]:
    return [Call("/access/changes", {"changes": list(changes)})]


def _grants(op: str, count: int) -> list[Call]:
    one_user = ({"op": op, "subject": "user:u", "container": name} for name in _names(count))
    one_container = ({"op": op, "subject": f"user:{name}", "container": "c"} for name in _names(count))
    return _changes([*one_user, *one_container])


def _folders(count: int) -> list[Call]:
    return _changes({"op": "move", "container": f"k{n + 1}", "parent": f"k{n}"} for n in range(count))


def _children(parent: str, count: int) -> list[Call]:
    return _changes({"op": "move", "container": name, "parent": parent} for name in _names(count))


def _groups(count: int) -> list[Call]:
    return _changes({"op": "join", "member": f"group:k{n + 1}", "group": f"group:k{n}"} for n in range(count))


def _check(count: int) -> list[Call]:
    return [Call("/access/check", {"user": "u", "containers": _names(count)})]


def _bulk(actions: Iterable[tuple[str, int, object]]) -> list[Call]:
    lines = (line for action, number, body in actions for line in ({action: {"_id": str(number)}}, body))
    return [Call("/search/docs/_bulk?refresh=true", _lines(lines))]


def _index(documents: Iterable[object]) -> list[Call]:
    fields = {"text": {"type": "text"}, "tag": {"type": "keyword"}, "n": {"type": "long"}}
    definition = {"mappings": {"dynamic": False, "properties": fields}, "settings": {"max_result_window": 100_000}}
    actions = (("index", number, document) for number, document in enumerate(documents))
    return [Call("/search/docs", definition, "PUT"), *_bulk(actions)]


def _documents(count: int) -> list[Call]:
    return _index({"text": f"the word w{n} and w{n // 2}", "tag": f"k{n}", "n": n} for n in range(count))


def _long_document(count: int) -> list[Call]:
    return _index([{"text": "a b. " * count, "tag": _names(count), "n": list(range(count))}])


def _search(**body: object) -> list[Call]:
    return [Call("/search/docs/_search", body)]


def _aliases(action: str, count: int) -> list[Call]:
    return [Call("/search/_aliases", {"actions": [{action: {"index": "docs", "aliases": _names(count)}}]})]


def _template(content: Mapping[str, object]) -> list[Call]:
    return [Call("/media/templates", {"params": {"name": "t", "template": content}})]


_STORE = {"keep": {"robot": "/file/store"}}

JOBS = {
    "events": Job("{} events of as many entities", 20_000, _entities),
    "one-entity": Job("{} events of one entity, newest first", 20_000, lambda n: _events(n, 1)),
    "wide-event": Job(
        "an event with {} other fields",
        20_000,
        lambda n: [Call("/events/s", {**dict.fromkeys(_names(n), 1), "id": 1, "at": 1_700_000_000})],
    ),
    "push": Job("a push of {} labelled rows", 20_000, _push_labelled),
    "read": Job("a read of {} entities", 10_000, lambda n: _read({"id": list(range(n))}), _entities),
    "wide-read": Job(
        "a read with {} other columns", 10_000, lambda n: _read({**{name: [1] for name in _names(n)}, "id": [1]})
    ),
    "rank": Job("ranking {} candidates", 10_000, lambda n: _rank(n, {}), _entities),
    "wide-rank": Job("ranking with {} values of context", 10_000, lambda n: _rank(1, dict.fromkeys(_names(n), 1))),
    "erase": Job(
        "erasing {} entities",
        5000,
        lambda n: [Call("/features/entities", {"entities": {"id": list(range(n))}}, "DELETE")],
        _entities,
    ),
    "import": Job("importing {} experiments", 2000, _experiments),
    "import-again": Job("the same, over themselves", 2000, _experiments, _experiments),
    "rules": Job("editing a flag of {} rollouts", 100, lambda n: _rollouts(n, 0.6), lambda n: _rollouts(n, 0.5)),
    "renames": Job(
        "replacing a flag's {} experiments", 100, lambda n: _renamed(n, "new"), lambda n: _renamed(n, "old")
    ),
    "groups": Job(
        "importing {} saved groups", 5000, lambda n: _import({}, savedGroups={name: [name] for name in _names(n)})
    ),
    "decide": Job("deciding {} sticky experiments", 350, lambda n: _decide({}), _experiments),
    "forced": Job("a remote evaluation of {} forced flags", 350, _decide_remotely, _experiments),
    "lists": Job(
        "a list of {} against a saved group of as many",
        5000,
        lambda n: _decide({"tags": _names(n, "t")}),
        lambda n: _conditional({"tags": {"$inGroup": "g"}}, savedGroups={"g": _names(n)}),
    ),
    "track": Job("tracking exposures of {} experiments", 4000, lambda n: _exposures(n, n)),
    "results": Job(
        "results over {} units",
        4000,
        lambda n: [Call("/experiments/admin/results/k0", b"", "GET")],
        lambda n: _experiments(1) + _exposures(n) + _entities(n),
    ),
    "sticky": Job("importing {} sticky units", 10_000, _sticky),
    "grants": Job("{} grants to one user, and of one container", 10_000, lambda n: _grants("grant", n)),
    "revokes": Job("revoking as many", 10_000, lambda n: _grants("revoke", n), lambda n: _grants("grant", n)),
    "moves": Job("moving {} siblings", 10_000, lambda n: _children("new", n), lambda n: _children("old", n)),
    "folders": Job("nesting {} containers, and checking each", 10_000, lambda n: _folders(n) + _check(n)),
    "members": Job("nesting {} groups", 10_000, _groups),
    "bulk": Job("indexing {} documents", 10_000, _documents),
    "long-document": Job("a document of {} sentences, tags and numbers", 10_000, _long_document),
    "update": Job(
        "merging {} keys into a document of as many",
        5000,
        lambda n: _bulk([("update", 0, {"doc": dict.fromkeys(_names(n, "t"), 1)})]),
        lambda n: _index([dict.fromkeys(_names(n), 1)]),
    ),
    "hits": Job("{} sorted hits", 10_000, lambda n: _search(size=n, sort=["tag", "_id"]), _documents),
    "terms": Job("a query of {} terms", 6000, lambda n: _search(query={"terms": {"tag": _names(n)}}), _documents),
    "buckets": Job(
        "{} buckets, each with statistics",
        6000,
        lambda n: _search(aggs={"a": {"terms": {"field": "tag", "size": n}, "aggs": {"b": {"stats": {"field": "n"}}}}}),
        _documents,
    ),
    "ranges": Job(
        "{} ranges over as many documents",
        2000,
        lambda n: _search(
            aggs={"a": {"range": {"field": "n", "ranges": [{"from": k, "to": k + 1} for k in range(n)]}}}
        ),
        _documents,
    ),
    "highlight": Job(
        "highlighting a phrase in {} sentences",
        10_000,
        lambda n: _search(
            query={"match_phrase": {"text": {"query": "b a", "slop": 2}}}, highlight={"fields": {"text": {}}}
        ),
        _long_document,
    ),
    "mget": Job(
        "getting {} documents",
        10_000,
        lambda n: [Call("/search/docs/_mget", {"ids": [str(k) for k in range(n)]})],
        _documents,
    ),
    "by-query": Job(
        "updating {} documents by query", 10_000, lambda n: [Call("/search/docs/_update_by_query", {})], _documents
    ),
    "aliases": Job(
        "removing {} aliases", 1000, lambda n: _aliases("remove", n), lambda n: _documents(1) + _aliases("add", n)
    ),
    "stop-words": Job(
        "an analyzer with {} stop words",
        20_000,
        lambda n: [
            Call(
                "/search/docs",
                {"settings": {"analysis": {"analyzer": {"a": {"type": "stop", "stopwords": _names(n)}}}}},
                "PUT",
            )
        ],
    ),
    "meta": Job(
        "a mapping with {} keys of `_meta`",
        8000,
        lambda n: [Call("/search/docs", {"mappings": {"_meta": dict.fromkeys(_names(n), 1)}}, "PUT")],
    ),
    "feed": Job(
        "a feed's page of all {} candidates",
        1000,
        lambda n: [Call("/feeds/home", {"user": "u", "top": n, "max_per": {"tag": 1}})],
        lambda n: _documents(n) + _entities(n),
    ),
    "template": Job(
        "a template with {} fields", 1000, lambda n: _template({"steps": _STORE, "fields": dict.fromkeys(_names(n), 1)})
    ),
    "form": Job(
        "an Assembly with {} fields",
        1000,
        lambda n: [Call("/media/assemblies", {"params": {"steps": _STORE, "fields": dict.fromkeys(_names(n), 1)}})],
    ),
}
