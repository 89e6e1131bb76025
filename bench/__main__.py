"""Times krigo beside its peers, checks the answers, and prints and stores the results."""

import argparse
import warnings
from importlib import import_module

from bench import results

SECTIONS = (
    "predict",
    "fit",
    "serving",
    "lapack",
    "corners",
    "kriging",
    "accuracy",
    "arena",
    "unseen",
    "large",
    "growth",
    "peer",
    "tolerance",
    "functions",
    "questions",
    "optimize",
    "cores",
    "scaling",
    "device",
)

parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
parser.add_argument(
    "sections",
    nargs="*",
    default=SECTIONS[:3],
    help=f"any of {', '.join(SECTIONS)}; from kriging on, they read the folder KRIGO_DATA names",
)
parser.add_argument("--dry", action="store_true", help=f"leave {results.FILE.name} as it is")
options = parser.parse_args()
sections = options.sections
if unknown := set(sections) - set(SECTIONS):
    parser.error(f"no such section: {', '.join(unknown)}")
warnings.simplefilter("ignore")  # the peers' convergence warnings
print(results.machine())
for section in sections:
    print(f"\n## {section}")
    rows = [*results.printed(import_module(f"bench.{section}").rows())]
    if not options.dry:
        results.keep(section, rows)
