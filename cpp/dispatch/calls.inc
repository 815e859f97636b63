// Every public function that is not inline, with the number of its parameters. The shared library
// forwards each to the build of the core that it has loaded.
QUANTILEPATH_CALL(instruction_set, 0)

QUANTILEPATH_CALL(share_design, 1)
QUANTILEPATH_CALL(fit, 2)
QUANTILEPATH_CALL(fit_path, 2)
QUANTILEPATH_CALL(fit_fold_path, 3)
QUANTILEPATH_CALL(fit_process, 3)
QUANTILEPATH_CALL(fit_many, 2)
QUANTILEPATH_CALL(group_solver, 3)

QUANTILEPATH_CONST_METHOD(Path::size, 0)
QUANTILEPATH_CONST_METHOD(Path::features, 0)
QUANTILEPATH_CONST_METHOD(Path::aliased, 0)
QUANTILEPATH_CONST_METHOD(Path::coefficients, 3)
QUANTILEPATH_CONST_METHOD(Path::solution, 2)
QUANTILEPATH_CONST_METHOD(Path::visit_problem, 1)

QUANTILEPATH_CALL(sample_of, 1)
QUANTILEPATH_CALL(score_fits, 4)
QUANTILEPATH_CALL(score_path, 3)
QUANTILEPATH_CALL(select_segment, 4)

QUANTILEPATH_CALL(least_squares::fit, 2)
QUANTILEPATH_CALL(least_squares::fit_path, 2)
QUANTILEPATH_CALL(least_squares::coefficients, 5)
QUANTILEPATH_CALL(least_squares::status_at, 2)
QUANTILEPATH_CALL(least_squares::certify, 4)

QUANTILEPATH_CALL(ridge::fit_path, 2)
QUANTILEPATH_CALL(ridge::certify, 4)

QUANTILEPATH_CALL(smooth::make_solver, 5)
