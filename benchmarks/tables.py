"""Prints results as Markdown tables, a row at a time."""

from collections.abc import Iterable, Sequence
from statistics import median

Row = Sequence[str]


def median_and_range(values: Iterable[float], places: int = 2) -> str:
    ordered = sorted(values)
    return f"{median(ordered):.{places}f} ({ordered[0]:.{places}f} to {ordered[-1]:.{places}f})"


def show(rows: Iterable[Row]) -> None:
    for number, row in enumerate(rows):
        print(f"| {' | '.join(row)} |", flush=True)
        if number == 0:
            print("|" + "---|" * len(row))
    print()
