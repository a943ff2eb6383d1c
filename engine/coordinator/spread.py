"""A long video's parts, which workers decode side by side."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from facesieve.engine.task import Action, Finding, Outcome, Part, Task

if TYPE_CHECKING:
    from facesieve.engine.coordinator.traversal import Traversal


class Spread:
    """Delivers one finding when every part has ended, in whatever order they did."""

    def __init__(
        self, tree: Traversal, task: Task, parts: list[Part], deliver: Callable[[Finding], None]
    ) -> None:
        self._tree, self._parts, self._deliver = tree, parts, deliver
        self._findings: dict[int, Finding] = {}
        for number, part in enumerate(parts):
            tree.hurry(_PartJob(self, number, replace(task, action=Action.PART, part=part)))

    def ended(self, number: int, finding: Finding) -> None:
        if self._tree.cancelled:
            return
        self._findings[number] = finding
        if len(self._findings) == len(self._parts):
            self._deliver(
                _joined(self._parts, [each for _, each in sorted(self._findings.items())])
            )
        self._tree.job_ended()


class _PartJob:
    worker: object = None

    def __init__(self, spread: Spread, number: int, task: Task) -> None:
        self._spread, self._number, self.task = spread, number, task

    def opened(self, outcome: Outcome) -> bool:
        if outcome.problem:
            self.finished(outcome.problem)
        return not outcome.problem

    def finished(self, finding: Finding) -> None:
        self._spread.ended(self._number, finding)


def _joined(parts: list[Part], findings: list[Finding]) -> Finding:
    """As one worker would have found it. A part that may do better another time is named."""
    first = next((each for each in findings if each.width is not None), findings[0])
    whole = replace(first, faces=[face for each in findings for face in each.faces])
    whole.frames = sum(each.frames for each in findings)
    if whole.frames:
        whole.undecoded_from = None
    if troubled := next((each for each in findings if each.error), None):
        whole.status, whole.error = "partial" if whole.frames else troubled.status, troubled.error
    if lost := [(part, each) for part, each in zip(parts, findings, strict=True) if each.retry]:
        part, finding = lost[0]
        end = "its end" if part.end_s is None else f"{part.end_s:.1f} s"
        track = f" of track {part.track}" if parts[-1].track else ""
        others = f" and in {len(lost) - 1} more of its {len(parts)} parts" if lost[1:] else ""
        whole.error = f"{finding.error}, from {part.start_s:.1f} s to {end}{track}{others}"
        whole.retry, whole.undecoded_from = True, None
    return whole
