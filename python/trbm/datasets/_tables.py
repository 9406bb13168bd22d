"""Tables of sensor readings, sales and words."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from trbm._arguments import RandomState, seed_from, whole_number
from trbm._optional import require

if TYPE_CHECKING:
    import pandas as pd

_SALES_BY_WEEKDAY = np.array([0.8, 0.8, 0.9, 1.0, 1.2, 1.6, 0.7])
_FOODS = {"cat": "fish", "dog": "bones", "cow": "grass", "owl": "mice", "bee": "nectar"}


def plant_sensors(random_state: RandomState = 0) -> pd.DataFrame:
    """Hourly readings of a heating plant from 1 January to 10 March 2024, with gaps and a fault.

    Two temperatures and the load follow a daily cycle and the weather. 3% of the values are missing
    at random, and the load is missing for all of 2 March. On 5 March the outlet reads 4 degrees too
    low from 10:00 to 12:00.

    Parameters
    ----------
    random_state : int or Generator, optional
        The seed. None draws a fresh one.

    Returns
    -------
    DataFrame
        The columns "inlet", "outlet" and "load", indexed by time.

    Examples
    --------
    >>> trbm.datasets.plant_sensors().shape
    (1680, 3)
    """
    pandas, rng = require("pandas", "tables"), np.random.default_rng(seed_from(random_state))
    time = pandas.date_range("2024-01-01", "2024-03-10 23:00", freq="h", name="time")
    weather = np.convolve(rng.normal(0, 0.4, len(time)), np.ones(24), "same")
    heat = 8 - 6 * np.cos(2 * np.pi * time.hour.to_numpy() / 24) + weather
    values = np.column_stack([heat, 30 + 0.8 * heat, 900 - 25 * heat])
    values += rng.normal(0, [0.2, 0.2, 10], values.shape)
    fault = (time >= "2024-03-05 10:00") & (time <= "2024-03-05 12:00")
    values[fault, 1] -= 4
    values[(rng.random(values.shape) < 0.03) & ~fault[:, None]] = np.nan
    values[time.normalize() == "2024-03-02", 2] = np.nan
    table: pd.DataFrame = pandas.DataFrame(values.round(2), time, ["inlet", "outlet", "load"])
    return table


def shop_sales(n_shops: int = 6, n_days: int = 400, random_state: RandomState = 0) -> pd.DataFrame:
    """Daily sales of shops of different sizes, with a weekly cycle and promotions.

    Sales are Poisson. A promotion, on 15% of the days at random, raises their rate by 60%.

    Parameters
    ----------
    n_shops : int
        The number of shops, named "shop 1", "shop 2" and so on.
    n_days : int
        The number of days, from 1 January 2024.
    random_state : int or Generator, optional
        The seed. None draws a fresh one.

    Returns
    -------
    DataFrame
        The columns "sales" and "promotion" (0 or 1), indexed by (shop, day).

    Examples
    --------
    >>> trbm.datasets.shop_sales(n_shops=2, n_days=30).loc["shop 2"].shape
    (30, 2)
    """
    shape = whole_number("n_shops", n_shops, 1), whole_number("n_days", n_days, 1)
    pandas, rng = require("pandas", "tables"), np.random.default_rng(seed_from(random_state))
    days = pandas.date_range("2024-01-01", periods=n_days, freq="D")
    sizes = rng.uniform(40, 120, (n_shops, 1))
    promotion = (rng.random(shape) < 0.15).astype(int)
    rates = sizes * _SALES_BY_WEEKDAY[days.day_of_week] * (1 + 0.6 * promotion)
    shops = [f"shop {number + 1}" for number in range(n_shops)]
    table: pd.DataFrame = pandas.DataFrame(
        {"sales": rng.poisson(rates).ravel(), "promotion": promotion.ravel()},
        pandas.MultiIndex.from_product([shops, days], names=["shop", "day"]),
    )
    return table


def animal_words(n_sentences: int = 500, random_state: RandomState = 0) -> pd.DataFrame:
    """Sentences such as "my owl eats mice .", in which each of five animals has its own food.

    A sentence has 30 equally likely forms and five words, so the best possible perplexity is
    `30 ** (1 / 5)`, or 1.97.

    Parameters
    ----------
    n_sentences : int
        The number of sentences.
    random_state : int or Generator, optional
        The seed. None draws a fresh one.

    Returns
    -------
    DataFrame
        The column "word", with a row for each word or full stop.

    Examples
    --------
    >>> trbm.datasets.animal_words(2).shape
    (10, 1)
    """
    n_sentences = whole_number("n_sentences", n_sentences, 1)
    pandas, rng = require("pandas", "tables"), np.random.default_rng(seed_from(random_state))
    articles = rng.choice(["the", "my", "your"], n_sentences)
    animals = rng.choice(list(_FOODS), n_sentences)
    verbs = rng.choice(["eats", "likes"], n_sentences)
    foods = [_FOODS[animal] for animal in animals]
    words = np.column_stack([articles, animals, verbs, foods, ["."] * n_sentences])
    table: pd.DataFrame = pandas.DataFrame({"word": words.ravel().tolist()})
    return table
