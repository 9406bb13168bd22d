"""A progress bar with the time left."""

import shutil
import sys
import time

_WIDTH = 10  # with training's note, the line fits 80 columns
_QUIET_START = 0.5  # seconds; quicker calls show nothing
_REDRAW, _REDRAW_IN_A_LOG = 0.1, 10.0  # seconds


def someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


class ProgressBar:
    """One line on stderr, redrawn in place; in a log, a new line now and then."""

    def __init__(self) -> None:
        self.note = ""
        self._in_place = someone_is_watching()
        self._started = time.monotonic()
        self._next_draw = self._started + _QUIET_START
        self._stage = ""
        self._stage_start = self._started, 0.0  # time, and work already done
        self._drawn = 0  # characters

    def __call__(self, stage: str, done: float, total: float) -> None:
        now = time.monotonic()
        if stage != self._stage or done < self._stage_start[1]:
            self._stage, self._stage_start = stage, (now, done)
        if now < self._next_draw:
            return
        self._next_draw = now + (_REDRAW if self._in_place else _REDRAW_IN_A_LOG)
        parts = [stage]
        if total > 0:
            share = min(done / total, 1)
            parts.append(f"[{'#' * int(share * _WIDTH):.<{_WIDTH}}] {share:4.0%}")
            since, done_before = self._stage_start
            if done > done_before:
                left = (now - since) * max(total - done, 0) / (done - done_before)
                parts.append(f"{_clock(left)} left")
        self._draw("  ".join([*parts, self.note]))

    def close(self) -> None:
        """Leave the last note standing, or else a clean line."""
        if self.note:
            self._draw(f"{self.note}  in {_clock(time.monotonic() - self._started)}")
        elif self._drawn:
            self._draw("")
        if self._drawn:
            print(end="\n" if self.note else "\r", file=sys.stderr, flush=True)

    def _draw(self, line: str) -> None:
        if not self._in_place:
            print(line.rstrip(), file=sys.stderr, flush=True)
            return
        if "ipykernel" not in sys.modules:
            line = line[: shutil.get_terminal_size().columns - 1]  # a wrapped line is not erased
        print("\r" + line.ljust(self._drawn), end="", file=sys.stderr, flush=True)
        self._drawn = max(len(line), 1)
