"""The whole path of the l1 support vector machine, and its exact cross-validation.

The data are those of Wolberg, Street and Mangasarian on 569 breast tumours, which ship with
scikit-learn.

With y of -1 and 1, the hinge loss ``max(0, 1 - y f)`` is the check loss of ``y - f`` at level 1 for
the positive rows and at level 0 for the negative ones.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import quantilepath as qp

X, is_benign = load_breast_cancer(return_X_y=True, as_frame=True)
X, new_X, y, new_y = train_test_split(X, 2 * is_benign - 1, random_state=0, stratify=is_benign)

cv = qp.cross_validate(X, y, qp.PerRow(y > 0), penalty=qp.Lasso(standardize=True))
path = cv.path
print(f"{len(path)} classifiers on the path, from {len(y)} tumours.\n")

print(f"{'':18}{'lambda':>8}  features  support vectors  errors on {len(new_y)} new tumours")
chosen = {"one SE": cv.one_se, "cross-validation": cv.best, "auto": path.select(), "last": path[-1]}
for name, fit in chosen.items():
    support_vectors = np.count_nonzero(fit.kkt().observation)
    errors = np.count_nonzero(np.sign(fit.predict(new_X)) != new_y)
    print(f"{name:18}{fit.lam:8.3g}{np.count_nonzero(fit.coef):10}{support_vectors:17}{errors:27}")

first_segment = (path.coef != 0).argmax(axis=0)
entered = [j for j in np.argsort(first_segment, kind="stable") if path.coef[:, j].any()]
print("\nThe first features to enter:", ", ".join(X.columns[entered[:5]]))
