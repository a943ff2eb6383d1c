"""`facesieve scan`."""

import argparse
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, BinaryIO

from facesieve.commands._scanning import add_scanner_options, scanner_keywords
from facesieve.engine.files.paths import real_path, system_path
from facesieve.export.errors import ConfigError, RunError

if TYPE_CHECKING:
    from facesieve.engine.record import Record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a file, folder or disk image")
    parser.add_argument(
        "--files-from",
        metavar="FILE",
        help="a list of paths, one a line or NUL-separated; - is stdin",
    )
    output = parser.add_argument_group("output")
    output.add_argument(
        "--case", metavar="FILE", help="the case to create or resume (default: a new one)"
    )
    output.add_argument("--jsonl", metavar="FILE", help="one JSON line for each file; - is stdout")
    output.add_argument("--csv", metavar="FILE", help="a table for spreadsheets; - is stdout")
    add_scanner_options(parser).add_argument(
        "--ray",
        metavar="ADDRESS",
        help="scan on this Ray cluster, HOST:PORT or auto; --workers is then for each node",
    )


def run(args: argparse.Namespace) -> int:
    from facesieve.commands._progress import Progress, summary
    from facesieve.scanner import Scanner

    began = time.monotonic()
    paths = named_paths(args)
    case = _checked_case(args, paths)
    records_on_screen = "-" in (args.jsonl, args.csv) and sys.stdout.isatty()
    with _terminating_gently(), Scanner(**scanner_keywords(args), case=case) as scanner:
        try:
            with closing(Progress(paths, sys.stderr.isatty() and not records_on_screen)) as bar:
                _write(args, lambda flush: scanner.scan(paths, progress=bar.after(flush)))
        except (KeyboardInterrupt, RunError, OSError):
            if os.path.exists(system_path(case)) and os.path.getsize(system_path(case)):
                print(f"To resume, run the command again with --case {case}", file=sys.stderr)
            raise
    print(summary(case, time.monotonic() - began), file=sys.stderr)
    return 0


def named_paths(args: argparse.Namespace) -> list[str]:
    from facesieve.engine.coordinator.file_list import expand, read_file_list

    paths = [path for named in args.paths for path in expand(named)]
    if args.files_from is not None:
        return paths + read_file_list(args.files_from)
    if not paths:
        raise ConfigError("name a PATH to scan, or give --files-from")
    return paths


def _checked_case(args: argparse.Namespace, paths: list[str]) -> Path:
    """The case's path, once every output is known to be safe to write."""
    from facesieve.engine.coordinator.session import check_cache, new_case_path
    from facesieve.engine.files import outputs
    from facesieve.engine.reports.csv_file import is_csv

    if args.case == "-":
        raise ConfigError("a case must be a file, not standard output")
    case = new_case_path() if args.case is None else Path(args.case)
    named = [os.fspath(path) for path in (case, args.jsonl, args.csv) if path is not None]
    named += [f"{case}-{suffix}" for suffix in ("wal", "shm", "lock")]
    files = [real_path(path) for path in named if not outputs.is_stream(path)]
    if len(set(map(os.path.normcase, files))) < len(files):
        raise ConfigError("--case, --jsonl and --csv must each name a different file")
    lists = [
        path for path in (args.files_from, *(args.skip_hashes or ())) if path not in (None, "-")
    ]
    paths = [*paths, *args.match, *lists]
    guard = outputs.Guard([case], "name another place with --case")
    for path in paths:
        guard.check(path)
    check_cache(paths)
    for path, is_ours in ((args.jsonl, outputs.is_jsonl), (args.csv, is_csv)):
        if path is not None:
            outputs.check_output(path, paths, is_ours)
    if args.case is None:
        try:
            Path(system_path(case.parent)).mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(
                f"cannot make {case.parent}: {error.strerror}; give --case, or set FACESIEVE_HOME"
            ) from error
    return case


def _write(
    args: argparse.Namespace, scan: Callable[[Callable[[], None]], Iterator["Record"]]
) -> None:
    """Runs the scan, given a way to start it with something to call while it waits."""
    import msgspec

    from facesieve.engine.files.outputs import open_csv, open_output
    from facesieve.engine.reports.csv_file import write_csv

    files: list[IO[Any]] = []

    def flush() -> None:
        for file in files:
            file.flush()

    def copied_to(jsonl: BinaryIO, records: Iterator["Record"]) -> Iterator["Record"]:
        encode = msgspec.json.Encoder().encode
        for record in records:
            jsonl.write(encode(record) + b"\n")
            yield record

    with ExitStack() as stack:
        records = scan(flush)
        # Only a scan that has got its case may empty the outputs: they may be another's.
        records = chain(list(islice(records, 1)), records)
        if args.jsonl is not None:
            files.append(jsonl := stack.enter_context(open_output(args.jsonl)))
            records = copied_to(jsonl, records)
        if args.csv is None:
            deque(records, maxlen=0)
            return
        files.append(text := stack.enter_context(open_csv(args.csv)))
        write_csv(records, text)


@contextmanager
def _terminating_gently() -> Iterator[None]:
    """A request to terminate stops the scan as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
