"""A case's coverage in words and tables, as the command prints it and the report shows it."""

from typing import Any

import msgspec

from facesieve.engine.reports.coverage import NOT_WHOLE, Cause, Coverage, Tally
from facesieve.export.terminal import printable

_TITLES = {
    "partial": "Examined in part",
    "refused": "Not examined, because it could not be opened",
    "failed": "Not examined, because it could not be read",
    "skipped": "Left out",
}
_TALLY_COLUMNS = ["Files", "Examined", "In part", "Refused", "Failed", "Skipped"]
_TALLY_COLUMNS += ["Bytes", "Bytes examined", "Bytes in part", "Bytes not examined"]


class Section(msgspec.Struct):
    """All of it is plain text that is safe to print."""

    title: str
    sentences: list[str]
    columns: list[str] = []
    rows: list[list[str]] = []
    first_number: int = 1  # the columns from here on hold numbers


def statement(coverage: Coverage) -> list[Section]:
    sections = [_summary(coverage), _tallies("Exhibit", _EXHIBITS, coverage.exhibits)]
    if coverage.volumes:
        sections.append(_tallies("Volume", _VOLUMES, coverage.volumes))
    sections += map(_cause, coverage.not_examined)
    return [*sections, _encrypted(coverage), _method(coverage.manifest), _SIGNATURE]


_EXHIBITS = (
    "An exhibit is a path that was named to the scan. Its files include those inside archives and "
    "disk images. Its bytes are counted once, as they are stored."
)
_VOLUMES = (
    "These are the volumes inside disk images. They are part of the exhibits above. A volume's "
    "bytes are those of its files, unpacked, and of the space that no file holds."
)
_CARVED = (
    "Carving was on: pictures and video were also looked for inside other files, and in the space "
    "on a disk that no file holds. It can miss those that are compressed or lie in pieces."
)
_NOT_CARVED = (
    "Carving was off: files of no known format were not searched for pictures, "
    "and neither was the space on a disk that no file holds."
)
_SIGNATURE = Section(
    "Signature", [f"{field}: {'_' * 40}" for field in ("Examiner", "Signed", "Date")]
)


def _summary(coverage: Coverage) -> Section:
    total = coverage.total
    partial, *others = (total.statuses[status] for status in NOT_WHOLE)
    sentences = [
        f"The case {printable(coverage.case)} holds records of {_files(total.files)}.",
        f"Of these, {total.examined_files:,} were examined whole, {partial:,} in part, "
        f"and {sum(others):,} not at all.",
        f"Of {total.bytes:,} bytes, {total.examined_bytes:,} were examined.",
    ]
    if not coverage.finished:
        sentences.insert(
            0, "A SCAN DID NOT FINISH. Files that it did not reach are not listed here."
        )
    if coverage.superseded:
        sentences.append(f"Earlier records of {_files(coverage.superseded)} are not counted.")
    return Section("Statement of coverage", sentences)


def _tallies(noun: str, sentence: str, tallies: list[Tally]) -> Section:
    rows = []
    for each in tallies:
        counts = (each.files, each.examined_files, *(each.statuses[status] for status in NOT_WHOLE))
        sizes = (each.bytes, each.examined_bytes, each.partial_bytes, each.unexamined_bytes)
        rows.append([printable(each.name), *(f"{number:,}" for number in (*counts, *sizes))])
    return Section(f"{noun}s", [sentence], [noun, *_TALLY_COLUMNS], rows)


def _cause(cause: Cause) -> Section:
    """Each file's own error is shown where they differ."""
    errors = {item.error for item in cause.items}
    shared = (errors.pop() or "") if len(errors) == 1 else None
    rows = [
        [printable(item.path), *[printable(item.error or "")] * (shared is None), _size(item.size)]
        for item in cause.items
    ]
    columns = ["Path", *["Detail"] * (shared is None), "Bytes"]
    title = f"{_TITLES[cause.status]} ({cause.status}): {printable(shared or cause.cause)}"
    sentence = f"This applies to {_files(cause.files)}, of {cause.bytes:,} bytes."
    if cause.cause == "a part":
        sentence += " They were read with the file that is named, and its records cover them."
    return Section(title, [sentence], columns, rows, len(columns) - 1)


def _encrypted(coverage: Coverage) -> Section:
    title = "Large unrecognised files that look encrypted"
    rows = [[printable(item.path), _size(item.size)] for item in coverage.looks_encrypted]
    sentences = [
        "These files are in no known format, and their bytes are as even as encrypted or highly "
        "compressed ones. They count as examined, but any picture inside them could not be seen."
        if rows
        else "None was found."
    ]
    if any("model_files" not in run for run in _runs(coverage.manifest)):
        sentences.append("Files that facesieve 0.2.1 or earlier scanned were not checked for this.")
    return Section(title, sentences, ["Path", "Bytes"] if rows else [], rows)


def _method(manifest: dict[str, Any]) -> Section:
    settings, runs = manifest["settings"], _runs(manifest)
    versions = dict.fromkeys(run.get("versions", {}).get("facesieve", "?") for run in runs)
    detector = printable(str(settings.get("detector")))
    sentences = [
        f"The scans ran from {_time(runs[0]['started'])} to {_time(runs[-1]['finished'])}, "
        f"with facesieve {' and '.join(versions)}.",
        f"Faces were looked for with the detector {detector}, "
        f"at a threshold of {settings.get('threshold')}.",
        f"Video was sampled: a frame was examined at least every {1 / manifest.get('fps', 1):g} s.",
        _CARVED if manifest.get("carve") else _NOT_CARVED,
        "Detection is automatic. It misses some faces, above all small, hidden or blurred ones. "
        "It marks some things that are not faces. Each record gives the smallest face looked for.",
    ]
    return Section("Method", sentences)


def _runs(manifest: dict[str, Any]) -> list[dict[str, Any]]:
    runs: list[dict[str, Any]] = manifest["runs"]
    return runs


def _time(text: str | None) -> str:
    return f"{text[:19].replace('T', ' ')} UTC" if text else "an unknown time"


def _files(count: int) -> str:
    return f"{count:,} file{'' if count == 1 else 's'}"


def _size(size: int | None) -> str:
    return "unknown" if size is None else f"{size:,}"
