"""Running a user's graph once, to refuse a card that does not describe it before any scan."""

import math

import numpy as np

from facesieve.export.card import Card
from facesieve.export.errors import ConfigError
from facesieve.export.graphs.graph import Array, Graph
from facesieve.export.graphs.session import open_session


def trial_sizes(card: Card) -> list[tuple[int, int]]:
    """Widths and heights. Two, so that a file which takes only one size fails on the other."""
    if card.input.size:
        return [card.input.size]
    step = card.input.multiple * math.ceil(32 / card.input.multiple)
    return [(7 * step, 5 * step), (4 * step, 9 * step)]


def run_trial(graph: Graph, card: Card, declared: list[int]) -> list[dict[str, Array]]:
    """The outputs, by tensor, for a plain grey picture of each trial size.

    `declared` is the width and height that the file states, with 0 for a free one.
    """
    model = graph.to_model().SerializeToString()
    try:
        session = open_session(model)
    except Exception as error:  # its exceptions share no narrower base
        raise ConfigError(f"the ONNX file of {card.name} cannot be loaded: {error}") from error
    grey = (128 - np.array(card.input.mean)) * np.array(card.input.scale)
    results = []
    for width, height in trial_sizes(card):
        picture = np.full((1, 3, height, width), grey.reshape(-1, 1, 1), np.float32)
        try:
            outputs = session.run(list(graph.outputs), {graph.input: picture})
        except Exception as error:
            raise ConfigError(
                f"{card.name} does not run at {width}x{height}; {size_advice(card, declared)} "
                f"({str(error).strip()})"
            ) from error
        results.append(dict(zip(graph.outputs.values(), outputs, strict=True)))
    return results


def size_advice(card: Card, declared: list[int]) -> str:
    if all(declared) and card.input.size != tuple(declared):
        return f"its file is made for one size, so add `size: {declared}` to the card's `input`"
    return "check the card's `input.multiple` and `input.size`"


def check_scores(card: Card, kind: str, scores: Array) -> None:
    """Logits read as probabilities, or the reverse, would give no faces or thousands."""
    if not np.isfinite(scores).all():
        raise ConfigError(
            f"{card.name} gives scores that are not numbers; check the card's `input`"
        )
    bounded = bool(((scores >= 0) & (scores <= 1)).all())
    if scores.size and bounded == ("logit" in kind):
        actual = "all lie from 0 to 1" if bounded else "do not all lie from 0 to 1"
        raise ConfigError(f"the card of {card.name} says `score: {kind}`, but the scores {actual}")
