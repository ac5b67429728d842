"""The command's options, and the library's advice in terms of them."""

import argparse
import csv
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn, get_args

from kforest._support.typing import Laplacian, Method, Symmetrize

_FLAGS: dict[str, str | Callable[[re.Match[str]], str]] = {
    "symmetrize='sum', 'mean' or 'max'": "--symmetrize sum, mean or max",
    r"weight='(\w+)'": r"--weight \1",
    r"weight=(\d+)": lambda position: f"--weight {int(position[1]) + 1}",
    "weight=None": "--unweighted",
    r"ends=\(A, B\)": "--ends A,B",
    "header=True": "--header",
    "header=False": "--no-header",
    "bipartite=True": "--bipartite",
    "as_operator": "--matrix",
}


def parse(argv: Sequence[str] | None, version: str) -> argparse.Namespace:
    """The options on a command line. A malformed one ends the program with status 2."""
    parser = _parser(version)
    options = parser.parse_args(argv)
    if options.mass and not options.matrix:
        parser.error("argument --mass: needs --matrix")
    return options


def with_flags(message: str) -> str:
    """Rewrite the keyword arguments that an error message advises as the command's flags."""
    for advice, flag in _FLAGS.items():
        message = re.sub(f"(?<=[ (]){advice}", flag, message)
    return message


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"kforest: error: {message} (see kforest --help)\n")


def _parser(version: str) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="kforest",
        description="Estimate the eigenvalues of a graph's Laplacian or of a symmetric matrix.",
        epilog="example: kforest pygsp:Minnesota --exact --plot minnesota.png",
    )
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="an edge list or a matrix as text; a Matrix Market, MATLAB, SciPy .npz, GML, GraphML, "
        "GEXF, Pajek, KONECT, DIMACS, METIS or LGL file; or a name such as pygsp:Minnesota",
    )
    parser.add_argument("--version", action="version", version=f"kforest {version}")

    graph = parser.add_argument_group("reading the graph")
    add = graph.add_mutually_exclusive_group().add_argument
    add(
        "--weight",
        metavar="NAME",
        default="weight",
        help="the weights' attribute, or their column's name or position from 1",
    )
    add("--unweighted", action="store_true", help="ignore the weights")
    add = graph.add_argument
    add("--ends", metavar="A,B", type=_pair, help="the two ends' columns, by name or position")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row is one")
    add("--bipartite", action="store_true", help="the two ends are different kinds of node")
    add("--symmetrize", choices=get_args(Symmetrize), help="combine an edge's two directions")
    add = graph.add_mutually_exclusive_group().add_argument
    add("--laplacian", choices=get_args(Laplacian), help="default: combinatorial")
    add("--matrix", action="store_true", help="a matrix as it stands, or a graph's adjacency")
    graph.add_argument("--mass", metavar="FILE", help="with --matrix: a line for each node's mass")

    add = parser.add_argument_group("estimating").add_argument
    add("--method", choices=get_args(Method), default="auto", help="default: auto")
    add("--effort", type=float, default=1.0, help="scales the work (default: 1)")
    add("--seed", type=int, help="repeat a run (default: a fresh seed, which is reported)")
    add("--jobs", type=int, default=-1, help="number of threads (default: all cores)")
    add("--exact", action="store_true", help="also diagonalise, and report the error")

    add = parser.add_argument_group("results").add_argument
    add("--plot", metavar="FILE", type=Path, help="draw the CDF (.png, .pdf, .svg, ...)")
    add("--output", metavar="FILE", type=Path, help="save the spectrum (.npz) or its CDF (.csv)")
    add("--json", action="store_true", help="print one JSON object instead of the summary")
    return parser


def _pair(text: str) -> list[str]:
    if len(columns := next(csv.reader([text], skipinitialspace=True), [])) != 2:
        raise argparse.ArgumentTypeError(f"expected two columns, as in 2,3 or from,to: {text!r}")
    return columns
