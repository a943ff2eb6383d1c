"""An embedder's errors at its threshold: on labelled pairs, and between strangers of one group.

    python -m facesieve.bench.verification.false_matches FAIRFACE PAIRS [--embedder NAME]

FAIRFACE holds labels.csv and the photos that it names, each of another person. The groups are the
data set's own labels: facesieve infers none.
"""

import argparse
from pathlib import Path

import msgspec
import numpy as np
from tabulate import tabulate

from facesieve.bench.verification.pairs import load_pairs
from facesieve.bench.verification.threshold import calibrate
from facesieve.engine.recognition.matching import read_photo
from facesieve.engine.recognition.verifier import Verifier
from facesieve.export.text import read_table


def false_matches(folder: Path, verifier: Verifier) -> dict[str, tuple[int, int]]:
    """For each kind of pair, how many there are and how many match. Doubtful faces are left out."""
    decision = verifier.decision
    assert decision
    crops, labels = [], []
    for row in read_table(str(folder / "labels.csv"), ["file", "race", "gender"]):
        look = verifier.look(read_photo(folder / row["file"]), "central")
        size, yaw = look.subject.size or 0, abs(look.subject.yaw or 0)
        if look.crop is not None and size >= decision.smallest_face and yaw <= decision.largest_yaw:
            crops.append(look.crop)
            labels.append((row["race"], row["gender"]))
    vectors, groups = verifier.embedder.embed(crops), np.array(labels)
    a, b = np.triu_indices(len(vectors), 1)
    matched = (vectors @ vectors.T)[a, b] >= decision.threshold
    alike = (groups[a] == groups[b]).all(axis=1)
    kinds = {"all": np.ones_like(alike), "same labelled race and gender": alike}
    kinds |= {race: alike & (groups[a, 0] == race) for race in np.unique(groups[:, 0]).tolist()}
    return {name: (int(kind.sum()), int(matched[kind].sum())) for name, kind in kinds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("fairface", metavar="FAIRFACE", type=Path)
    parser.add_argument("pairs", metavar="PAIRS")
    parser.add_argument("--embedder", metavar="NAME")
    args = parser.parse_args()
    with Verifier(args.embedder) as verifier:
        if verifier.decision is None:
            parser.error("the embedder has no threshold")
        measured = calibrate(
            load_pairs(args.pairs), verifier, threshold=verifier.decision.threshold
        )
        counts = false_matches(args.fairface, verifier)
    print(tabulate(msgspec.structs.asdict(measured).items(), tablefmt="plain"), end="\n\n")
    rows = [(name, pairs, errors, errors / pairs) for name, (pairs, errors) in counts.items()]
    print(tabulate(rows, ["strangers", "pairs", "false matches", "rate"], floatfmt=".2%"))


if __name__ == "__main__":
    main()
