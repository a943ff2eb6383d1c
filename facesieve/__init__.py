"""Batch face detection for digital-forensics labs."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# Both runtimes report their use unless these are set before they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.3.0"
__all__ = [
    "Appearance",
    "Case",
    "ConfigError",
    "Coverage",
    "EvidenceError",
    "Exported",
    "Extraction",
    "Face",
    "FacesieveError",
    "Filter",
    "Group",
    "Mark",
    "MarksTaken",
    "Match",
    "People",
    "Ranking",
    "Record",
    "RunError",
    "Scanner",
    "Verification",
    "Verifier",
    "appearances",
    "coverage_of",
    "extract",
    "find",
    "import_marks",
    "people",
    "verify",
    "write_report",
]

if TYPE_CHECKING:
    from facesieve.engine.case import Case, Filter
    from facesieve.engine.case.leads import Group
    from facesieve.engine.case.marks import Mark
    from facesieve.engine.case.marks_file import MarksTaken, import_marks
    from facesieve.engine.errors import EvidenceError
    from facesieve.engine.people.grouping import People, people
    from facesieve.engine.people.ranking import Match, Ranking, find
    from facesieve.engine.recognition.appearances import Appearance, appearances
    from facesieve.engine.recognition.verifier import Verification, Verifier, verify
    from facesieve.engine.record import Face, Record
    from facesieve.engine.reports.coverage import Coverage, coverage_of
    from facesieve.engine.reports.extract import extract
    from facesieve.engine.reports.extract.manifest import Exported, Extraction
    from facesieve.engine.reports.review import write_report
    from facesieve.export.errors import ConfigError, FacesieveError, RunError
    from facesieve.scanner import Scanner

# Public names load on first use, so that `facesieve --help` and workers start quickly.
_HOMES = {
    "Appearance": "engine.recognition.appearances",
    "Case": "engine.case",
    "ConfigError": "export.errors",
    "Coverage": "engine.reports.coverage",
    "EvidenceError": "engine.errors",
    "Exported": "engine.reports.extract.manifest",
    "Extraction": "engine.reports.extract.manifest",
    "Face": "engine.record",
    "FacesieveError": "export.errors",
    "Filter": "engine.case",
    "Group": "engine.case.leads",
    "Mark": "engine.case.marks",
    "MarksTaken": "engine.case.marks_file",
    "Match": "engine.people.ranking",
    "People": "engine.people.grouping",
    "Ranking": "engine.people.ranking",
    "Record": "engine.record",
    "RunError": "export.errors",
    "Scanner": "scanner",
    "Verification": "engine.recognition.verifier",
    "Verifier": "engine.recognition.verifier",
    "appearances": "engine.recognition.appearances",
    "coverage_of": "engine.reports.coverage",
    "extract": "engine.reports.extract",
    "find": "engine.people.ranking",
    "import_marks": "engine.case.marks_file",
    "people": "engine.people.grouping",
    "verify": "engine.recognition.verifier",
    "write_report": "engine.reports.review",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'facesieve' has no attribute {name!r}")
    return getattr(import_module(f"facesieve.{_HOMES[name]}"), name)
