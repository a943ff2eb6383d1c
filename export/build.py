"""From a card and its weights to cached ONNX files."""

import hashlib
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from facesieve.export.card import Card
from facesieve.export.errors import ConfigError
from facesieve.export.folders import cache_folder, write_atomically
from facesieve.export.ranges import find_ranges, read_ranges

if TYPE_CHECKING:
    from facesieve.export.graphs.graph import Graph


def float_graphs(card: Card, weights: Path, exact_border: bool = True) -> dict[str, "Graph"]:
    """The card's networks by name, each taking uint8 NHWC RGB."""
    from facesieve.export.graphs.rewrite import simplify, take_pixels

    module = f"facesieve.export.importers.{card.importer}"
    if not str(card.importer).isidentifier() or find_spec(module) is None:
        raise ConfigError(f"the card of {card.name} names an unknown importer, {card.importer!r}")
    graphs: dict[str, Graph] = import_module(module).build(card, weights)
    for graph in graphs.values():
        simplify(graph)
        take_pixels(graph, card.input, exact_border)
    return graphs


def exported(
    card: Card, weights: Path, weights_sha256: str, form: str, ranges: Path | None = None
) -> dict[str, Path]:
    """The ONNX file of each network, built on first use.

    `form` is a value of a back end's `forms`. Those that end in `-gpu` declare their shapes and add
    a detector's best rows, and their INT8 is symmetric.
    """
    ranges = (ranges or find_ranges(card, weights_sha256)) if form.startswith("int8") else None
    if form.startswith("int8") and ranges is None:
        raise ConfigError(
            f"{card.name} has no INT8 ranges for these weights; make them with "
            f"`facesieve export {card.name} --calibrate DIR`"
        )
    folder = cache_folder() / "graphs"
    stem = f"{card.name}-{form}-{_key(card, weights_sha256, ranges)}"
    index = folder / f"{stem}.txt"  # written last, so it lists only whole files
    names = index.read_text().split() if index.exists() else []
    if not names or not all((folder / f"{stem}-{name}.onnx").exists() for name in names):
        graphs = _graphs_in_form(card, weights, form, ranges)
        for name, graph in graphs.items():
            write_atomically(folder / f"{stem}-{name}.onnx", graph.to_model().SerializeToString())
        names = list(graphs)
        write_atomically(index, " ".join(names).encode())
    return {name: folder / f"{stem}-{name}.onnx" for name in names}


def _graphs_in_form(
    card: Card, weights: Path, form: str, ranges: Path | None
) -> dict[str, "Graph"]:
    from facesieve.export.graphs.half import to_half
    from facesieve.export.graphs.quantize import quantise, quantised_tensors
    from facesieve.export.graphs.top import add_top

    graphs = float_graphs(card, weights, exact_border=ranges is None)
    gpu = form.endswith("-gpu")
    if gpu:
        from facesieve.export.graphs.gpu_form import declare_input, replace_matrix_products

        widths = {name: declare_input(graph, card, name) for name, graph in graphs.items()}
    for name, measured in read_ranges(ranges).networks.items() if ranges else ():
        if name not in graphs or not set(quantised_tensors(graphs[name])) <= set(measured):
            raise ConfigError(f"{ranges} does not fit this graph; delete it, or calibrate again")
        quantise(graphs[name], measured, symmetric=gpu)
    for name, graph in graphs.items() if gpu else ():
        replace_matrix_products(graph)
        if form.startswith("fp16"):
            to_half(graph)
        if card.anchors:
            add_top(graph, card.anchors, widths[name])
    return graphs


def _key(card: Card, weights_sha256: str, ranges: Path | None) -> str:
    """Changes with anything that shapes a graph, the code that builds it included."""
    here = Path(__file__)
    code = [
        here,
        *(
            path
            for name in ("graphs", "importers")
            for path in sorted(here.with_name(name).rglob("*.py"))
        ),
    ]
    shaping = (card.importer, card.input, card.outputs, card.anchors, weights_sha256)
    key = hashlib.sha256(msgspec.json.encode(shaping))
    for path in (*code, *([ranges] if ranges else [])):
        key.update(path.read_bytes())
    return key.hexdigest()[:16]
