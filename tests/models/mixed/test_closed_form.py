import numpy as np

from ancova import VarCorr, lmer, load_dataset


def test_balanced_growth_curves_have_the_variances_of_the_subjects_own_lines():
    """Where all subjects share their times, REML is the covariance of their own lines, less its sampling error."""
    data = load_dataset("sleepstudy")
    times = np.column_stack([np.ones(10), np.arange(10)])
    lines, squares, *_ = np.linalg.lstsq(times, data["Reaction"].to_numpy().reshape(18, 10).T, rcond=None)
    between = np.cov(lines) - squares.sum() / (18 * 8) * np.linalg.inv(times.T @ times)
    exact = np.sqrt(between[0, 0])
    assert f"{exact:.7f}" == "24.7404515"
    assert f"(Intercept) {exact:.4f}" in str(VarCorr(lmer("Reaction ~ Days + (Days | Subject)", data)))
