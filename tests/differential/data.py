"""Awkward random data: unbalanced, with empty cells, gaps, zero weights, collinear columns, odd scales and labels."""

import json

import numpy as np
import pandas as pd

LABELS = [
    ["a", "b", "c", "d", "e"],
    ["ctrl", "Low", "high", "HIGHER", "mid"],
    ["Zürich", "Évry", "Århus", "Łódź", "Genève"],
    ["東京", "大阪", "서울", "北京", "台北"],
    ["10 mg", "5 mg", "none", "20 mg", "x-ray"],
    ["a_rather_long_label_one", "a_rather_long_label_two", "short", "another long label", "B"],
]


def _measurement(random, values, is_ordinary):
    scale = 1.0 if is_ordinary else 10.0 ** random.integers(-8, 13)
    shifted = scale * (values + random.choice([0, 0, 3, 50]))
    return np.array([float(f"{value:.6g}") for value in shifted])


def _factor(random, n, most):
    count = random.integers(2, most + 1)
    codes = random.choice(count, n, p=random.dirichlet(np.full(count, 6)))
    codes[: 2 * count] = np.tile(np.arange(count), 2)
    return random.permutation(codes), LABELS[random.integers(len(LABELS))][:count]


def draw_frames(random):
    """Return the data `d` and some `new` rows, and how their factors are declared. The others are text."""
    n = int(random.choice([14, 25, 40, 80, 200, 3000], p=[0.1, 0.2, 0.3, 0.25, 0.13, 0.02]))
    (f, f_labels), (g, g_labels), (h, h_labels) = _factor(random, n, 5), _factor(random, n, 3), _factor(random, n, 4)
    if random.random() < 0.15:
        g[(f == 1) & (g == 1)] = 0
    x, z, noise = random.normal(size=(3, n))
    signal = random.choice([0, 0.3, 1]) * (x + 0.5 * f * (1 + x / 2) - 0.5 * g)
    signal -= signal.mean()
    is_ordinary = random.random() < 0.5
    frame = pd.DataFrame(
        {
            "y": _measurement(random, signal + noise, is_ordinary),
            "x": _measurement(random, x, is_ordinary),
            "z": _measurement(random, z + x / 2, is_ordinary),
            "p": np.round(np.exp(signal / 4 + random.normal(size=n) / 3), 4),
            "q": np.round(random.uniform(1, 9, n), 3),
            "f": np.array(f_labels)[f],
            "g": np.array(g_labels)[g],
            "h": np.array(h_labels)[h],
            "k": random.integers(1, 4, n),
            "same": 7,
            "w": np.round(random.uniform(0.2, 3, n), 2),
            "w0": random.choice([0, 1, 2, 3], n, p=[0.1, 0.4, 0.3, 0.2]),
            "e": (random.logistic(size=n) < signal / 2).astype(int),
            "count": random.poisson(np.exp(1 + signal / 4)),
            "time": np.round(random.exponential(size=n) * np.exp(-signal / 3), random.choice([1, 4])) + 0.1,
            "status": (random.random(n) < 0.8).astype(int),
        }
    )
    frame["twice"] = 2 * frame["x"]
    for column in random.choice(["y", "x", "f", "g", "w"], random.choice([0, 0, 1, 2]), replace=False):
        frame[column] = frame[column].mask(random.random(n) < 0.07)
    factors = {"h": {"levels": h_labels, "ordered": True}, "g": {"levels": g_labels, "ordered": False}}
    if random.random() < 0.5 or not f_labels[0].isascii():
        factors["f"] = {"levels": f_labels, "ordered": False}
    return {"d": frame, "new": _new_rows(random, frame)}, factors


def _new_rows(random, frame):
    """Each column is sampled by itself, so a row may fall into an empty cell or have a gap."""
    new = pd.DataFrame({name: random.choice(column.to_numpy(), 6) for name, column in frame.items()})
    return new.assign(twice=2 * new["x"])


def write_data(folder, frames, factors):
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False, na_rep="NA")
    (folder / "factors.json").write_text(json.dumps(dict.fromkeys(frames, factors)))
