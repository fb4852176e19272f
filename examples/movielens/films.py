"""Prints MovieLens's movies.csv as the body of a bulk request."""

import csv
import json
import re
import sys


def main(path: str) -> None:
    with open(path, encoding="utf-8", newline="") as rows:
        for row in csv.DictReader(rows):
            year = re.search(r"\((\d{4})\)\s*$", row["title"])
            film = {"title": row["title"], "genres": row["genres"].split("|"), "year": int(year[1]) if year else None}
            print(json.dumps({"index": {"_id": row["movieId"]}}), json.dumps(film), sep="\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: films.py movies.csv")
    main(sys.argv[1])
