"""The second derivative of the expected loss in the terms, with any effects at their best."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._csr import Floats
from .design import FreeDesign


@dataclass
class Hessian:
    """It keeps its inverses, since one Hessian may serve every level."""

    design: FreeDesign  # the columns along which the terms then move the fit
    root: Floats  # triangular

    @classmethod
    def of(cls, design: FreeDesign, density: Floats) -> Hessian:
        if density.any():
            design = design.projected(density * design.weights**2)
        return cls(design, design.root(np.sqrt(density)))

    def is_singular(self) -> bool:
        sizes = np.linalg.svd(self.root, compute_uv=False)
        return not sizes[-1] > 1e-13 * sizes[0]

    @cached_property
    def inverse_root(self) -> Floats:
        return np.asarray(np.linalg.inv(self.root))

    @cached_property
    def inverse(self) -> Floats:
        """As a matrix over the terms."""
        whitening = self.design.directions @ self.inverse_root
        return whitening @ whitening.T
