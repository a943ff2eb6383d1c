"""What a scan shows on the terminal: a bar while it runs, and a summary at the end."""

import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from facesieve.engine.case import Case, Filter
from facesieve.engine.coordinator.session import OnProgress
from facesieve.engine.coordinator.walk import count_files
from facesieve.export.terminal import as_argument, printable, shell_command

_DELAY_S = 0.5  # a shorter scan shows no bar
_REFRESH_S = 0.1
_UNSCANNED = ("refused", "failed")
_CAUSES = 3
_MEANINGS = {
    "ok": "scanned",
    "partial": "damaged; what survives was scanned",
    "container": "containers opened",
    "not_media": "not pictures or video",
    "skipped": "skipped",
    "refused": "refused, and so not scanned",
    "failed": "failed, and so not scanned",
}


class Progress:
    """Files are counted in the background, and the time left appears once they all are."""

    def __init__(self, paths: Sequence[str], shown: bool) -> None:
        self._bar: Any = None
        self._shown, self._closed = shown, False
        self._on_disk: int | None = None
        self._due = time.monotonic() + _DELAY_S
        if shown:
            threading.Thread(target=self._count, args=[paths], daemon=True).start()

    def after(self, action: Callable[[], None]) -> OnProgress:
        """A callback that runs `action` and redraws, a few times a second."""

        def update(done: int, members: int) -> None:
            if (now := time.monotonic()) >= self._due:
                self._due = now + _REFRESH_S
                action()
                if self._shown:
                    self._draw(done, members)

        return update

    def close(self) -> None:
        self._closed = True
        if self._bar is not None:
            self._bar.close()

    def _draw(self, done: int, members: int) -> None:
        from tqdm import tqdm

        if self._bar is None:
            self._bar = tqdm(unit=" files", initial=done, smoothing=0.01, miniters=0, leave=False)
        if self._on_disk is not None:
            self._bar.total = max(done, self._on_disk + members)
        self._bar.update(done - self._bar.n)

    def _count(self, paths: Sequence[str]) -> None:
        total = 0
        for path in paths:
            for some in count_files(path):
                total += some
                if self._closed:
                    return
        self._on_disk = total


def summary(path: Path, seconds: float) -> str:
    with Case(path) as case:
        totals, manifest = case.totals(), case.manifest()
        unscanned = sum(totals.statuses[status] for status in _UNSCANNED)
        causes = (
            case.causes(Filter(statuses=_UNSCANNED, superseded=False), _CAUSES) if unscanned else []
        )
    settings, runs = manifest["settings"], len(manifest["runs"])
    width = len(f"{totals.files:,}")
    command = "coverage" if unscanned or totals.statuses["partial"] else "report"
    lines = [
        f"{_plural(totals.faces, 'face')} in {totals.files_with_faces:,} "
        f"of {_plural(totals.files, 'file')}",
        *(
            f"  {count:{width},} {status:<9}  {_MEANINGS[status]}"
            for status, count in totals.statuses.items()
            if count
        ),
    ]
    if causes:
        lines += ["The commonest reasons why a file was not scanned:"]
        lines += [f"  {count:{width},} {printable(cause)}" for cause, count in causes]
    if totals.superseded:
        lines += [f"Not counted: {_plural(totals.superseded, 'superseded record')}"]
    lines += [
        f"{'Resumed and finished' if runs > 1 else 'Finished'} in {seconds:,.1f} s with "
        f"{settings['detector']} ({settings['backend']}, {settings['precision']})",
        f"Next: {printable(shell_command(['facesieve', command, as_argument(str(path))]))}",
        f"Case: {path}",
    ]
    return "\n".join(lines)


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
