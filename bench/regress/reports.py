"""A latency check as JUnit XML, and its history as one offline page."""

import io
from collections.abc import Sequence
from html import escape
from statistics import median
from xml.etree import ElementTree

from facesieve.bench.regress.history import PastCheck
from facesieve.bench.regress.latency import TOTAL
from facesieve.bench.regress.verdict import Check, scaled_time
from facesieve.export.terminal import printable

JUNIT_START = b'<?xml version="1.0" encoding="utf-8"?>\n<testsuite name="facesieve latency"'
PAGE_START = b'<!doctype html><meta charset="utf-8"><title>facesieve latency</title>'

_STYLE = (
    "body{font:15px system-ui;max-width:60em;margin:2em auto}svg{max-width:100%;height:auto}"
    "td,th{padding:.2em .7em;text-align:left}.failed{color:#b00}.noisy{color:#777}"
)
_SHOWN_RUNS = 400


def junit(checks: Sequence[Check]) -> bytes:
    """A noisy check is a skipped test."""
    outcomes = [check.outcome for check in checks]
    counts = {"tests": len(checks), "failures": outcomes.count("failed"), "errors": 0}
    counts["skipped"] = outcomes.count("noisy")
    attributes = {"name": "facesieve latency"} | {name: str(n) for name, n in counts.items()}
    suite = ElementTree.Element("testsuite", attributes)
    for check in checks:
        case = ElementTree.SubElement(suite, "testcase", classname="latency", name=check.name)
        if check.outcome == "failed":
            ElementTree.SubElement(case, "failure", message=f"{check.name}: {check.detail}")
        elif check.outcome == "noisy":
            ElementTree.SubElement(case, "skipped", message=f"too noisy: {check.detail}")
        ElementTree.SubElement(case, "system-out").text = check.detail
    ElementTree.indent(suite)
    return JUNIT_START.partition(b"\n")[0] + b"\n" + ElementTree.tostring(suite) + b"\n"


def trend_page(entries: Sequence[PastCheck], title: str) -> bytes:
    entries = entries[-_SHOWN_RUNS:]
    stages = list(entries[-1].latency.stages)
    head = _cells("th", ["UTC", "build", "outcome", "F1", *(f"{name} (ms)" for name in stages)])
    rows = []
    for entry in reversed(entries):
        latency = entry.latency
        cells = [
            f"{entry.created:%Y-%m-%d %H:%M}",
            f"{latency.versions.get('facesieve', '')} {entry.label}",
            "baseline" if entry.is_baseline else entry.outcome,
            f"{latency.f1:.3f}",
            *(f"{1000 * median(latency.stages.get(name, [0])):.2f}" for name in stages),
        ]
        rows.append(f'<tr class="{entry.outcome}">{_cells("td", cells)}</tr>')
    body = (
        f"<style>{_STYLE}</style><h1>Latency</h1><p>{escape(printable(title))}</p>"
        f"{_chart(entries, stages)}<table><tr>{head}</tr>{''.join(rows)}</table>"
    )
    return PAGE_START + body.encode()


def _cells(tag: str, texts: Sequence[str]) -> str:
    return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)


def _chart(entries: Sequence[PastCheck], stages: Sequence[str]) -> str:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4), layout="constrained")
    axes = figure.subplots()
    unit_ms = 1000 * median(median(entry.latency.yardstick) for entry in entries)
    for name in stages:
        runs = {n: e.latency for n, e in enumerate(entries, 1) if name in e.latency.stages}
        times = [unit_ms * scaled_time(latency, name) for latency in runs.values()]
        axes.plot(list(runs), times, ".-", label=name, linewidth=2.5 if name == TOTAL else 1)
    for number, entry in enumerate(entries, 1):
        if entry.is_baseline:
            axes.axvline(number, color="grey", linestyle=":")
    axes.set(
        xlabel="Run (dotted: a baseline)", ylabel="ms for an image, at the usual machine speed"
    )
    axes.set_ylim(bottom=0)
    axes.locator_params("x", integer=True)
    figure.legend(loc="outside right upper")
    drawing = io.StringIO()
    figure.savefig(
        drawing, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return "<svg" + drawing.getvalue().partition("<svg")[2]
