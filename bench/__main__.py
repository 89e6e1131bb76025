"""Times krigo beside its peers, checks the answers, and prints Markdown tables."""

import argparse
import warnings
from importlib import import_module

import krigo
from bench.timing import peak_flops, print_table

SECTIONS = ("predict", "fit", "serving", "lapack", "corners", "kriging", "accuracy", "large")

parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
parser.add_argument(
    "sections",
    nargs="*",
    default=SECTIONS[:3],
    help=f"any of {', '.join(SECTIONS)}; the last three read the folder KRIGO_DATA names",
)
sections = parser.parse_args().sections
if unknown := set(sections) - set(SECTIONS):
    parser.error(f"no such section: {', '.join(unknown)}")
warnings.simplefilter("ignore")  # the peers' convergence warnings
krigo.show_config()
print(f"FMA peak: {peak_flops() / 1e9:.0f} GFLOP/s")
for section in sections:
    print(f"\n## {section}\n")
    print_table(import_module(f"bench.{section}").rows())
