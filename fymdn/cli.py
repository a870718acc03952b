"""The `fymdn` command. Each subcommand imports what it needs, so that --help is quick."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except (ValueError, OSError, RuntimeError) as error:
        print(f"fymdn: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fymdn", description="Fission-fragment mass yields with uncertainties."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    reproduce = commands.add_parser("reproduce", help="run notebooks and rebuild their figures")
    reproduce.add_argument(
        "notebooks",
        nargs="*",
        metavar="NOTEBOOK",
        help="a number, name or path (default: the five of the paper)",
    )
    reproduce.add_argument(
        "--all", action="store_true", help="run every notebook; some download EXFOR entries"
    )
    reproduce.add_argument(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter in every chosen notebook that has it",
    )
    reproduce.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="folder for notebooks and figures"
    )
    reproduce.set_defaults(run=_reproduce)
    return parser


def _reproduce(arguments: argparse.Namespace) -> None:
    from fymdn import runner

    notebooks = runner.find(arguments.notebooks, arguments.all)
    runner.reproduce(notebooks, dict(arguments.parameter), arguments.out)
    print(f"The executed notebooks are in {arguments.out}")
