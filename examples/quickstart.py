"""The example of the README: a lasso path for the median, with sign constraints."""

from sklearn.datasets import load_diabetes  # Efron, Hastie, Johnstone and Tibshirani (2004)

import quantilepath as qp

X, y = load_diabetes(return_X_y=True, as_frame=True)
risk_factors = qp.NonNegative(on=["age", "bmi", "bp", "s1", "s2"])
path = qp.fit_path(X, y, tau=0.5, penalty=qp.Lasso(), constraints=risk_factors)
print(path.select().summary())
print("instruction set:", qp.instruction_set)
path.plot().figure.savefig("path.png")
