"""Which earlier frames a model reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

LINKS = ("vv", "vh", "hh", "hv", "xv", "xh", "own")
_LONGEST_COUNT = 1_000_000  # checked before a count becomes a list; the core's limits are lower

LagList = int | Iterable[int]


def _spell_out(link: str, lags: Any) -> tuple[int, ...]:
    if isinstance(lags, Integral) and not isinstance(lags, bool):
        if not 0 <= int(lags) <= _LONGEST_COUNT:
            raise ValueError(
                f"a count of lags runs from 0 to {_LONGEST_COUNT:,}, not {link}={lags}"
            )
        return tuple(range(1, int(lags) + 1))
    listed: list[Any] = list(lags) if isinstance(lags, Iterable) else [None]
    if any(isinstance(lag, bool) or not isinstance(lag, Integral) for lag in listed):
        raise TypeError(f"lags must be a count or a list of integers, not {link}={lags!r}")
    least = 0 if link.startswith("x") else 1
    if any(lag < least for lag in listed):
        raise ValueError(f"lags of {link} start at {least}, not {min(listed)}")
    if len(set(listed)) < len(listed):
        raise ValueError(f"lags of {link} are repeated: {listed}")
    return tuple(sorted(map(int, listed)))


@dataclass(frozen=True, init=False, repr=False)
class Lags:
    """The links from earlier frames, and the lags of each.

    A link's name is its source and then its target: v for visible, h for hidden, and x for a
    covariate (exogenous input). Give a count n, which means lags 1 to n, or a list such as
    `[1, 2, 24]`. Each is kept as a sorted tuple.

    Parameters
    ----------
    vv : int or list of int
        From earlier visible units to the visible units.
    vh : int or list of int
        From earlier visible units to the hidden units.
    hh : int or list of int
        From earlier hidden units to the hidden units.
    hv : int or list of int
        From earlier hidden units to the visible units.
    xv, xh : int or list of int
        Links from the covariates, which may list lag 0. If there are covariates and you set
        neither, both are chosen from the data.
    own : int
        Each column reads its own last `own` values, at a cost of that many weights per column.
        With this link, real columns also get a running level and scale, and heavy tails.

    Examples
    --------
    >>> trbm.Lags(vv=[1, 2, 24], hh=2, own=168)
    Lags(vv=[1, 2, 24], hh=[1, 2], own=168)
    """

    vv: tuple[int, ...]
    vh: tuple[int, ...]
    hh: tuple[int, ...]
    hv: tuple[int, ...]
    xv: tuple[int, ...]
    xh: tuple[int, ...]
    own: tuple[int, ...]

    def __init__(
        self,
        vv: LagList = 0,
        vh: LagList = 0,
        hh: LagList = 0,
        hv: LagList = 0,
        xv: LagList = 0,
        xh: LagList = 0,
        own: LagList = 0,
    ) -> None:
        for link, lags in zip(LINKS, (vv, vh, hh, hv, xv, xh, own), strict=True):
            object.__setattr__(self, link, _spell_out(link, lags))
        if self.own and self.own[-1] != len(self.own):
            raise ValueError(f"own is a count, or every lag from 1 on, not {list(self.own)}")

    def __repr__(self) -> str:
        shown = {**self.to_dict(), "own": len(self.own)}
        links = (f"{link}={lags}" for link, lags in shown.items() if lags)
        return f"Lags({', '.join(links)})"

    def to_dict(self) -> dict[str, list[int]]:
        """The lags as plain values, so that `Lags(**lags.to_dict()) == lags`.

        Returns
        -------
        dict
            A list for every link.
        """
        return {link: list(getattr(self, link)) for link in LINKS}


def as_lags(lags: Any) -> Lags:
    """Convert a dict of links, or a count or list that applies to vv, vh and hh, to `Lags`."""
    if isinstance(lags, Lags):
        return lags
    if not isinstance(lags, dict):
        shared = _spell_out("lags", lags)
        return Lags(vv=shared, vh=shared, hh=shared)
    if unknown := lags.keys() - LINKS:
        raise ValueError(f"lags has no link {unknown.pop()!r}; the links are {', '.join(LINKS)}")
    return Lags(**lags)
