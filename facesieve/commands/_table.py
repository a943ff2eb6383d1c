"""Tables on stdout, as text or JSON."""

import argparse
import json
from collections.abc import Mapping, Sequence


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")


def print_table(rows: Sequence[Mapping[str, object]], as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    from tabulate import tabulate

    print(tabulate(rows, headers="keys", floatfmt=".4g", missingval="-"))
