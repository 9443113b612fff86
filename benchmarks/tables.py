"""Prints results as Markdown tables, a row at a time."""

from collections.abc import Iterable, Sequence

Row = Sequence[str]


def show(rows: Iterable[Row]) -> None:
    for number, row in enumerate(rows):
        print(f"| {' | '.join(row)} |", flush=True)
        if number == 0:
            print("|" + "---|" * len(row))
    print()
