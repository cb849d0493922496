"""The formats of an archive's manifest."""

from typing import Any

FORMAT = 3


def migrated_history(entry: dict[str, Any], archive_format: int) -> list[list[Any]]:
    """The rows of a run's curves: epoch, train loss and accuracy, val loss and accuracy, seconds, and the two scores.

    Format 1 lacks the scores, since its metric is accuracy. Format 2 has stand-ins for what a watched loop did not log.
    """
    rows: list[list[Any]] = entry["history"]
    if archive_format < 2:
        rows = [[*row, row[2], row[4]] if len(row) == 6 else row for row in rows]
    if archive_format < 3 and entry["kind"] == "watched":
        unlogged = entry["provenance"].get("missing_curves", "")
        places = {"train_loss": {1}, "val_loss": {3}, "train_score": {2, 6}}
        missing = {place for name in places if name in unlogged for place in places[name]}
        missing |= set() if entry["config"]["metric"] == "accuracy" else {2, 4}
        rows = [[None if place in missing else value for place, value in enumerate(row)] for row in rows]
    return rows
