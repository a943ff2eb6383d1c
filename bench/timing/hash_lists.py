"""Times scans of one file with a long list of known hashes: its first use, and its second.

python -m facesieve.bench.timing.hash_lists PHOTO [--hashes N]
"""

import argparse
import os
import tempfile
from pathlib import Path

from facesieve.bench.rigs.processes import scan

_BATCH = 1_000_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--hashes", type=int, default=100_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FACESIEVE_CACHE"] = str(Path(folder, "cache"))  # the index is gigabytes
        with (listed := Path(folder, "known.txt")).open("w") as file:
            for done in range(0, args.hashes, _BATCH):
                print(os.urandom(16 * min(_BATCH, args.hashes - done)).hex("\n", 16), file=file)
        options = ["--detector", "mtcnn"]
        scan(args.photo, options)  # compiles the detector
        for use in ("first", "second"):
            run = scan(args.photo, [*options, "--skip-hashes", str(listed)])
            print(f"{use} use: {run.wall_s:.1f} s, {run.peak_bytes >> 20} MB")


if __name__ == "__main__":
    main()
