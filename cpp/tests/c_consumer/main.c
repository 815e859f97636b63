/* Uses the C interface on problems whose answers are known, and meets each kind of refusal. */
#include <quantilepath/quantilepath.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define MUST(call) EXPECT((call) == QUANTILEPATH_OK)

static void expect(int holds, const char* what, int line) {
  if (holds) return;
  printf("FAILED at line %d: %s; last error: %s\n", line, what, quantilepath_last_error());
  exit(1);
}

static int is_close(double a, double b) { return a - b < 1e-9 && b - a < 1e-9; }

/* y = 1 + 2 x, but for one outlier. */
static quantilepath_problem* line_with_outlier(void) {
  static const double x[] = {0, 1, 2, 3, 4, 5, 6};
  static const double y[] = {1, 3, 5, 70, 9, 11, 13};
  quantilepath_problem* problem = NULL;
  MUST(quantilepath_problem_create(&problem));
  MUST(quantilepath_problem_set_dense(problem, QUANTILEPATH_X, x, 7, 1, 1, 1));
  MUST(quantilepath_problem_set_vector(problem, QUANTILEPATH_Y, y, 7));
  return problem;
}

static void expect_line(quantilepath_solution* solution) {
  quantilepath_summary summary;
  const double* coef = NULL;
  int64_t size = 0;
  MUST(quantilepath_solution_summary(solution, &summary));
  MUST(quantilepath_solution_values(solution, QUANTILEPATH_COEF, &coef, &size));
  EXPECT(size == 1 && is_close(coef[0], 2) && is_close(summary.intercept, 1));
  EXPECT(is_close(summary.loss, 63.0 / 2) && summary.df == 2 && summary.gap < 1e-9);
  quantilepath_solution_free(solution);
}

static void check_answers(void) {
  quantilepath_problem* problem = line_with_outlier();
  quantilepath_solution* solution = NULL;
  quantilepath_path* path = NULL;
  quantilepath_segments segments;
  double scores[16];
  double slope = 0;
  int64_t best = 0;

  MUST(quantilepath_fit(problem, 0, &solution));
  expect_line(solution);
  MUST(quantilepath_fit_process(problem, 0, &path));
  MUST(quantilepath_path_solution(path, 0.5, &solution));
  expect_line(solution);
  EXPECT(quantilepath_path_select(path, QUANTILEPATH_SIC, -1, &best) ==
         QUANTILEPATH_INVALID_ARGUMENT);
  quantilepath_path_free(path);

  MUST(quantilepath_fit_path(problem, NULL, &path));
  quantilepath_problem_free(problem);
  MUST(quantilepath_path_solution(path, 0, &solution));
  expect_line(solution);
  EXPECT(quantilepath_path_solution(path, -1, &solution) == QUANTILEPATH_INVALID_ARGUMENT);
  MUST(quantilepath_path_segments(path, &segments));
  EXPECT(segments.size <= 16 && segments.features == 1 && segments.df[0] == 1);
  MUST(quantilepath_path_scores(path, QUANTILEPATH_GACV, scores));
  EXPECT(is_close(scores[segments.size - 1], 63.0 / 2 / (7 - 2)));
  MUST(quantilepath_path_select(path, QUANTILEPATH_GACV, -1, &best));
  MUST(quantilepath_path_coefficients(path, &best, 1, &slope));
  EXPECT(best == segments.size - 1 && is_close(slope, 2));
  MUST(quantilepath_path_select(path, QUANTILEPATH_GACV, 1, &best));
  EXPECT(best == 0);
  quantilepath_path_free(path);
}

static void check_refusals(void) {
  static const int64_t starts[] = {0, 1, 2};
  static const int32_t columns[] = {0, 0};
  static const double signs[] = {1, -1};
  static const double bounds[] = {1, 0};
  static const double steep[] = {1000};
  quantilepath_problem* problem = line_with_outlier();
  quantilepath_solution* solution = NULL;

  EXPECT(quantilepath_fit(NULL, 0, &solution) == QUANTILEPATH_INVALID_ARGUMENT);
  EXPECT(quantilepath_fit(problem, 0, NULL) == QUANTILEPATH_INVALID_ARGUMENT);
  EXPECT(quantilepath_problem_set_vector(problem, (quantilepath_vector)15, steep, 1) ==
         QUANTILEPATH_INVALID_ARGUMENT);
  MUST(quantilepath_problem_set_tau(problem, 2));
  EXPECT(quantilepath_fit(problem, 0, &solution) == QUANTILEPATH_INVALID_ARGUMENT);
  EXPECT(solution == NULL && strstr(quantilepath_last_error(), "tau") != NULL);
  MUST(quantilepath_problem_set_tau(problem, 0.5));

  MUST(quantilepath_problem_set_vector(problem, QUANTILEPATH_LINEAR, steep, 1));
  EXPECT(quantilepath_fit(problem, 0, &solution) == QUANTILEPATH_UNBOUNDED);
  MUST(quantilepath_problem_set_vector(problem, QUANTILEPATH_LINEAR, NULL, 0));

  MUST(quantilepath_problem_set_sparse(problem, QUANTILEPATH_INEQUALITIES, starts, columns, signs,
                                       2, 1));
  MUST(quantilepath_problem_set_vector(problem, QUANTILEPATH_INEQUALITY_BOUNDS, bounds, 2));
  EXPECT(quantilepath_fit(problem, 0, &solution) == QUANTILEPATH_INFEASIBLE);
  quantilepath_problem_free(problem);
}

static int cancel(int64_t segments, double parameter, void* calls) {
  (void)segments;
  (void)parameter;
  return ++*(int*)calls;
}

/* The whole path of this problem takes seconds. */
static void check_cancelling(void) {
  enum { kRows = 2000, kColumns = 1000, kEntries = kRows * (kColumns + 1) };
  static double data[kEntries];
  quantilepath_problem* problem = NULL;
  quantilepath_path* path = NULL;
  int calls = 0;
  for (int k = 0; k < kEntries; ++k) data[k] = rand() / (double)RAND_MAX;

  MUST(quantilepath_problem_create(&problem));
  MUST(quantilepath_problem_set_vector(problem, QUANTILEPATH_Y, data, kRows));
  MUST(quantilepath_problem_set_dense(problem, QUANTILEPATH_X, data + kRows, kRows, kColumns,
                                      kColumns, 1));
  MUST(quantilepath_problem_set_progress(problem, cancel, &calls));
  EXPECT(quantilepath_fit_path(problem, NULL, &path) == QUANTILEPATH_CANCELLED);
  EXPECT(path == NULL && calls == 1);
  quantilepath_problem_free(problem);
}

int main(void) {
  EXPECT(quantilepath_instruction_set() != NULL);
  check_answers();
  check_refusals();
  check_cancelling();
  printf("the C interface works, with the instruction set %s\n", quantilepath_instruction_set());
  return 0;
}
