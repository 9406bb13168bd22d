"""The `trbm` command."""

import os
import sys
import warnings
from collections.abc import Sequence

from trbm.cli._console import complain, note, report
from trbm.cli._parser import make_parser

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: note(f"note: {message}")
        try:
            args = make_parser().parse_args(argv)
            report(args.run(args), args.json)
        except BrokenPipeError:  # as after `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            note("trbm: interrupted")
            return 130
        except (ValueError, TypeError, OSError, ImportError, MemoryError, RuntimeError) as error:
            complain(error)
            return 1
    return 0
