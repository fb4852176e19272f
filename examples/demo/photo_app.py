"""The app's back end, and its simulated users. They like good photos, most of all those of their favourite theme."""

import json
import random
import time
from typing import Any

from client import Client
from pictures import THEMES, paint

CREATORS = ["ada", "bashir", "chen", "dara", "emeka", "farah", "goran", "hana"]
MOODS = ["Quiet", "Distant", "Golden", "Misty", "Early", "Endless", "Hidden", "Northern"]
USER_COUNT = 3000
PRIVATE_SHARE = 0.25
PAST_VIEWS_EACH = 30
BATCH_EVENTS = 5000
EXPERIMENT = "personal-feed"

MAPPINGS = {
    "_meta": {"manx": {"container_field": "album"}},
    "properties": {
        "title": {"type": "text"},
        "created": {"type": "date"},
        **{name: {"type": "keyword"} for name in ("album", "creator", "theme", "thumbnail", "picture")},
    },
}
STEPS = {
    "large": {"robot": "/image/resize", "use": ":original", "width": 800, "quality": 80},
    "small": {"robot": "/image/resize", "use": ":original", "width": 240, "quality": 80},
    "keep": {"robot": "/file/store", "use": ["large", "small"]},
    "index": {
        "robot": "/search/index",
        "use": "keep",
        "index": "photos",
        "id": "${fields.id}",
        "container": "${fields.album}",
        "document": {name: f"${{fields.{name}}}" for name in ("title", "creator", "theme", "created")}
        | {"thumbnail": "${results.small.url}", "picture": "${results.large.url}"},
    },
}
RANKERS = ["popular", "personal"]
FLAG = {
    "defaultValue": RANKERS[0],
    "rules": [{"key": EXPERIMENT, "variations": RANKERS, "meta": [{"key": name} for name in RANKERS]}],
}


def favourite_theme(user: int) -> str:
    return list(THEMES)[user % len(THEMES)]


def access_graph() -> list[dict[str, Any]]:
    """Everyone sees the public albums. Each user is a friend of one creator, and sees that one's private album."""
    changes: list[dict[str, Any]] = [{"op": "grant", "subject": "everyone", "container": "public"}]
    for creator in CREATORS:
        changes.append({"op": "move", "container": f"{creator}/shared", "parent": "public"})
        changes.append({"op": "grant", "subject": f"group:friends-of-{creator}", "container": f"{creator}/private"})
    for user in range(1, USER_COUNT + 1):
        changes.append({"op": "join", "member": f"user:{user}", "group": f"group:friends-of-{friend_of(user)}"})
    return changes


def friend_of(user: int) -> str:
    return CREATORS[user % len(CREATORS)]


class PhotoApp:
    def __init__(self, manx: Client) -> None:
        self._manx = manx
        self._rng = random.Random(1)
        # By id, each photo's theme and its appeal from 0 to 1. Manx sees only what users make of the appeal.
        self.photos: list[tuple[str, float]] = []

    def set_up(self, photo_count: int) -> None:
        self._manx.call("PUT", "/search/photos", {"mappings": MAPPINGS})
        self._manx.call("POST", "/access/changes", {"changes": access_graph()})
        assemblies = [self.upload() for _ in range(photo_count)]
        self._send_last_week()
        for assembly in assemblies:
            self._manx.await_assembly(assembly)
        self._manx.call("POST", "/search/photos/_refresh")
        self._manx.call("PUT", "/experiments/admin/flags/home-ranker?comment=start", FLAG)

    def upload(self) -> str:
        theme, creator = self._rng.choice(list(THEMES)), self._rng.choice(CREATORS)
        fields = {
            "params": json.dumps({"steps": STEPS}),
            "id": str(len(self.photos)),
            "title": f"{self._rng.choice(MOODS)} {theme}",
            "creator": creator,
            "theme": theme,
            "album": f"{creator}/{'private' if self._rng.random() < PRIVATE_SHARE else 'shared'}",
            "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        }
        self.photos.append((theme, self._rng.uniform(0.4, 1)))
        return self._manx.upload(fields, paint(THEMES[theme], self._rng))

    def visit(self) -> None:
        """One user looks through their feed, and now and then searches."""
        user = self._rng.randint(1, USER_COUNT)
        items = self._manx.call("POST", "/feeds/home", {"user": user, "top": 6})["items"]
        now = time.time()
        events = [event for item in items for event in self._look(user, int(item["id"]), now)]
        if self._rng.random() < 0.3:
            query = {"query": {"match": {"title": favourite_theme(user)}}}
            self._manx.call("POST", "/search/photos/_search", query, {"Manx-User": str(user)})
            events.append({"time": now, "userId": user, "kind": "search"})
        if events:
            self._manx.call("POST", "/events/activity", events)

    def _look(self, user: int, photo: int, when: float) -> list[dict[str, Any]]:
        theme, appeal = self.photos[photo]
        view = {"time": when, "userId": user, "photoId": photo, "theme": theme, "kind": "view"}
        likes = self._rng.random() < appeal * (0.55 if theme == favourite_theme(user) else 0.12)
        return [view, view | {"kind": "like"}] if likes else [view]

    def _send_last_week(self) -> None:
        now = int(time.time())
        events = [
            event
            for user in range(1, USER_COUNT + 1)
            for photo in self._rng.choices(range(len(self.photos)), k=PAST_VIEWS_EACH)
            for event in self._look(user, photo, now - 1 - int(7 * 86400 * self._rng.random() ** 2))
        ]
        for start in range(0, len(events), BATCH_EVENTS):
            self._manx.call("POST", "/events/activity", events[start : start + BATCH_EVENTS])
