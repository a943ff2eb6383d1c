"""`facesieve fit`."""

import argparse
import json
import logging
import re
from pathlib import Path

from facesieve.commands._table import add_json_option, print_table
from facesieve.export.errors import ConfigError

log = logging.getLogger("facesieve")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "profiles", nargs="*", metavar="PROFILE", help="default: this machine's latest sweep"
    )
    parser.add_argument("--target", metavar="NAME", help="use that hardware's latest sweep")
    parser.add_argument("--seed", type=int, default=0, help="of the 80/20 split (default: 0)")
    parser.add_argument("--output", type=Path, metavar="FILE", help="write the models, as JSON")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    import msgspec

    from facesieve.engine.files.outputs import check_output, open_output
    from facesieve.profiles.machine import this_machine
    from facesieve.profiles.paper_models import fit_models
    from facesieve.profiles.profile import read_profile, stored_profiles
    from facesieve.profiles.target import load_target

    target = load_target(args.target)
    if args.output:
        check_output(args.output, [], lambda head: bool(re.match(rb'{"format":\d+,"time":', head)))
    profiles = [read_profile(path) for path in args.profiles]
    if not profiles:
        sweeps = [profile for profile in stored_profiles() if profile.data != "calibration"]
        if target.device:
            profiles = [profile for profile in sweeps if profile.is_of(target)][-1:]
        else:
            profiles = [p for p in sweeps if p.machine == this_machine(p.machine.gpu)][-1:]
    if not profiles:
        raise ConfigError(
            f"no profile was measured on {target.title}; run `facesieve profile` there"
        )
    fit = fit_models(profiles, args.seed)
    if args.output:
        with open_output(args.output) as file:
            file.write(msgspec.json.encode(fit.models))
    if not fit.f1_errors:
        log.warning("the F1 models need labelled images: run `facesieve profile --dataset DIR`")
    if args.json:
        split = {"train_images": fit.train_images, "test_images": fit.test_images}
        print(json.dumps(split | {"time": fit.time_errors, "f1": fit.f1_errors}, indent=2))
        return 0
    print(f"Fitted on {fit.train_images} images, and tested on {fit.test_images} others.\n")
    print("Time, in seconds and in its natural logarithm (Table 9's layout)")
    print_table(fit.time_errors)
    if fit.f1_errors:
        print("\nF1 (Table 10's layout)")
        print_table(fit.f1_errors)
    return 0
