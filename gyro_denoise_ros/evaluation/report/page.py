"""The page itself. It is built as a tree of elements, so names from bags can only be text."""

import json
import math
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from gyro_denoise_ros.evaluation.drive import DriveResult
from gyro_denoise_ros.evaluation.provenance import Provenance
from gyro_denoise_ros.evaluation.tables import Table, number, outage_table
from gyro_denoise_ros.evaluation.verdict import LEVELS, TITLES, DriveVerdict, figure_levels
from gyro_denoise_ros.settings import Settings

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
METHOD = (
    "GNSS, poses and headings are withheld for each outage in turn, and are available up to its "
    "start. Drift is the horizontal error at the outage's end as a share of the distance driven."
)
SMOOTHED_METHOD = (
    "These figures are of the smoothed track, which uses the fixes on both sides of each outage. "
    "Drift is the horizontal error in the outage's middle as a share of the distance driven in all "
    "of it. They do not show what the nodes would give."
)
MOST_OPEN_ROWS = 40


def render_page(
    drives: Sequence[DriveResult],
    tables: list[Table],
    gates: Sequence[str],
    calibration: str | None,
    provenance: Provenance | None,
    *,
    smooth: bool = False,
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
    if smooth:
        _add(body, "p", SMOOTHED_METHOD, "note")
    for gate in gates:
        _add(body, "p", gate, "note fault" if gate.startswith("FAIL") else "note ok")
    for drive in drives:
        if drive.failure:
            _add(body, "p", f"Not evaluated: {drive.failure}", "note fault")
    many = len(drives) > 1
    if many:
        _count_levels(body, drives)
        for table in tables:
            _table(body, table)
    for drive in sorted(drives, key=_badness, reverse=True):
        if drive.verdict:
            _verdict(body, drive, drive.verdict, f"{drive.name}: " if many else "")
        if drive.outages and many:
            details = _add(body, "details", "", "drive")
            _add(details, "summary", f"Outages and pictures of {drive.name}")
            _drive(details, drive, [])
        elif drive.outages:
            _drive(body, drive, tables)
    if provenance:
        _provenance(body, provenance)
    start = f"from the calibration {calibration}" if calibration else "cold"
    _add(body, "footer", f"{'' if smooth else METHOD} The filter starts {start}.".lstrip())
    return f"<!DOCTYPE html>\n{tostring(html, 'unicode', method='html')}\n"


def _badness(drive: DriveResult) -> tuple[int, float]:
    level = LEVELS.index(drive.verdict.level) if drive.verdict else -1
    return level, drive.summary.median_drift or 0


def _count_levels(parent: Element, drives: Sequence[DriveResult]) -> None:
    tiles = _add(parent, "div", "", "tiles")
    levels = [drive.verdict.level for drive in drives if drive.verdict]
    for level in reversed(LEVELS):
        count = levels.count(level)
        _tile(tiles, f"{count} of {len(drives)}", TITLES[level], level if count else "")


def _verdict(parent: Element, drive: DriveResult, verdict: DriveVerdict, prefix: str) -> None:
    card = _add(parent, "section", "", f"verdict {verdict.level}")
    _add(card, "h2", prefix + TITLES[verdict.level])
    _add(card, "p", verdict.summary)
    if verdict.advice:
        _add(card, "h3", "To do better" if verdict.level == "ok" else "Most worth changing")
        items = SubElement(card, "ol")
        for advice in verdict.advice:
            _add(items, "li", advice)
    summary, tiles = drive.summary, _add(card, "div", "", "tiles")
    levels = figure_levels(drive.outages)
    for name, decimals, unit, label in (
        ("median_drift", 2, "%", "median drift"),
        ("p90_drift", 2, "%", "90th percentile"),
        ("inside_95", 0, "%", "end inside the 95 % ellipse"),
        ("median_error", 1, "m", "median error"),
    ):
        value = getattr(summary, name)
        text = f"{number(value, decimals)} {unit if math.isfinite(value) else ''}"
        _tile(tiles, text, label, levels.get(name, ""))
    if verdict.self_test_drift is not None:
        _tile(tiles, f"{verdict.self_test_drift:.2f} %", "drift in the filter's self-tests")
    _tile(tiles, str(summary.count), f"outages, against {drive.reference}")


def _tile(parent: Element, value: str, label: str, level: str = "") -> None:
    tile = _add(parent, "div", "", level)
    _add(tile, "strong", value)
    _add(tile, "span", label)


def _drive(parent: Element, drive: DriveResult, tables: list[Table]) -> None:
    for warning in drive.warnings:
        _add(parent, "p", warning, "note warn")
    _pictures(parent, drive, "overview", "")
    _pictures(parent, drive, "worst", "The worst outages")
    _pictures(parent, drive, "learned", "What was learned and trusted")
    for table in drive.learned:
        _table(parent, table)
    _add(parent, "h2", "Figures")
    for table in tables:
        _table(parent, table)
    outages = _add(parent, "details", "", "outages")
    if len(drive.outages) <= MOST_OPEN_ROWS:
        outages.set("open", "")
    _add(outages, "summary", f"Each outage ({len(drive.outages)})")
    _table(outages, outage_table(drive.outages))


def _pictures(parent: Element, drive: DriveResult, section: str, heading: str) -> None:
    pictures = [picture for picture in drive.pictures if picture.section == section]
    if pictures and heading:
        _add(parent, "h2", heading)
    grid = _add(parent, "div", "", f"pictures {section}")
    for picture in pictures:
        figure = SubElement(grid, "figure")
        _add(figure, "h3", picture.title)
        _add(figure, "figcaption", picture.caption)
        source = f"data:image/svg+xml;base64,{b64encode(picture.svg).decode()}"
        SubElement(figure, "img", src=source, alt=picture.title)


def _provenance(parent: Element, provenance: Provenance) -> None:
    _add(parent, "h2", f"Made by gyro_denoise_ros {provenance.version}")
    models = [[part, model.name, model.sha256] for part, model in provenance.models.items()]
    if models:
        _table(parent, [["Model", "File", "SHA-256"], *models])
    defaults = vars(Settings())
    values = {name: json.dumps(v, ensure_ascii=False) for name, v in provenance.settings.items()}
    changed = [f"{n}: {values[n]}" for n, v in provenance.settings.items() if v != defaults.get(n)]
    _add(parent, "p", f"Settings other than the defaults: {', '.join(changed) or 'none'}.")
    details = SubElement(parent, "details")
    _add(details, "summary", "All settings")
    _table(details, [["Setting", "Value"], *map(list, values.items())])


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
