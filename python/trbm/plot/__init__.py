"""Pictures of data and models, with matplotlib.

Each function draws on `ax`, or on a new figure, and returns the axes. One with several panels
divides `ax` among them and returns a list.
"""

from trbm.plot._images import assemblies, hidden_activity, links, raster, weights
from trbm.plot._lines import anomalies, backtest, forecast, gaps, learning_curve, moments
from trbm.plot._skeleton import skeleton
from trbm.plot._video import animate

__all__ = [
    "animate",
    "anomalies",
    "assemblies",
    "backtest",
    "forecast",
    "gaps",
    "hidden_activity",
    "learning_curve",
    "links",
    "moments",
    "raster",
    "skeleton",
    "weights",
]
