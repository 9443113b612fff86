"""An evaluation and its gates as JUnit XML, for a CI server."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from gyro_denoise_ros.evaluation.gates import GateResult
from gyro_denoise_ros.evaluation.results import Evaluation
from gyro_denoise_ros.evaluation.verdict import verdict_text
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.files import replacing

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


def write_junit(path: Path | str, evaluation: Evaluation, gates: Sequence[GateResult] = ()) -> None:
    """A case for each bag, in error if it was not scored, and one for each gate on each bag."""
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name="gyro-denoise evaluate")

    def add_case(group: str, name: str, problem: str | None, text: str) -> None:
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
        if problem:
            ElementTree.SubElement(case, problem, message=text)
        else:
            ElementTree.SubElement(case, "system-out").text = text

    for drive in evaluation.drives:
        verdict = [verdict_text(drive.name, drive.verdict)] if drive.verdict else []
        text = drive.failure or "\n".join([*verdict, *drive.warnings])
        add_case("bags", drive.name, "error" if drive.failure else None, text)
    for gate in gates:
        for name, bag in gate.bags.items():
            problem = None if bag.passed else "failure"
            add_case(f"gates.{name}", gate.gate, problem, f"{name}: {bag.reason}")
    for count, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        suite.set(count, str(len(suite.findall(f".//{tag}"))))
    ElementTree.indent(suites)
    text = _NOT_XML.sub("?", ElementTree.tostring(suites, "unicode"))
    with replacing(Path(path), Kind.JUNIT) as scratch:
        scratch.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n', "utf-8")
