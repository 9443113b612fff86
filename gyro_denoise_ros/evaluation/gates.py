"""Thresholds that guard against regressions, and their outcome as JUnit XML."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.evaluation.results import FORMAT_VERSION, Evaluation
from gyro_denoise_ros.evaluation.scores import percentile
from gyro_denoise_ros.evaluation.tables import number
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.files import replacing

Baseline = dict[tuple[str, float, float], float]
"""Drift by bag, start and duration."""

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


@dataclass(frozen=True)
class Verdict:
    """Whether one gate was passed, and the figures that decided it."""

    gate: str
    passed: bool
    reason: str

    def __str__(self) -> str:
        return f"{'PASS' if self.passed else 'FAIL'} {self.gate}: {self.reason}"


def check_max_drift(evaluation: Evaluation, percent: float) -> Verdict:
    """The median drift must be known, and at most `percent`."""
    median = evaluation.summary.median_drift
    if median is None:
        return Verdict("max-drift", False, "no outage could be scored")
    reason = f"median drift {number(median, 3)} %, limit {percent:g} %"
    return Verdict("max-drift", median <= percent, reason)


def read_baseline(path: Path | str) -> Baseline:
    """The scored outages of a file that `--json` wrote."""
    try:
        document = json.loads(Path(path).read_bytes())
        version = document["format_version"]
        if version != FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}, not {FORMAT_VERSION}")
        baseline = {
            (o["bag"], o["start"], o["duration"]): (
                math.inf if o["drift"] is None else float(o["drift"])
            )
            for o in document["outages"]
            if o["drift"] is not None or (o["distance"] is not None and o["error"] is None)
        }
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} was not written by `evaluate --json`: {error!r}") from error
    if not baseline:
        raise InputError(f"{path} has no scored outage to compare with")
    return baseline


def check_baseline(evaluation: Evaluation, baseline: Baseline, tolerance: float) -> Verdict:
    """Over the baseline's outages, the median drift may be at most `tolerance` % of itself worse.

    One bag is compared with one bag whatever their names.
    """
    names = {name for name, _, _ in baseline}
    alias = names.pop() if len(names) == len(evaluation.drives) == 1 else None
    now = {
        (alias or o.bag, o.start, o.duration): o.drift
        for o in evaluation.outages
        if o.drift is not None
    }
    if missing := [key for key in baseline if key not in now]:
        name, start, duration = missing[0]
        reason = (
            f"{len(missing)} of its {len(baseline)} outages were not scored this time, "
            f"such as {start:g}:{duration:g} of {name}"
        )
        return Verdict("baseline", False, reason)
    old, new = (percentile([run[key] for key in baseline], 50) for run in (baseline, now))
    reason = f"median drift {number(new, 3)} %, was {number(old, 3)} %, tolerance {tolerance:g} %"
    return Verdict("baseline", new <= old * (1 + tolerance / 100), reason)


def write_junit(path: Path | str, evaluation: Evaluation, verdicts: Sequence[Verdict]) -> None:
    """One test case for each bag, in error if it could not be evaluated, and one for each gate."""
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        suites,
        "testsuite",
        name="gyro-denoise evaluate",
        tests=str(len(evaluation.drives) + len(verdicts)),
        failures=str(sum(not verdict.passed for verdict in verdicts)),
        errors=str(len(evaluation.failures)),
    )

    def add_case(group: str, name: str, problem: str | None, text: str) -> None:
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
        if problem:
            ElementTree.SubElement(case, problem, message=text)
        else:
            ElementTree.SubElement(case, "system-out").text = text

    for drive in evaluation.drives:
        figure = f"median drift {number(drive.summary.median_drift)} %"
        text = drive.failure or "\n".join([figure, *drive.warnings])
        add_case("bags", drive.name, "error" if drive.failure else None, text)
    for verdict in verdicts:
        add_case("gates", verdict.gate, None if verdict.passed else "failure", verdict.reason)
    ElementTree.indent(suites)
    text = _NOT_XML.sub("?", ElementTree.tostring(suites, "unicode"))
    with replacing(Path(path), Kind.JUNIT) as scratch:
        scratch.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n', "utf-8")
