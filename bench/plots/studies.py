"""The plots of the verification, audit and patch studies."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from facesieve.bench.plots.files import save_plot
from facesieve.bench.verification.roc import Scores, roc_curve

if TYPE_CHECKING:
    from facesieve.bench.accuracy.audit import Audit
    from facesieve.bench.verification.study import Study


@contextmanager
def panels(path: str, count: int, height: float = 4.2) -> Iterator[Any]:
    """A row of axes, saved on leaving."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.5 * count, height), layout="constrained")
    yield figure.subplots(1, count, squeeze=False)[0]
    save_plot(figure, path)


def literal(text: str) -> str:
    """Matplotlib would read what lies between dollar signs as a formula."""
    return text.replace("$", r"\$")


def draw_rocs(axes: Any, curves: Mapping[str, tuple[Scores, Scores]]) -> None:
    """Each curve is given as the positives' scores and the negatives'."""
    for number, (label, (positives, negatives)) in enumerate(curves.items()):
        style = "--" if number % 2 else "-"
        axes.plot(*roc_curve(positives, negatives), style, label=label)
    least = 1 / max(len(negatives) for _, negatives in curves.values())
    axes.set(xscale="log", xlim=(least, 1), ylim=(0, 1.01))
    axes.set(xlabel="false-accept rate", ylabel="true-positive rate")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small", loc="lower right")


def plot_verification(study: "Study", path: str) -> None:
    """The ROC at each resolution, and accuracy against resolution for each interval of yaw."""
    same = study.pairs.same
    with panels(path, 2) as (left, right):
        draw_rocs(left, {f"{side} px": (s[same], s[~same]) for side, s in study.scores.items()})
        left.set_title(literal(study.pairs.name))
        sides = list(study.scores)
        right.plot(sides, [row["accuracy"] for row in study.summary()], "k--", label="all pairs")
        for row in study.by_yaw():
            if row["pairs"]:
                label = f"{row['yaw']}° ({row['pairs']} pairs)"
                right.plot(sides, [row[f"{side}px"] for side in sides], "o-", label=label)
        right.set(xticks=sides, xlabel="resolution (pixels)", ylabel="accuracy (%)")
        right.set_title("by difference in yaw")
        right.legend(fontsize="small")


def plot_audit(audits: Mapping[str, Mapping[str, "Audit"]], path: str) -> None:
    """A panel a grouping, with each detector's rate and interval for each group."""
    bars = max(sum(len(audit.groups) + 1 for audit in runs.values()) for runs in audits.values())
    with panels(path, len(audits), height=min(60, 3 + 0.13 * bars)) as row:
        for axes, (grouping, runs) in zip(row, audits.items(), strict=True):
            for number, (detector, audit) in enumerate(runs.items()):
                rates, low, high = np.array([(g.rate, g.low, g.high) for g in audit.groups]).T
                places = np.arange(len(rates)) + 0.7 * ((number + 0.5) / len(runs) - 0.5)
                spans = (rates - low, high - rates)
                axes.errorbar(rates, places, xerr=spans, fmt="o", ms=4, label=literal(detector))
            labels = [
                f"{literal(g.group)}\n({g.faces}{', too small' * g.too_small})"
                for g in audit.groups
            ]
            axes.set_yticks(range(len(labels)), labels)
            axes.set(title=literal(grouping), xlabel="faces found (%), with 95% interval")
            axes.invert_yaxis()
            axes.grid(axis="x", alpha=0.3)
        legend = row[0].get_legend_handles_labels()
        row[0].figure.legend(*legend, loc="outside lower center", ncols=2, fontsize="small")
