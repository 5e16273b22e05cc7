"""A simulated trial, and the model written out on whole matrices, by its definition."""

import numpy as np
import pandas as pd

FIXED = "y ~ base + arm * visit"


def trial(subjects=40, visits=4, seed=1, missing=0.15, correlation=0.6):
    random = np.random.default_rng(seed)
    who, when = np.repeat(np.arange(subjects), visits), np.tile(np.arange(visits), subjects)
    decay = correlation ** np.abs(np.subtract.outer(range(visits), range(visits)))
    errors = random.normal(size=(subjects, visits)) @ np.linalg.cholesky(decay).T * np.linspace(1, 2, visits)
    base = random.normal(10, 2, subjects)[who]
    frame = pd.DataFrame(
        {
            "id": [f"s{subject}" for subject in who],
            "arm": np.where(who % 2, "drug", "placebo"),
            "visit": pd.Categorical.from_codes(when, [f"v{visit + 1}" for visit in range(visits)]),
            "time": when + random.random(len(who)) / 2,
            "base": base,
            "w": random.uniform(0.5, 2, len(who)),
            "y": base / 2 + who % 2 * when / 3 + errors.ravel(),
        }
    )
    return frame[random.random(len(who)) >= missing]


def term(structure, group=""):
    return f"{structure}({'time' if structure == 'sp_exp' else 'visit'} | {group}id)"


def free_parameters(structure, matrix):
    """Variances and correlations, read off a covariance matrix of the structure."""
    if structure == "us":
        return matrix[np.triu_indices(len(matrix))]
    variances = matrix.diagonal()
    correlations = matrix / np.sqrt(np.outer(variances, variances))
    own = {"toe": correlations[0, 1:], "ad": correlations.diagonal(1), "adh": correlations.diagonal(1)}
    return np.append(variances if structure.endswith("h") else variances[0], own.get(structure[:3], correlations[0, 1]))


def covariance_of(structure, parameters, data):
    """The covariance of all rows."""
    codes, count = data["visit"].cat.codes.to_numpy(), len(data["visit"].cat.categories)
    is_same = np.equal.outer(*[data["id"].to_numpy()] * 2) / np.sqrt(np.outer(data["w"], data["w"]))
    if structure == "sp_exp":
        return is_same * parameters[0] * parameters[1] ** np.abs(np.subtract.outer(*[data["time"].to_numpy()] * 2))
    matrix = np.zeros((count, count))
    variances, rho = np.split(parameters, [count if structure.endswith("h") else 1])
    variances = np.broadcast_to(variances, count)
    for position, (i, j) in enumerate(zip(*np.triu_indices(count))):
        if structure == "us":
            matrix[i, j] = matrix[j, i] = parameters[position]
            continue
        kind = structure.removesuffix("h")
        factors = {"cs": rho[:1], "ar1": [rho[0]] * (j - i), "toep": rho[j - i - 1 : j - i], "ad": rho[i:j]}[kind]
        matrix[i, j] = matrix[j, i] = np.sqrt(variances[i] * variances[j]) * (np.prod(factors) if i < j else 1)
    return is_same * matrix[np.ix_(codes, codes)]


def generalized_least_squares(covariance, x, y, reml):
    """The deviance, the coefficients and their covariance."""
    inverse = np.linalg.inv(covariance)
    unscaled = np.linalg.inv(x.T @ inverse @ x)
    beta = unscaled @ x.T @ inverse @ y
    deviance = np.linalg.slogdet(2 * np.pi * covariance)[1] + (y - x @ beta) @ inverse @ (y - x @ beta)
    return deviance - reml * np.linalg.slogdet(2 * np.pi * unscaled)[1], beta, unscaled
