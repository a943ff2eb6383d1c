"""`facesieve worker`."""

import argparse
import io
import os

from facesieve.commands._scanning import add_scanner_options, scanner_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scanner_options(parser)


def run(args: argparse.Namespace) -> int:
    from facesieve.hosts.lifeline import end_with_host
    from facesieve.hosts.server import serve
    from facesieve.scanner import Scanner

    # Never closed: a thread may be blocked on either when the process ends.
    requests: io.BufferedReader = io.BufferedReader(io.FileIO(os.dup(0)), 1 << 18)
    replies = open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(2, 1)  # what a library prints must not pass for a reply
    end_with_host(replies.fileno())
    with Scanner(**scanner_keywords(args)) as scanner:
        serve(scanner, requests, replies)
    return 0
