"""Hidden units read as assemblies: groups of visible units that fire together."""

from dataclasses import dataclass

import numpy as np

from trbm.data import Array
from trbm.estimators import TRBM, Stack


@dataclass(frozen=True, eq=False)
class Assemblies:
    hidden: Array
    """The hidden unit behind each assembly, strongest first."""
    signs: Array
    """-1 where the assembly is active while its hidden unit is off."""
    weights: Array
    """Visible units x assemblies, with `signs` applied."""
    membership: Array
    """The assembly that drives each visible unit most."""
    interactions: Array
    """Earlier x later assemblies: the `hh` links summed over lags. Positive excites."""


def assemblies(model: TRBM | Stack, n_assemblies: int | None = None) -> Assemblies:
    """The `n_assemblies` hidden units with the largest weights; by default, all of them."""
    if n_assemblies is not None and n_assemblies < 1:
        raise ValueError(f"n_assemblies must be at least 1, not {n_assemblies}")
    parameters = (model.layers_[0] if isinstance(model, Stack) else model).parameters_
    weights = parameters["weights"]
    hidden = np.argsort(-np.linalg.norm(weights, axis=0), kind="stable")[:n_assemblies]
    # Swapping a hidden unit's two states negates its weights and links, and changes nothing else.
    signs = np.where((weights[:, hidden] ** 3).sum(axis=0) < 0, -1, 1)
    interactions = np.zeros((len(hidden), len(hidden)))
    for key, link in parameters.items():
        if key.startswith("hh.") and link.ndim == 2:
            interactions += link[np.ix_(hidden, hidden)] * np.outer(signs, signs)
    weights = weights[:, hidden] * signs
    return Assemblies(hidden, signs, weights, weights.argmax(axis=1), interactions)
