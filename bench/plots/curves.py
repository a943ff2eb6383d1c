"""Precision-recall curves, drawn without a display."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facesieve.bench.accuracy.metrics import Match, Ranking, all_point_ap
from facesieve.bench.plots.files import save_plot


def draw_curves(axes: Axes, curves: Mapping[str, Sequence[Match]], title: str) -> None:
    for name, matches in curves.items():
        precision, recall = Ranking(matches).curve()
        label = f"{name} (AP {100 * all_point_ap(precision, recall):.1f})"
        axes.plot(recall, precision, label=label)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    for text in axes.legend(loc="lower left", fontsize="small").get_texts() if curves else ():
        text.set_parse_math(False)


def plot_curves(curves: Mapping[str, Sequence[Match]], title: str, path: Path) -> None:
    figure = Figure(figsize=(6, 5), layout="constrained")
    draw_curves(figure.subplots(), curves, title)
    save_plot(figure, path)
