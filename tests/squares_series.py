"""Seeded series under the squared loss: fused lassos on graphs, and trends."""

import numpy as np

import quantilepath as qp
from oracle import Case


def differences(size, degree, x=None):
    """Divided differences, scaled as ``Trend`` scales them."""
    rows = np.diff(np.eye(size), axis=0)
    x = np.arange(size) if x is None else x
    for done in range(1, degree):
        rows = np.diff(rows * (done / (x[done:] - x[:-done]))[:, None], axis=0)
    return rows


def grid_edges(width):
    nodes = np.arange(width * width).reshape(width, width)
    pairs = (nodes[:, :-1], nodes[:, 1:]), (nodes[:-1], nodes[1:])
    return np.vstack([np.c_[first.ravel(), second.ravel()] for first, second in pairs])


def response(rng, size):
    signal = 2 * np.sin(np.linspace(0, rng.uniform(1, 9), size))
    return [
        signal + rng.normal(size=size),
        np.round(signal + rng.normal(size=size)),
        rng.integers(0, 2, size).astype(float),
        np.resize(rng.integers(-2, 3, rng.integers(2, 5)), size).astype(float),
        np.round(signal + 0.2 * rng.normal(size=size), 1),
        np.abs(np.arange(size) - size // 3) / 4.0,
    ][rng.integers(6)]


def weights_of(rng, size):
    weights = [np.ones(size), rng.uniform(0.1, 3, size), rng.integers(0, 3, size)][rng.integers(3)]
    weights[rng.choice(size, min(size, 4), replace=False)] = 1
    return weights.astype(float)


def network_case(seed, most=30):
    """A chain, a grid or any graph, with sparsity, bounds, orderings and equalities."""
    rng = np.random.default_rng(seed)
    size = int(rng.integers(4, most))
    eye, chain = np.eye(size), differences(size, 1)
    width = int(np.sqrt(size))
    grid = np.vstack([chain[np.arange(1, size) % width > 0], eye[width:] - eye[:-width]])
    ends = rng.integers(size, size=(2, size))
    D = [chain, chain, grid, np.vstack([chain, eye[ends[0]] - eye[ends[1]]])][rng.integers(4)]
    if rng.random() < 0.3:
        D = D * rng.choice([0.5, 1, 3, rng.random()], (len(D), 1))
    if rng.random() < 0.25:
        D = np.vstack([D, rng.choice([0.3, 1]) * eye])
    inside = np.sort(rng.normal(size=size)).round(1) * rng.integers(2) + rng.choice([0, 0, 0.5])
    limits = [
        (eye, inside - rng.choice([0, 0.5])),
        (-eye, -inside - 1),
        (chain, np.zeros(size - 1)),
        (chain[::3], np.zeros(size - 1)[::3]),
    ]
    limits = [(eye[:0], inside[:0]), *(pair for pair in limits if rng.random() < 0.2)]
    E = eye[[size // 2]][: rng.random() < 0.1]
    C, d = map(np.concatenate, zip(*limits, strict=True))
    y, weights = response(rng, size), weights_of(rng, size)
    return Case(eye, y, D=D, C=C, d=d, E=E, f=E @ inside, weights=weights, intercept=False)


def trend_case(seed, order=1, size=None):
    """The case, and its points."""
    rng = np.random.default_rng(seed)
    size = size or int(rng.integers(5, 38))
    x = np.cumsum(rng.uniform(0.1, 2, size)) if rng.random() < 0.5 else np.arange(size)
    D, y = differences(size, order + 1, x), response(rng, size)
    return Case(np.eye(size), y, D=D, weights=weights_of(rng, size), intercept=False), x


def shaped_trend_case(seed, size):
    """A trend of any order with bounds and shapes, and the named terms that stand for its rows."""
    rng = np.random.default_rng([seed, 1])
    order = int(rng.integers(4))
    case, x = trend_case(seed, order, size)
    eye, zeros = np.eye(size), np.zeros(size)
    shapes = [
        (qp.Bounds(lower=-0.5), eye, zeros - 0.5),
        (qp.Bounds(upper=0.8), -eye, zeros - 0.8),
        (qp.Monotone(), differences(size, 1), zeros[1:]),
        (qp.Convex(x=x), differences(size, 2, x), zeros[2:]),
    ]
    chosen = [shape for shape in shapes if rng.random() < 0.4]
    case.C = np.vstack([case.C, *(rows for _, rows, _ in chosen)])
    case.d = np.concatenate([case.d, *(limits for _, _, limits in chosen)])
    return case, {"penalty": qp.Trend(order, x=x), "constraints": [term for term, _, _ in chosen]}
