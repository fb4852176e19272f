"""Trains the ranker of learned.yaml on MovieLens: will this viewer give this film four stars or more?

Each rating is a training row. `manx backfill` adds the features as they stood just before it, so the model learns from
what the server would have known then.
"""

import argparse
import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import xgboost
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
# The ranker's inputs, in its order.
FEATURES = [
    *("movie:ratings_30d", "movie:ratings_365d", "movie:ratings_all", "movie:stars_365d", "movie:stars_all"),
    *("movie:loved_all", "movie:spread_all", "movie:latest_all"),
    *("user:ratings_1d", "user:ratings_all", "user:stars_1d", "user:stars_all"),
]
LIKED_STARS = 4
HELD_OUT_SHARE = 0.2


def backfill(manx: Path, ratings: Path, features: list[str]) -> dict[str, NDArray[np.float64]]:
    """The columns of the ratings and their features, with NaN for null."""
    command = [str(manx), "backfill", "--config", str(HERE / "manx.yaml"), "--events", f"ratings={ratings}"]
    command += ["--rows", str(ratings), "--time", "timestamp", "--features", ",".join(features)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(done.returncode)
    header, *rows = csv.reader(done.stdout.splitlines())
    table = np.array([[float(cell or "nan") for cell in row] for row in rows])
    return dict(zip(header, table.T, strict=True))


def train(columns: dict[str, NDArray[np.float64]], names: list[str]) -> xgboost.Booster:
    """The latest ratings are held out, to choose the number of rounds."""
    table = np.stack([columns[name] for name in names], axis=1)
    is_liked = columns["rating"] >= LIKED_STARS
    is_late = columns["timestamp"] > np.quantile(columns["timestamp"], 1 - HELD_OUT_SHARE)
    # With the names in the model, Manx refuses a list of inputs that is in another order.
    early, late = (xgboost.DMatrix(table[rows], is_liked[rows], feature_names=names) for rows in (~is_late, is_late))
    parameters = {"objective": "binary:logistic", "eval_metric": "auc", "max_depth": 6, "eta": 0.1}
    booster = xgboost.train(
        parameters, early, 200, evals=[(late, "late")], early_stopping_rounds=10, verbose_eval=False
    )
    print(f"{booster.best_iteration + 1} trees; AUC {booster.best_score:.3f} on the latest {late.num_row():,} ratings")
    return booster[: booster.best_iteration + 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ratings", type=Path, help="MovieLens's ratings.csv")
    built = HERE.parent.parent / "build/release/manx"
    parser.add_argument("--manx", type=Path, default=built if built.exists() else Path("manx"), help="the program")
    parser.add_argument("--model", type=Path, default=HERE / "model.json", help="where to save the model")
    options = parser.parse_args()

    columns = backfill(options.manx, options.ratings, FEATURES)
    train(columns, [name.replace(":", "__") for name in FEATURES]).save_model(options.model)
    print(f"saved {options.model}")


if __name__ == "__main__":
    main()
