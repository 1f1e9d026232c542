"""`python -m skill_core.testing MODULE`: rewrite the module's contracts.json."""

import argparse
import importlib

from skill_core import skills_in
from skill_core.testing._snapshot import rewrite


def main() -> None:
    """Write the contracts of each module's skills to the contracts.json beside it."""
    parser = argparse.ArgumentParser(prog="python -m skill_core.testing", description=main.__doc__)
    parser.add_argument("modules", metavar="MODULE", nargs="+", help="as it is imported, such as skill_weather")
    for name in parser.parse_args().modules:
        if not all(part.isidentifier() for part in name.split(".")):
            parser.error(f"give {name} as it is imported, such as skill_weather")
        try:
            module = importlib.import_module(name)
        except ModuleNotFoundError as error:
            parser.error(f"cannot import {name}: {error}")
        if not skills_in(module):
            parser.error(f"{name} has no skills among its attributes. Export them from its __init__.py")
        print(rewrite(module))


main()
