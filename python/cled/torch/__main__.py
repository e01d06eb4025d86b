"""Converts a checkpoint for cled-lab, from the command line."""

import argparse

from cled.torch import convert

parser = argparse.ArgumentParser(prog="python -m cled.torch")
command = parser.add_subparsers(required=True).add_parser("convert", help=convert.__doc__)
command.add_argument("model", help="A folder or a hub name")
command.add_argument("--out", required=True, help="The new folder")
arguments = parser.parse_args()
try:
    convert(arguments.model, arguments.out)
except (OSError, ValueError) as error:
    parser.exit(2, f"cled.torch: {error}\n")
