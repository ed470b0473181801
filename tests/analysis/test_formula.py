import numpy as np
import pytest

from evalxrl.analysis.formula import fit_formula

TERMS = {f"x{i}": each for i, each in enumerate(np.random.default_rng(0).normal(size=(40, 300)))}


@pytest.mark.parametrize("seed", range(5))
def test_a_planted_formula_is_recovered(seed):
    rng = np.random.default_rng(seed)
    weights = dict(zip(rng.choice(list(TERMS), 3, replace=False), rng.normal(size=3), strict=True))
    formula = fit_formula(TERMS, 2 + sum(w * TERMS[name] for name, w in weights.items()))
    assert formula.weights == pytest.approx(weights)
    assert (formula.intercept, formula.unexplained) == pytest.approx((2, 0))


def test_noise_gets_no_terms_and_a_tie_goes_to_the_earlier():
    assert fit_formula(TERMS, np.random.default_rng(1).normal(size=300)).weights == {}
    target = 0.5 * TERMS["x1"] - 3 * TERMS["x0"] - 1
    assert str(fit_formula(TERMS | {"twin": TERMS["x0"]}, target)) == "−3 × x0 + 0.5 × x1 − 1"
