"""A profile, or a target's published figures, in the layout of the paper's Tables 5 and 6."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean, median

from facesieve.bench.plots.files import save_plot
from facesieve.profiles.profile import STAGES, Profile
from facesieve.profiles.published import impv, published_accuracy, published_times
from facesieve.profiles.target import Target

Table = list[dict[str, object]]
Measures = Mapping[str, Mapping[tuple[str, str], float]]  # by measure, then size and detector

_FULL = "100%"
_SECONDS = "seconds"


def run_table(profile: Profile) -> Table:
    """Milliseconds for one image on one thread, and the whole pipeline's images a second."""
    return [
        {"detector": run.settings.detector, "precision": run.settings.precision}
        | {"size": run.size_label, "images": len(run.rows)}
        | {f"{s}_ms": 1000 * median(getattr(row, s) for row in run.rows) for s in STAGES}
        | {f"{p}_ms": 1000 * getattr(run, p) for p in ("p50", "p95", "p99")}
        | {"images_per_s": run.images_per_s}
        for run in profile.runs
    ]


def measured(profile: Profile) -> Measures:
    """Times are means over the images that every run timed, so that columns compare."""
    shared = set.intersection(*({row.image for row in run.rows} for run in profile.runs))
    measures: dict[str, dict[tuple[str, str], float]] = {"mAP (%)": {}, "F1": {}, _SECONDS: {}}
    for run in profile.runs:
        column = run.size_label, str(run.settings.detector)
        measures[_SECONDS][column] = fmean(row.total for row in run.rows if row.image in shared)
        if run.scores:
            measures["mAP (%)"][column] = run.scores.map_percent
            measures["F1"][column] = run.scores.f1
    return {name: figures for name, figures in measures.items() if figures}


def published(target: Target) -> Measures:
    accuracy = published_accuracy()
    tables = {
        "mAP (%)": accuracy.map_percent["wider"],
        "F1": accuracy.f1["wider"],
        _SECONDS: published_times(target),
    }
    return {
        name: {
            (f"{percent}%", detector): value
            for detector, figures in table.items()
            for percent, value in figures.items()
        }
        for name, table in tables.items()
    }


def trade_off_table(measures: Measures) -> Table:
    """Table 5, with its groups of columns one below another to fit a terminal."""
    columns = measures[_SECONDS]
    detectors = list(dict.fromkeys(detector for _, detector in columns))
    return [
        {"size": size, "measure": name} | {d: figures.get((size, d)) for d in detectors}
        for size in dict.fromkeys(size for size, _ in columns)
        for name, figures in measures.items()
    ]


def improvement_table(measures: Measures) -> Table:
    """Table 6: each size's Impv over the full size, in percent. Higher is better."""
    gains = {
        name: {
            (size, detector): impv(full, value, higher_is_better=name != _SECONDS)
            for (size, detector), value in figures.items()
            if size != _FULL and (full := figures.get((_FULL, detector)))
        }
        for name, figures in measures.items()
    }
    names = {_SECONDS: "speed", "mAP (%)": "mAP"}
    return [
        row
        | {
            "size": f"{row['size']} vs. {_FULL}",
            "measure": names.get(str(row["measure"]), row["measure"]),
        }
        for row in trade_off_table(gains)
    ]


def plot_trade_off(
    points: Mapping[str, list[tuple[str, float, float]]], title: str, path: Path
) -> None:
    """`points` holds each detector's size label, seconds and F1."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 5.5), layout="constrained")
    axes = figure.subplots()
    for detector, each in points.items():
        labels, seconds, f1 = zip(*sorted(each, key=lambda point: point[1]), strict=True)
        axes.plot(seconds, f1, "o-", label=detector)
        for label, *place in zip(labels, seconds, f1, strict=True):
            axes.annotate(label, (place[0], place[1]), (3, -9), textcoords="offset points", size=7)
    axes.set(xlabel="Seconds for one image, on one thread", ylabel="F1", xscale="log")
    axes.set_title(title, parse_math=False, size=10)
    axes.grid(alpha=0.3, which="both")
    for text in axes.legend(fontsize="small").get_texts():
        text.set_parse_math(False)
    save_plot(figure, path)
