"""Hidden units read as assemblies: groups of visible units that fire together."""

from dataclasses import dataclass

import numpy as np

from trbm.data import Array
from trbm.estimators import TRBM, Stack

_WEAKEST_MEMBER = 0.5  # in log odds, or in standard deviations of a real column
# A member's weight must also reach this fraction of the assembly's second largest. Unlike the
# largest, that is robust to one outlying cell.
_WEAKEST_SHARE = 1 / 3


@dataclass(frozen=True, eq=False)
class Assemblies:
    """Hidden units read as groups of cells that fire together, as `assemblies` returns them."""

    hidden: Array
    """The hidden unit behind each assembly, strongest first."""
    signs: Array
    """-1 where the assembly is active while its hidden unit is off."""
    weights: Array
    """Visible units x assemblies, with `signs` applied."""
    membership: Array
    """The assembly that drives each visible unit most; -1 if none drives it much."""
    interactions: Array
    """Earlier x later assemblies: the `hh` links summed over lags. Positive excites.

    NaN if the model has no such links.
    """


def assemblies(model: TRBM | Stack, n_assemblies: int | None = None) -> Assemblies:
    """Read a model's hidden units as cell assemblies.

    A hidden unit whose largest weights are negative describes an assembly that is active while the
    unit is off. Its weights and links are negated, which leaves the model the same.

    A visible unit belongs to the assembly in which it has the largest weight, counting only weights
    of at least 0.5 and at least a third of that assembly's second largest weight.

    Parameters
    ----------
    model : fitted estimator
        Of a stack, the lowest layer is read.
    n_assemblies : int, optional
        Keep this many hidden units, those with the largest weights. By default all are kept.

    Returns
    -------
    Assemblies
        Their weights, members and interactions.

    Examples
    --------
    >>> weights = [[3, 0], [3, 0], [0, 2], [0, 2], [0, 0]]
    >>> parameters = {"weights": weights, "visible_bias": [0] * 5, "hidden_bias": [0, 0]}
    >>> trbm.analysis.assemblies(trbm.TRBM.from_parameters(parameters)).membership.tolist()
    [0, 0, 1, 1, -1]
    """
    if n_assemblies is not None and n_assemblies < 1:
        raise ValueError(f"n_assemblies must be at least 1, not {n_assemblies}")
    parameters = (model.layers_[0] if isinstance(model, Stack) else model).parameters_
    weights = parameters["weights"]
    if not weights.any():
        raise ValueError("every weight is zero, so there are no assemblies; fit with a smaller l1")
    hidden = np.argsort(-np.linalg.norm(weights, axis=0), kind="stable")[:n_assemblies]
    # Swapping a hidden unit's two states negates its weights and links, and changes nothing else.
    signs = np.where((weights[:, hidden] ** 3).sum(axis=0) < 0, -1, 1)
    links = [link for key, link in parameters.items() if key.startswith("hh.") and link.ndim == 2]
    total = sum(link[np.ix_(hidden, hidden)] for link in links) if links else np.nan
    weights = weights[:, hidden] * signs
    return Assemblies(hidden, signs, weights, _membership(weights), total * np.outer(signs, signs))


def _membership(weights: Array) -> Array:
    second_largest = np.sort(weights, axis=0)[-2:][0]
    strong = weights >= np.maximum(_WEAKEST_MEMBER, _WEAKEST_SHARE * second_largest)
    return np.where(strong.any(axis=1), (weights * strong).argmax(axis=1), -1)
