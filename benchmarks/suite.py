"""The asv suite: time and peak memory of each workload, beside SciPy at one of its lambdas."""

from numpy.random import default_rng

from .highs_peers import DualProgramme
from .other_calls import CALLS
from .workloads import WORKLOADS


class Quantilepath:
    params = (list(WORKLOADS),)
    param_names = ("workload",)
    timeout = 600

    def setup(self, name: str) -> None:
        self.job = WORKLOADS[name].job()

    def time_solve(self, name: str) -> None:
        self.job.run()

    def peakmem_solve(self, name: str) -> None:
        self.job.run()


class OtherCalls:
    params = (list(CALLS),)
    param_names = ("workload",)
    timeout = 600

    def setup(self, name: str) -> None:
        self.call = CALLS[name](default_rng(0))

    def time_call(self, name: str) -> None:
        self.call()

    def peakmem_call(self, name: str) -> None:
        self.call()


class SciPyReference:
    params = ([name for name, workload in WORKLOADS.items() if "scipy" in workload.peers],)
    param_names = ("workload",)
    timeout = 600

    def setup(self, name: str) -> None:
        cases = WORKLOADS[name].job().cases
        problem, self.lam = cases[len(cases) // 2]
        self.dual = DualProgramme(problem)

    def time_one_lambda(self, name: str) -> None:
        self.dual.solve_with_scipy(self.lam)

    def peakmem_one_lambda(self, name: str) -> None:
        self.dual.solve_with_scipy(self.lam)
