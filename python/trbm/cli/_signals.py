"""Clean shutdown on Ctrl-C and SIGTERM."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from trbm.cli._console import note


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.status = 128 + number


def _stop(number: int) -> NoReturn:
    raise Stopped(number)


@contextmanager
def stopping(react: Callable[[int], None] = _stop) -> Iterator[None]:
    """Call `react` on SIGINT or SIGTERM, unless the parent process has set it to be ignored."""
    allowed = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if allowed else ()
    before = {n: old for n in numbers if (old := signal.getsignal(n)) not in (signal.SIG_IGN, None)}
    for number in before:
        signal.signal(number, lambda number, _: react(number))
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def stopping_between_epochs() -> Iterator[Callable[[Any], None]]:
    """Yield a callback for `fit` that defers a signal to an epoch's end, for a checkpoint."""
    received: list[int] = []

    def remember(number: int) -> None:
        if received:
            _stop(number)
        received.append(number)
        note("\ntrbm: finishing this epoch for a checkpoint; interrupt again to stop at once")

    def on_epoch(_: Any) -> None:
        if received:
            _stop(received[0])

    with stopping(remember):
        yield on_epoch
