"""Runs a simulated photo-sharing app on a Manx of its own, in a scratch folder that goes when it ends."""

import argparse
import itertools
import json
import math
import shlex
import signal
import sys
import tempfile
import time
from pathlib import Path

from client import Client, DemoError, serving
from photo_app import EXPERIMENT, USER_COUNT, PhotoApp, favourite_theme, friend_of

FIRST_PHOTOS = 72
PHOTOS_MAX = 500
VISITS_A_SECOND = 40
VISITS_AN_UPLOAD = 200
UNWATCHED_SECONDS = 20
USER = 7


def show_feed(manx: Client) -> None:
    request = {"user": USER, "top": 5, "preview": True}
    page = manx.call("POST", "/feeds/home", request)
    taste = f"who likes {favourite_theme(USER)} pictures and is a friend of {friend_of(USER)}"
    print(f"The feed of user {USER}, {taste}, by the ranker '{page['ranker']}':\n")
    for item in page["items"]:
        print(f"  {item['id']:>3}  {item['score']:.3f}  {item['source']['title']:<20}{item['source']['album']}")
    print(f"\n{shlex.join(['curl', f'http://{manx.address}/feeds/home', '--json', json.dumps(request)])}\n")


def show_console(manx: Client) -> None:
    print(f"The console: http://{manx.address}/\n")
    for what, page in [
        ("Two rankers side by side", f"feed?userA={USER}&rankerA=popular&rankerB=personal"),
        ("The result as it forms", "experiments"),
        ("A photo's features", "features?view=photo&key.photoId=1"),
        ("Search, as one user", f"search?user={USER}"),
    ]:
        print(f"  {what:<26}http://{manx.address}/#/{page}")


def show_result(manx: Client) -> None:
    result = manx.call("GET", f"/experiments/admin/results/{EXPERIMENT}")
    for ranker, group in result["metrics"]["likes"]["groups"].items():
        print(f"{ranker}: {result['units'][ranker]} simulated users, with {group['mean'] or 0:.2f} likes each")


def simulate(app: PhotoApp, seconds: float) -> None:
    end = time.monotonic() + seconds
    for visit in itertools.count(1):
        if (started := time.monotonic()) >= end:
            return
        app.visit()
        if visit % VISITS_AN_UPLOAD == 0 and len(app.photos) < PHOTOS_MAX:
            app.upload()
        time.sleep(max(0, started + 1 / VISITS_A_SECOND - time.monotonic()))


def demonstrate(manx: Client, seconds: float) -> None:
    print(f"A photo-sharing app with {USER_COUNT:,} users. They, their pictures and their likes are all simulated.")
    print(f"Uploading {FIRST_PHOTOS} pictures, and last week's activity...\n", flush=True)
    app = PhotoApp(manx)
    app.set_up(FIRST_PHOTOS)
    show_feed(manx)
    show_console(manx)
    print(f"\nUsers are browsing{'' if seconds == math.inf else f' for {seconds:g} s'}. Ctrl-C stops it.", flush=True)
    simulate(app, seconds)
    show_result(manx)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run demo", description=__doc__)
    parser.add_argument("program", help=argparse.SUPPRESS)
    parser.add_argument(
        "--seconds",
        type=float,
        default=math.inf if sys.stdout.isatty() else UNWATCHED_SECONDS,
        help=f"how long users browse (default: until Ctrl-C on a terminal, and otherwise {UNWATCHED_SECONDS})",
    )
    options = parser.parse_args()
    # Each unwinds, so that the server and the scratch folder go with us. A script's background job starts with SIGINT
    # ignored, but the server stops on it all the same.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with (
            tempfile.TemporaryDirectory(prefix="manx-demo-") as scratch,
            serving(options.program, Path(scratch)) as manx,
        ):
            demonstrate(manx, options.seconds)
    except KeyboardInterrupt:
        print()
    except (DemoError, OSError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
