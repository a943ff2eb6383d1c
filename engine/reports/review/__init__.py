"""The report: an HTML file in which a case is reviewed, with no network."""

from pathlib import Path

from facesieve.engine.case import Case, Filter
from facesieve.engine.case.filter import EVERYTHING
from facesieve.engine.files import outputs
from facesieve.engine.files.paths import AnyPath
from facesieve.engine.reports.heading import heading_of, opened
from facesieve.engine.reports.review.page import Page, is_report
from facesieve.engine.reports.review.pictures import Pictures, check_folder
from facesieve.engine.reports.review.rows import Rows
from facesieve.engine.reports.review.summary import summary_of
from facesieve.engine.revisit.pool import check_workers
from facesieve.export.errors import ConfigError

DEFAULT_MAX_THUMBNAILS = 5000


def write_report(
    case: Case | AnyPath,
    output: AnyPath | None = None,
    where: Filter = EVERYTHING,
    *,
    thumbnails: bool = False,
    max_thumbnails: int | None = None,
    picture_folder: bool = False,
    case_number: str | None = None,
    exhibit: str | None = None,
    examiner: str | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Path:
    """Write the report, by default beside the case, and give its path.

    It holds no picture unless `thumbnails` is set. Then 5,000 files get them, or `max_thumbnails`.
    With `picture_folder` every file does, and they are kept in a folder beside the report.
    """
    check_workers(workers)
    if max_thumbnails is not None and max_thumbnails < 1:
        raise ConfigError(f"--max-thumbnails must be 1 or more, not {max_thumbnails}")
    with opened(case) as case:
        path = Path(output or case.path.with_suffix(".html"))
        outputs.check_output(path, case.evidence(), is_report)
        folder = check_folder(path, case.evidence()) if picture_folder else None
        rows = Rows(case, where)
        with outputs.open_output(path) as file:
            page = Page(file, has_folder=picture_folder)
            for kind, block in rows.blocks():
                page.add_data(kind, block)
            most = max_thumbnails or (None if folder else DEFAULT_MAX_THUMBNAILS)
            pictures = Pictures(case, rows, most if thumbnails or folder else 0, folder)
            heading = heading_of(case, where, case_number, exhibit, examiner)
            page.add_data("summary", summary_of(case, heading, rows, pictures))
            page.add_script()
            pictures.write(page, path, workers, progress)
    return path
