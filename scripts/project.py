"""Prints one of the lists that pyproject.toml implies, an item a line, for shell scripts."""

import re
import sys
import tomllib
from pathlib import Path

settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
project = settings["project"]


def build_requirements() -> list[str]:
    return list(settings["build-system"]["requires"])


def pythons() -> list[str]:
    """The versions that get wheels, oldest first."""
    return re.findall(r"Python :: (3\.\d+)", "\n".join(project["classifiers"]))


def floors(*packages: str) -> list[str]:
    """Pins each package to the oldest version that the project allows."""
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    bounds = dict(re.findall(r"([\w-]+)>=([\d.]+)", str(groups)))
    return [f"{package}=={bounds[package]}" for package in packages]


if __name__ == "__main__":
    lists = {"build-requirements": build_requirements, "pythons": pythons, "floors": floors}
    print(*lists[sys.argv[1]](*sys.argv[2:]), sep="\n")
