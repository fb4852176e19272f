"""The access rules in their plainest form, random changes to them, and what the tests of protected indexes share."""

import copy
import json

from search_reads import NDJSON, SCORING, grant


def join(member, group):
    return {"op": "join", "member": member, "group": group}


def move(container, parent, inherit=True):
    return {"op": "move", "container": container, "parent": parent, "inherit": inherit}


def change(server, *changes, headers=None):
    return server.post("/access/changes", {"changes": list(changes)}, headers).ok()["revision"]


def check(server, user, *containers):
    return server.post("/access/check", {"user": user, "containers": list(containers)}).ok()["allowed"]


def protected(properties, **manx):
    meta = {"manx": {"container_field": "folder", **SCORING, **manx}}
    return {"mappings": {"_meta": meta, "properties": {"folder": {"type": "keyword"}, **properties}}}


def ndjson(lines):
    return "".join(json.dumps(line) + "\n" for line in lines)


def bulk(server, index, writes, headers=None):
    """`writes` are pairs of an id and a document, or None to delete it. They are searchable afterwards."""
    lines = []
    for name, document in writes:
        lines += [{"delete": {"_id": name}}] if document is None else [{"index": {"_id": name}}, document]
    if lines:
        reply = server.post(f"/search/{index}/_bulk?refresh=true", ndjson(lines), NDJSON | (headers or {})).ok()
        assert not reply["errors"], reply


class Graph:
    def __init__(self):
        self.links = {"join": set(), "grant": set(), "deny": set()}
        self.places = {}  # Of a container: its parent, and whether it inherits.

    def after(self, changes):
        """A changed copy, or None if the list would close a cycle."""
        graph = copy.deepcopy(self)
        return graph if all(graph._apply(each) for each in changes) else None

    def allows(self, user, container):
        subjects = self._groups(f"user:{user}") | {"everyone"}
        rules = {(subject, above) for subject in subjects for above in self._above(container, inheriting=True)}
        return bool(rules & self.links["grant"]) and not rules & self.links["deny"]

    def _groups(self, member):
        return {member}.union(*(self._groups(group) for inner, group in self.links["join"] if inner == member))

    def _above(self, container, inheriting):
        parent, inherits = self.places.get(container, (None, True))
        return {container} | (self._above(parent, inheriting) if parent and (inherits or not inheriting) else set())

    def _apply(self, each):
        match list(each.values()):
            case ["join", member, group] if member in self._groups(group):
                return False
            case ["join" | "grant" | "deny" as op, *pair]:
                self.links[op].add(tuple(pair))
            case ["leave" | "revoke" | "undeny" as op, *pair]:
                self.links[{"leave": "join", "revoke": "grant", "undeny": "deny"}[op]].discard(tuple(pair))
            case ["move", container, parent, inherit]:
                if parent and container in self._above(parent, inheriting=False):
                    return False
                self.places[container] = (parent, inherit)
            case ["remove", container]:
                for op in ("grant", "deny"):
                    self.links[op] = {pair for pair in self.links[op] if pair[1] != container}
                self.places.pop(container, None)
                self.places |= {
                    child: (None, place[1]) for child, place in self.places.items() if place[0] == container
                }
        return True

    def random_change(self, rng, users, containers):
        groups = [f"group:{users[0]}-{number}" for number in range(4)]
        members = [f"user:{user}" for user in users] + groups
        subject, container = rng.choice([*members, "everyone"]), rng.choice(containers)
        choices = [
            (4, join(rng.choice(members), rng.choice(groups))),
            (5, grant(subject, container)),
            (1, grant(subject, container, "deny")),
            (5, move(container, rng.choice([*containers, None]), rng.random() < 0.8)),
            (0.5, {"op": "remove", "container": container}),
        ]
        for op, undoing in (("join", "leave"), ("grant", "revoke"), ("deny", "undeny")):
            if self.links[op]:
                pair = rng.choice(sorted(self.links[op]))
                choices.append((1, (join if op == "join" else grant)(*pair) | {"op": undoing}))
        return rng.choices([each for _, each in choices], [weight for weight, _ in choices])[0]
