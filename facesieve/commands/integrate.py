"""`facesieve integrate`."""

import argparse
import os
from pathlib import Path

from facesieve.commands._scanning import add_scanner_options, scanner_keywords
from facesieve.engine.settings import command_words
from facesieve.export.errors import ConfigError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", type=str.lower, choices=("iped", "autopsy"))
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="IPED's folder, or Autopsy's python_modules"
    )
    parser.add_argument(
        "--take-over",
        action="store_true",
        help="also write IPED's face_count and face_locations; this switches off its face search",
    )
    add_scanner_options(parser, carve=False)


def run(args: argparse.Namespace) -> int:
    from facesieve.hosts.install import install_autopsy, install_iped
    from facesieve.scanner import Scanner

    if args.take_over and args.host != "iped":
        raise ConfigError("--take-over is only for IPED")
    keywords = scanner_keywords(args)
    with Scanner(**keywords) as scanner:  # what is wrong shows now, not in the host's log
        settled = scanner.manifest["settings"]
    # The host runs in another folder, and must not fall back to another detector.
    keywords |= {name: settled[name] for name in ("detector", "embedder", "match")}
    keywords["skip_hashes"] = [os.path.abspath(path) for path in keywords.get("skip_hashes", ())]
    if os.path.isfile(keywords.get("target", "")):
        keywords["target"] = os.path.abspath(keywords["target"])
    options = command_words(keywords)
    if args.host == "iped":
        written = install_iped(args.folder, options, args.take_over)
    else:
        written = install_autopsy(args.folder, options)
    print(*written, sep="\n")
    return 0
