"""The `fymdn` command's arguments. The work is in commands.py, so that --help is quick."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments = vars(parser.parse_args(argv))
    if arguments["command"] == "predict":
        _separate_reaction(parser, arguments)
    from fymdn.cli import commands

    try:
        getattr(commands, arguments.pop("command"))(**arguments)
    except BrokenPipeError:
        return 0
    except (ValueError, OSError, RuntimeError, ModuleNotFoundError) as error:
        print(f"fymdn: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _separate_reaction(parser: argparse.ArgumentParser, arguments: dict[str, Any]) -> None:
    """--energy-mev takes every word after it, and so also a reaction that follows."""
    words = arguments["energies_mev"]
    if arguments["reaction"] is None:
        arguments["reaction"] = next((word for word in words if not _is_energy(word)), None)
        if arguments["reaction"] is None:
            parser.error("predict needs a reaction, such as 'U-235(n,f)'")
        words.remove(arguments["reaction"])
    try:
        arguments["energies_mev"] = [_energy(word) for word in words]
    except argparse.ArgumentTypeError as error:
        parser.error(f"argument --energy-mev: {error}")


def _is_energy(word: str) -> bool:
    try:
        _energy(word)
    except argparse.ArgumentTypeError:
        return False
    return True


def _energy(word: str) -> float | str:
    if word.lower() in ("fast", "fission"):
        return word.lower()
    if word.lower() == "thermal":
        from fymdn.reactions import THERMAL_MEV

        return THERMAL_MEV
    try:
        return float(word)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{word!r} is neither a number nor 'thermal', 'fast' or 'fission'"
        ) from None


def _path(word: str) -> Path:
    """The shell leaves the ~ in `--out=~/results`, and in anything quoted."""
    return Path(os.path.expanduser(word))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fymdn", description="Fission-fragment mass yields with uncertainties."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    add = commands.add_parser("predict", help="Y(A) from the shipped evaluation").add_argument
    add("reaction", nargs="?", help="such as 'U-235(n,f)' or 'Cf-252(sf)'")
    add(
        "--energy-mev",
        dest="energies_mev",
        nargs="+",
        action="extend",
        default=[],
        metavar="E",
        help="one or more neutron energies, each a number, 'thermal', 'fast' or 'fission'",
    )
    add("--stage", default="pre-neutron", choices=["pre-neutron", "post-neutron"])
    add(
        "--excitation-mev",
        type=float,
        metavar="E",
        help="first-chance yields of a nucleus, such as U-236",
    )
    add(
        "--model",
        type=_path,
        metavar="FILE",
        help="a saved model to use in place of the shipped one",
    )
    add(
        "--out",
        type=_path,
        metavar="DIR",
        help="write the curve, covariance, samples, and input for CGMF and TALYS",
    )

    add = commands.add_parser(
        "library", help="product yields as ENDF-6, with tables and covariances"
    ).add_argument
    add("reactions", nargs="+", metavar="REACTION", help="such as 'U-235(n,f)' or 'Cf-252(sf)'")
    add("--out", type=_path, required=True, metavar="DIR", help="folder for the files")
    add(
        "--energy-mev",
        dest="energies_mev",
        type=_energy,
        nargs="+",
        action="extend",
        default=[],
        metavar="E",
        help="after the reactions (default: from where a reactor splits each, to 14 MeV)",
    )
    add("--draws", type=int, default=0, metavar="N", help="random files for Total Monte Carlo")
    add("--seed", type=int, default=0)
    add(
        "--model", type=_path, metavar="FILE", help="a saved evaluation in place of the shipped one"
    )

    add = commands.add_parser(
        "evaluate", help="evaluate your measurements, with a report"
    ).add_argument
    add(
        "files",
        nargs="*",
        type=_path,
        metavar="FILE",
        help="EXFOR files or tables (default: the four built-in Cf-252 sets, with no prior; "
        "with --exclude, no new data)",
    )
    add(
        "--out",
        type=_path,
        required=True,
        metavar="DIR",
        help="folder for the results and the report",
    )
    add("--reaction", default="", help="for tables that do not name it")
    add("--energy-mev", type=_energy, metavar="E", help="or a spectrum; for tables that give none")
    add(
        "--unit",
        default="",
        choices=["percent", "fraction", "relative"],
        help="of the tables' yields",
    )
    add(
        "--stage", default="", choices=["pre-neutron", "post-neutron"], help="of the tables' masses"
    )
    add("--quantity", default="", help="what the tables hold, such as yield, neutrons or nubar")
    add("--resolution", type=float, metavar="FWHM", help="the tables' mass resolution, in u")
    add(
        "--columns",
        type=lambda text: text.split(","),
        action="extend",
        default=[],
        metavar="LIST",
        help="headings in order, as in 'A,Y,dY', or new ones for some, as in 'err=dY,flag=skip'",
    )
    add("--sheet", default="", metavar="NAME", help="of a workbook that has several")
    add("--dataset", default="", metavar="NAME", help="for a table's data (default: the file's)")
    add("--experiment", default="", metavar="NAME", help="count all the tables as one experiment")
    add("--covariance", type=_path, metavar="FILE", help="the covariance matrix of a single table")
    add(
        "--covariance-unit",
        default="",
        choices=["absolute", "relative", "percent"],
        help="if the table's errors do not settle it",
    )
    add("--prior", default="shipped", help="'shipped' (default), 'none', or a saved evaluation")
    add(
        "--complete",
        action="append",
        default=[],
        metavar="NAME",
        help="this dataset's or experiment's errors are its whole budget",
    )
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="FINDING",
        help="do not act on this rule, dataset or dataset:rule",
    )
    add(
        "--exclude",
        action="append",
        default=[],
        metavar="NAME",
        help="leave out this dataset, experiment or EXFOR entry, even from the prior",
    )

    add = commands.add_parser(
        "reproduce", help="run notebooks and rebuild their figures"
    ).add_argument
    add(
        "notebooks",
        nargs="*",
        metavar="NOTEBOOK",
        help="a number, name or path (default: the five of the paper)",
    )
    add(
        "--all",
        dest="everything",
        action="store_true",
        help="run every notebook; some download EXFOR entries",
    )
    add(
        "-p",
        "--parameter",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter in every chosen notebook that has it",
    )
    add("--out", type=_path, required=True, metavar="DIR", help="folder for notebooks and figures")

    add = commands.add_parser("refit", help="fit the evaluation anew to the catalogue").add_argument
    add("--out", type=_path, required=True, metavar="FILE", help="where to save it")
    add("--seed", type=int, default=0)

    add = commands.add_parser(
        "study", help="run a long study; an interrupted one resumes"
    ).add_argument
    add(
        "name",
        choices=[
            "cross-validation",
            "simulation",
            "sparse-data",
            "methods",
            "fragments",
            "integral",
        ],
    )
    add("--out", type=_path, required=True, metavar="DIR", help="folder for its scores")
    add("--jobs", type=int, default=-1, metavar="N", help="processes (default: one a core)")
    add("--only", action="append", default=[], metavar="PART", help="run just this part")
    add(
        "--yamodel",
        type=_path,
        metavar="FILE",
        help="CGMF's yamodel.dat, to score it too, and any tkemodel.dat beside it",
    )
    add(
        "--libraries",
        type=Path,
        metavar="FILE",
        help="a table of libraries' product yields, likewise",
    )
    add(
        "--gef",
        type=Path,
        metavar="FILE",
        help="a table of GEF's yields, likewise; for both, any charge_yields.csv beside it too",
    )
    add(
        "--integral",
        type=_path,
        metavar="DIR",
        help="the measured decay heat and delayed neutrons, for the study of that name",
    )
    return parser
