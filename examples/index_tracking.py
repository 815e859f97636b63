"""Track an index with a few of its stocks, with bounded weights that sum to one.

The returns are simulated from a factor model with heavy tails. With the sum fixed, the lasso
charges only for short positions: the path runs from the best long-only portfolio to the best one
that the bounds allow.
"""

import numpy as np

import quantilepath as qp

DAYS, STOCKS, TRADABLE = 250, 300, 60
LIMITS = qp.Bounds(-0.05, 0.10)

rng = np.random.default_rng(0)
factors = 0.007 * rng.standard_t(4, (2 * DAYS, 4))
loadings = rng.normal([[1.0], [0.0], [0.0], [0.0]], 0.5, (4, STOCKS))
returns = factors @ loadings + 0.008 * rng.standard_t(4, (2 * DAYS, STOCKS))
index = returns @ rng.dirichlet(np.ones(STOCKS))
tradable = np.argsort(loadings[1])[-TRADABLE:]  # they lean to one factor, which shorts can offset
past, future = returns[:DAYS, tradable], returns[DAYS:, tradable]

path = qp.fit_path(past, index[:DAYS], constraints=[LIMITS, qp.SumTo(1)], fit_intercept=False)
portfolios = {"long only": path[0], "chosen": path.select(), "no penalty": path[-1]}

print(f"{len(path)} portfolios on the path. Errors are mean daily gaps, in basis points.\n")
print(f"{'':14} held  short  at a bound    sum  gross  past error  future error")
for name, portfolio in portfolios.items():
    weights = portfolio.coef
    past_error = 1e4 * np.abs(index[:DAYS] - portfolio.predict(past)).mean()
    future_error = 1e4 * np.abs(index[DAYS:] - portfolio.predict(future)).mean()
    print(
        f"{name:14}{np.count_nonzero(weights):5}{np.sum(weights < 0):7}"
        f"{len(portfolio.active_constraints[0]):12}{weights.sum():7.3f}{portfolio.penalty:7.3f}"
        f"{past_error:12.2f}{future_error:14.2f}"
    )
