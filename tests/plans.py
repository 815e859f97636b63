"""Calls under a forced plan."""

from functools import partial

import pytest

from quantilepath import _core


def forced(call, arguments, **plan):
    """Calls ``qp.fit`` or ``qp.fit_path`` under this plan; returns the result and what ran."""
    results = []

    def recorded(solve, *given, **options):
        results.append(solve(*given, **options, **plan))
        return results[-1]

    with pytest.MonkeyPatch.context() as patch:
        name = call.__name__
        patch.setattr(_core, name, partial(recorded, getattr(_core, name)))
        return call(**arguments), results[-1].statistics
