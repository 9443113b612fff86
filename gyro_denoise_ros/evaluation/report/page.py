"""The page itself. It is built as a tree of elements, so names from bags can only be text."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from gyro_denoise_ros.evaluation.drive import DriveResult
from gyro_denoise_ros.evaluation.scores import Summary
from gyro_denoise_ros.evaluation.tables import Table, number, outage_table

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
METHOD = (
    "GNSS is withheld for each outage in turn, and is available up to its start. Drift is the "
    "horizontal error at the outage's end as a share of the distance driven in it."
)
MOST_OPEN_ROWS = 40


def render_page(
    drives: Sequence[DriveResult],
    summary: Summary,
    tables: list[Table],
    verdicts: Sequence[str],
    calibration: str | None,
) -> str:
    """HTML that needs no network and runs no script."""
    subject = drives[0].name if len(drives) == 1 else f"{len(drives)} bags"
    html = Element("html", lang="en")
    head = SubElement(html, "head")
    SubElement(head, "meta", charset="utf-8")
    SubElement(head, "meta", {"http-equiv": "Content-Security-Policy", "content": POLICY})
    SubElement(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    _add(head, "title", f"Dead reckoning: {subject}")
    _add(head, "style", Path(__file__).with_name("page.css").read_text("utf-8"))
    body = SubElement(html, "body")
    _add(body, "h1", f"Dead reckoning: {subject}")
    _headline(body, summary)
    for verdict in verdicts:
        _add(body, "p", verdict, "note bad" if verdict.startswith("FAIL") else "note good")
    for drive in drives:
        if drive.failure:
            _add(body, "p", f"Not evaluated: {drive.failure}", "note bad")
    if len(drives) == 1:
        _drive(body, drives[0], tables)
    else:
        for table in tables:
            _table(body, table)
        for drive in drives:
            if drive.outages:
                section = _add(body, "details", "", "drive")
                median = number(drive.summary.median_drift)
                _add(section, "summary", f"{drive.name}: median drift {median} %")
                _drive(section, drive, [])
    start = f"from the calibration {calibration}" if calibration else "cold"
    _add(body, "footer", f"{METHOD} The filter starts {start}.")
    return f"<!DOCTYPE html>\n{tostring(html, 'unicode', method='html')}\n"


def _headline(parent: Element, summary: Summary) -> None:
    cards = _add(parent, "div", "", "headline")
    for value, label in (
        (f"{number(summary.median_drift)} %", "median drift"),
        (f"{number(summary.p90_drift)} %", "90th percentile"),
        (f"{number(summary.median_error, 1)} m", "median error"),
        (f"{number(summary.inside_95, 0)} %", "end inside the 95 % ellipse"),
        (str(summary.count), "outage scored" if summary.count == 1 else "outages scored"),
    ):
        card = SubElement(cards, "div")
        _add(card, "strong", value)
        _add(card, "span", label)


def _drive(parent: Element, drive: DriveResult, tables: list[Table]) -> None:
    _add(parent, "p", f"Scored against {drive.reference}.")
    pictures = _add(parent, "div", "", "pictures")
    for picture in drive.pictures:
        figure = SubElement(pictures, "figure")
        _add(figure, "h2", picture.title)
        source = f"data:image/svg+xml;base64,{b64encode(picture.svg).decode()}"
        SubElement(figure, "img", src=source, alt=picture.title)
        _add(figure, "figcaption", picture.caption)
    for warning in drive.warnings:
        _add(parent, "p", warning, "note")
    for table in tables:
        _table(parent, table)
    outages = _add(parent, "details", "", "outages")
    if len(drive.outages) <= MOST_OPEN_ROWS:
        outages.set("open", "")
    _add(outages, "summary", f"Each outage ({len(drive.outages)})")
    _table(outages, outage_table(drive.outages))


def _table(parent: Element, table: Table) -> None:
    element = SubElement(_add(parent, "div", "", "scroll"), "table")
    for index, cells in enumerate(table):
        row = SubElement(element, "tr")
        for cell in cells:
            _add(row, "td" if index else "th", cell)


def _add(parent: Element, tag: str, text: str, css: str = "") -> Element:
    element = SubElement(parent, tag, {"class": css} if css else {})
    element.text = text
    return element
