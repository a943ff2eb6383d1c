"""Precision-recall curves, drawn without a display."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facesieve.bench.metrics import Match, Ranking, all_point_ap
from facesieve.export.errors import ConfigError
from facesieve.export.folders import write_atomically

SUFFIXES = (".png", ".svg", ".pdf")


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise ConfigError(f"a plot's name must end in {', '.join(SUFFIXES)}, unlike {path}")
    if path.is_dir() or not path.parent.is_dir():
        raise ConfigError(f"cannot write {path}: it is a folder, or its folder is missing")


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


def save(figure: Figure, path: Path) -> None:
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix[1:].lower(), dpi=120)
    write_atomically(path, content.getvalue())


def plot_curves(curves: Mapping[str, Sequence[Match]], title: str, path: Path) -> None:
    figure = Figure(figsize=(6, 5), layout="constrained")
    draw_curves(figure.subplots(), curves, title)
    save(figure, path)
