"""A ratio means something only if both sides solve the same problem."""

import pytest
from numpy.random import default_rng

from benchmarks import jobs, problems, procedures, squares
from benchmarks.highs_peers import scipy_linprog, warm_highs
from checks import close
from oracle import Case, optimum

JOBS = {
    "lasso": lambda rng: jobs.path_from_the_top(problems.regression(rng, 40, 12)),
    "counts": lambda rng: jobs.path_from_the_top(problems.counts(rng, 200, 6)),
    "fused": lambda rng: jobs.path_from_the_top(problems.constrained_fused(rng, 40, 15)),
    "trend": lambda rng: jobs.path_between(problems.trend(rng, 50), 100, 0.1),
    "image": lambda rng: jobs.path_between(problems.image(rng, 6), 10, 0.05),
    "fit": lambda rng: jobs.fits_at(0.0, problems.regression(rng, 40, 3)),
}


@pytest.mark.parametrize("peer", [warm_highs, scipy_linprog])
@pytest.mark.parametrize("kind", JOBS)
def test_peers_reach_our_objective(kind, peer, monkeypatch):
    monkeypatch.setattr(jobs, "REPEAT_SECONDS", 1e-9)
    job = JOBS[kind](default_rng(0))
    ours, theirs = job.objectives(job.measure()), job.objectives(peer(job))
    assert theirs
    assert theirs == close({case: ours[case] for case in theirs})


@pytest.mark.parametrize("build", [procedures.process_job, procedures.bootstrap_job])
def test_procedures_solve_their_cases(build, monkeypatch):
    monkeypatch.setattr(jobs, "REPEAT_SECONDS", 1e-9)
    job = build(problems.regression(default_rng(0), 40, 3))
    expected = [optimum(Case(p.X, p.y, p.tau), lam) for p, lam in job.cases]
    assert list(job.objectives(job.measure()).values()) == close(expected)


def test_lars_path_reaches_our_objective(monkeypatch):
    monkeypatch.setattr(jobs, "REPEAT_SECONDS", 1e-9)
    job = squares.squares_job(problems.regression(default_rng(0), 40, 100), 30)
    theirs = job.objectives(squares.scikit_learn_lars(job))
    assert len(theirs) == 31
    assert theirs == close(job.objectives(job.measure()))
