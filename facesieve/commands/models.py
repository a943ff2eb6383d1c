"""`facesieve models`: see which weights are installed, and install more."""

import argparse
import logging
import sys
from pathlib import Path

from msgspec.structs import replace

from facesieve.commands._table import add_json_option, print_table
from facesieve.export import store
from facesieve.export.build import float_graphs
from facesieve.export.card import Card, card_files, load_card
from facesieve.export.errors import ConfigError

log = logging.getLogger("facesieve")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    listing = actions.add_parser("list", help="every model, its licence and its state")
    add_json_option(listing)
    listing.set_defaults(act=_list)

    fetch = actions.add_parser("fetch", help="download weights, and check their SHA-256")
    fetch.add_argument("names", nargs="+", metavar="NAME")
    fetch.add_argument(
        "--to",
        type=Path,
        metavar="DIR",
        help="fill this folder instead, to carry to a machine with no network",
    )
    fetch.add_argument(
        "--yes", action="store_true", help="do not ask about a non-commercial licence"
    )
    fetch.add_argument("--file", metavar="NAME", help="another of a model's published files")
    fetch.set_defaults(act=_fetch)

    add = actions.add_parser("add", help="install a weights file that you already have")
    add.add_argument("name", metavar="NAME")
    add.add_argument("file", type=Path, metavar="FILE")
    add.set_defaults(act=_add)


def run(args: argparse.Namespace) -> int:
    args.act(args)
    return 0


def _list(args: argparse.Namespace) -> None:
    cards = []
    for name in card_files():
        try:
            cards.append(load_card(name))
        except ConfigError as error:
            log.warning("%s", error)
    rows = [
        {
            "name": card.name,
            "task": card.task,
            "installed": store.is_installed(card),
            "fetchable": store.fetchable(card) is not None,
            "licence": card.licence,
        }
        for card in sorted(cards, key=lambda card: (card.task, card.name))
    ]
    print_table(rows, args.json)


def _fetch(args: argparse.Namespace) -> None:
    cards = [_with_file(load_card(name), args.file) for name in args.names]
    for card in cards:
        if store.comes_with_facesieve(card):
            print(f"{card.name} is installed with facesieve", file=sys.stderr)
        elif store.fetchable(card) is None:
            raise ConfigError(f"{card.name} has no direct link; {store.how_to_install(card)}")
        else:
            _show_licence(card, accepted=args.yes)
    for card in filter(store.fetchable, cards):
        print(store.fetch(card, args.to))
    if args.to:
        print("Set FACESIEVE_MODELS to this folder on the machine that scans.", file=sys.stderr)


def _with_file(card: Card, name: str | None) -> Card:
    if name is None:
        return card
    if not (named := [weights for weights in card.weights if weights.file == name]):
        files = ", ".join(weights.file for weights in card.weights)
        raise ConfigError(f"{card.name} has no file {name!r}; it has {files}")
    return replace(card, weights=named)


def _show_licence(card: Card, accepted: bool) -> None:
    """A person at a terminal is asked before non-commercial weights are fetched."""
    note = "" if card.commercial else " (not for commercial use)"
    print(f"Licence of {card.name}: {card.licence}{note}", file=sys.stderr)
    if weights := store.fetchable(card):
        print(f"Source: {weights.url}", file=sys.stderr)
    if not card.commercial and not accepted and sys.stdin.isatty():
        print("Fetch it? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise ConfigError(f"the licence of {card.name} was not accepted")


def _add(args: argparse.Namespace) -> None:
    card = load_card(args.name)
    if store.comes_with_facesieve(card):
        raise ConfigError(f"{card.name} is installed with facesieve")
    if not args.file.is_file():
        raise ConfigError(f"{args.file} is not a file")
    float_graphs(card, args.file)  # names the first tensor that does not fit
    print(store.add(card, args.file))
