"""The exact frontier between expected return and CVaR, and the cost of trading towards it.

The data are the daily prices of 20 stocks of the S&P 500 that ship with skfolio
(``pip install skfolio``).

At confidence 95%, CVaR is the mean of the worst 5% of the portfolio's losses. For n days, with
returns ``R`` of mean ``m``, Rockafellar and Uryasev's formula for it is a check loss::

    CVaR(w) = min_a  sum_i rho_0.95(-R_i . w - a) / (0.05 n)  -  m . w

So the days are the rows, the response is zero, the intercept is the value at risk, and the mean is
a linear term. Turnover is a lasso that is centred on the portfolio now held.
"""

import numpy as np
from skfolio.datasets import load_sp500_dataset

import quantilepath as qp

CONFIDENCE, DAYS, TRADING_COST = 0.95, 2000, 0.001 / 21  # 10 basis points, over a month's days

returns = load_sp500_dataset().pct_change().iloc[-DAYS:]
mean = returns.mean()
held = dict.fromkeys(returns.columns, 1 / returns.shape[1])
cvar_problem = {
    "X": returns,
    "y": np.zeros(DAYS),
    "tau": CONFIDENCE,
    "sample_weight": np.full(DAYS, 1 / ((1 - CONFIDENCE) * DAYS)),
    "constraints": [qp.NonNegative(), qp.SumTo(1)],
}


def show(title, portfolios):
    print(f"\n{title:>14}  return, % a year  CVaR, % a day  turnover  stocks  largest")
    for label, portfolio in portfolios:
        weights = portfolio.coef
        cvar = portfolio.loss - mean @ weights
        print(
            f"{label:14.3g}{100 * 252 * mean @ weights:18.2f}{100 * cvar:15.3f}"
            f"{np.abs(weights - list(held.values())).sum():10.3f}{np.count_nonzero(weights):8}"
            f"  {returns.columns[weights.argmax()]}"
        )


# The frontier minimises CVaR + lam * (best mean - net return). On portfolios that are long and sum
# to one, the bracket is the sum of a lasso for the return forgone and one for the cost of trading.
forgone = qp.Lasso(mean.max() - mean)
trading = qp.Lasso(TRADING_COST, center=held)
frontier = qp.fit_path(**cvar_problem, linear=-mean, penalty=[forgone, trading])
print(f"The frontier has {len(frontier)} corners, and is straight between them.")
show("risk tolerance", [(lam, frontier.at(lam)) for lam in (0, 5, 10, 20, 40, 80)])

# At one risk tolerance, lam is the price of turnover: the path runs from no trade to free trades.
TOLERANCE = 10
trades = qp.fit_path(**cvar_problem, linear=-(1 + TOLERANCE) * mean, penalty=qp.Lasso(center=held))
print(f"\nAt a risk tolerance of {TOLERANCE}, {len(trades)} portfolios lie between the two ends.")
show("turnover price", [(lam, trades.at(lam)) for lam in trades.lambdas[0] * np.linspace(1, 0, 5)])
