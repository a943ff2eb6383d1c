"""The `facesieve` command: picks a subcommand, and turns errors into exit statuses."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from facesieve import __version__
from facesieve.export.errors import ConfigError, FacesieveError

COMMANDS = {
    "scan": "find the faces in files, folders, archives and disk images",
    "coverage": "say what a case's scans examined, and what they did not",
    "find": "rank a case's faces by their likeness to photos of a person",
    "people": "group a case's faces by person",
    "results": "export a case as JSON Lines, CSV or CASE/UCO",
    "report": "write a case's offline HTML report",
    "extract": "copy a case's files, and crops of their faces, into a folder",
    "marks": "take a report's marks into its case, or list them",
    "estimate": "predict a scan's time and F1",
    "plan": "choose settings for a deadline or a least F1",
    "verify": "compare the faces in two photos",
    "models": "list, fetch or add weights",
    "export": "write a model's ONNX graph, or calibrate it for INT8",
    "compile": "build engines ahead of time",
    "selftest": "validate each back end against the FP32 reference",
    "eval": "measure accuracy on a labelled data set",
    "audit": "measure detection rates by group",
    "profile": "measure this machine's speed",
    "fit": "fit the time and F1 models to a profile",
    "regress": "check this build's latency against a baseline",
    "worker": "serve JSON Lines requests on stdin and stdout",
    "integrate": "install the IPED task or the Autopsy module",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="facesieve", description="Batch face detection for digital-forensics labs."
    )
    parser.add_argument("--version", action="version", version=f"facesieve {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if argv and argv[0] == name:  # only the chosen command is imported
            module = import_module(f"facesieve.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(argv)

    logging.basicConfig(format="facesieve: %(message)s")
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader left, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (FacesieveError, OSError) as error:
        print(f"facesieve: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, ConfigError) else 1
    except KeyboardInterrupt:
        print("facesieve: interrupted", file=sys.stderr)
        return 130
    return status
