/* The C interface: fits and paths of penalised, constrained quantile regression.
 *
 *   minimise   sum_i w_i rho_tau(y_i - intercept - x_i . coef) + c . coef + lambda ||D coef||_1
 *   subject to C coef >= d,  E coef = f
 *
 * No call throws, prints or aborts. A call that can fail returns a status, and a handle that it was
 * to make is then NULL. Any number of threads may use a handle through a const pointer at once. */
#ifndef QUANTILEPATH_QUANTILEPATH_H
#define QUANTILEPATH_QUANTILEPATH_H

/* NOLINTBEGIN: this is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum quantilepath_status {
  QUANTILEPATH_OK = 0,
  QUANTILEPATH_INVALID_ARGUMENT = 1,
  QUANTILEPATH_INFEASIBLE = 2,        /* No coefficients meet the constraints. */
  QUANTILEPATH_UNBOUNDED = 3,         /* The linear term leaves the objective no minimum. */
  QUANTILEPATH_NUMERICAL_FAILURE = 4, /* Optimality could not be verified. */
  QUANTILEPATH_CANCELLED = 5,
  QUANTILEPATH_OUT_OF_MEMORY = 6,
  QUANTILEPATH_OTHER_ERROR = 7
} quantilepath_status;

/* The cause of this thread's last failure. The text lasts until its next one. */
const char* quantilepath_last_error(void);

/* "baseline", "avx2" or "avx512"; NULL if the core cannot be loaded. */
const char* quantilepath_instruction_set(void);

/* A problem holds pointers to your arrays, which must last until its last fit or path is made. They
 * are never changed. Their sizes and entries are checked by the calls that solve. */
typedef struct quantilepath_problem quantilepath_problem;

/* An unset matrix is the identity for X and D, and has no rows for C and E. */
typedef enum quantilepath_matrix {
  QUANTILEPATH_X = 0,
  QUANTILEPATH_PENALTY = 1,      /* D */
  QUANTILEPATH_INEQUALITIES = 2, /* C */
  QUANTILEPATH_EQUALITIES = 3    /* E */
} quantilepath_matrix;

/* problem.hpp describes the last five. */
typedef enum quantilepath_vector {
  QUANTILEPATH_Y = 0,
  QUANTILEPATH_SAMPLE_WEIGHT = 1,
  QUANTILEPATH_INEQUALITY_BOUNDS = 2, /* d */
  QUANTILEPATH_EQUALITY_VALUES = 3,   /* f */
  QUANTILEPATH_TREND_POINTS = 4,
  QUANTILEPATH_LINEAR = 5,
  QUANTILEPATH_ROW_TAU = 6,
  QUANTILEPATH_PENALTY_CENTER = 7,
  QUANTILEPATH_RIDGE = 8
} quantilepath_vector;

/* It is called on the solving thread about twenty times a second, with the segments found and the
 * parameter reached. Any result but 0 ends the call with QUANTILEPATH_CANCELLED. */
typedef int (*quantilepath_progress)(int64_t segments, double parameter, void* context);

/* The new problem has tau = 0.5, an intercept and the lasso penalty. */
quantilepath_status quantilepath_problem_create(quantilepath_problem** problem);
/* This, like the other two that free, accepts NULL. */
void quantilepath_problem_free(quantilepath_problem* problem);

/* Entry (i, j) is values[i * row_stride + j * column_stride]. */
quantilepath_status quantilepath_problem_set_dense(quantilepath_problem* problem,
                                                   quantilepath_matrix which, const double* values,
                                                   int64_t rows, int64_t columns,
                                                   int64_t row_stride, int64_t column_stride);
/* Compressed sparse rows, with rising column indices in each row. */
quantilepath_status quantilepath_problem_set_sparse(
    quantilepath_problem* problem, quantilepath_matrix which, const int64_t* row_starts,
    const int32_t* column_indices, const double* values, int64_t rows, int64_t columns);
/* NULL with a size of 0 unsets the vector. */
quantilepath_status quantilepath_problem_set_vector(quantilepath_problem* problem,
                                                    quantilepath_vector which, const double* values,
                                                    int64_t size);
quantilepath_status quantilepath_problem_set_tau(quantilepath_problem* problem, double tau);
quantilepath_status quantilepath_problem_set_intercept(quantilepath_problem* problem,
                                                       int has_intercept);
quantilepath_status quantilepath_problem_set_progress(quantilepath_problem* problem,
                                                      quantilepath_progress progress,
                                                      void* context);

/* One optimal vertex with its certificate. */
typedef struct quantilepath_solution quantilepath_solution;

/* At a finite lambda, the objective is loss + linear + lambda * penalty. */
typedef struct quantilepath_summary {
  double intercept;
  double loss;
  double linear;
  double penalty;
  int64_t df;
  double gap;       /* The relative duality gap. */
  double violation; /* The largest relative violation of a constraint or of stationarity. */
} quantilepath_summary;

/* X' observation = c + D' penalty - C' inequality - E' equality. */
typedef enum quantilepath_values {
  QUANTILEPATH_COEF = 0,
  QUANTILEPATH_OBSERVATION_MULTIPLIERS = 1,
  QUANTILEPATH_PENALTY_MULTIPLIERS = 2,
  QUANTILEPATH_INEQUALITY_MULTIPLIERS = 3,
  QUANTILEPATH_EQUALITY_MULTIPLIERS = 4
} quantilepath_values;

quantilepath_status quantilepath_fit(const quantilepath_problem* problem, double lambda,
                                     quantilepath_solution** solution);
void quantilepath_solution_free(quantilepath_solution* solution);

quantilepath_status quantilepath_solution_summary(const quantilepath_solution* solution,
                                                  quantilepath_summary* summary);
/* The values last as long as the solution. */
quantilepath_status quantilepath_solution_values(const quantilepath_solution* solution,
                                                 quantilepath_values which, const double** values,
                                                 int64_t* size);

/* A piecewise constant path, from the largest parameter down. It keeps a copy of its problem. */
typedef struct quantilepath_path quantilepath_path;

typedef struct quantilepath_path_options {
  double lambda_max;
  double lambda_min;
  double lambda_min_ratio; /* Stop at this fraction of the first breakpoint. */
  double max_df;           /* Stop before a segment above it. */
  int threads;
} quantilepath_path_options;

/* One entry a segment in each array. They last as long as the path. */
typedef struct quantilepath_segments {
  int64_t size;
  int64_t features;
  const double* breakpoints; /* The segment's lower end. */
  const double* intercept;
  const double* loss; /* results.hpp says what this and `penalty` hold in a path in tau. */
  const double* linear;
  const double* penalty;
  const int64_t* df;
} quantilepath_segments;

/* criteria.hpp has their formulas. */
typedef enum quantilepath_criterion {
  QUANTILEPATH_SIC = 0,
  QUANTILEPATH_AIC = 1,
  QUANTILEPATH_HBIC = 2,
  QUANTILEPATH_GACV = 3
} quantilepath_criterion;

/* The whole path, on one thread. */
quantilepath_path_options quantilepath_default_path_options(void);

/* The path in lambda. `options` may be NULL. */
quantilepath_status quantilepath_fit_path(const quantilepath_problem* problem,
                                          const quantilepath_path_options* options,
                                          quantilepath_path** path);
/* The path in tau, from 1 down to 0, at a finite lambda. */
quantilepath_status quantilepath_fit_process(const quantilepath_problem* problem, double lambda,
                                             quantilepath_path** path);
void quantilepath_path_free(quantilepath_path* path);

quantilepath_status quantilepath_path_segments(const quantilepath_path* path,
                                               quantilepath_segments* segments);
/* Writes one row of `features` coefficients for each of `count` segments, in any order. */
quantilepath_status quantilepath_path_coefficients(const quantilepath_path* path,
                                                   const int64_t* segments, int64_t count,
                                                   double* rows);
/* The solution at a parameter on the path. At a breakpoint it is that of the segment above. */
quantilepath_status quantilepath_path_solution(const quantilepath_path* path, double parameter,
                                               quantilepath_solution** solution);
/* Writes one score for each segment of a path in lambda. The least is best. */
quantilepath_status quantilepath_path_scores(const quantilepath_path* path,
                                             quantilepath_criterion criterion, double* scores);
/* The first segment of least score among those with df <= max_df. A negative `max_df` stands for
 * 2 tau (1 - tau) n, which keeps out fits that nearly interpolate. */
quantilepath_status quantilepath_path_select(const quantilepath_path* path,
                                             quantilepath_criterion criterion, double max_df,
                                             int64_t* segment);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
