// The C interface, on top of the public C++ one.
#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <new>
#include <string>

#include "quantilepath/criteria.hpp"
#include "quantilepath/instruction_set.hpp"
#include "quantilepath/quantilepath.h"
#include "quantilepath/quantilepath.hpp"

namespace qp = quantilepath;

// NOLINTBEGIN(readability-identifier-naming): these have the names that C knows them by.
struct quantilepath_problem {
  qp::Problem problem;
  qp::Progress progress;
};

struct quantilepath_solution {
  qp::Solution solution;
};

struct quantilepath_path {
  qp::Path path;
  qp::Sample sample;
  double largest_parameter;
};
// NOLINTEND(readability-identifier-naming)

namespace {

struct Cancelled : std::exception {};

// Its size is fixed, so that a lack of memory can be reported too.
thread_local std::array<char, 512> last_error{};

quantilepath_status failed(quantilepath_status status, const char* cause) {
  std::snprintf(last_error.data(), last_error.size(), "%s", cause);
  return status;
}

template <class Work>
quantilepath_status guarded(Work work) noexcept {
  try {
    work();
    return QUANTILEPATH_OK;
  } catch (const Cancelled&) {
    return failed(QUANTILEPATH_CANCELLED, "the progress function cancelled the call");
  } catch (const qp::Infeasible& error) {
    return failed(QUANTILEPATH_INFEASIBLE, error.what());
  } catch (const qp::Unbounded& error) {
    return failed(QUANTILEPATH_UNBOUNDED, error.what());
  } catch (const qp::NumericalFailure& error) {
    return failed(QUANTILEPATH_NUMERICAL_FAILURE, error.what());
  } catch (const std::invalid_argument& error) {
    return failed(QUANTILEPATH_INVALID_ARGUMENT, error.what());
  } catch (const std::bad_alloc&) {
    return failed(QUANTILEPATH_OUT_OF_MEMORY, "there is not enough memory");
  } catch (const std::exception& error) {
    return failed(QUANTILEPATH_OTHER_ERROR, error.what());
  } catch (...) {
    return failed(QUANTILEPATH_OTHER_ERROR, "the progress function threw an exception");
  }
}

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) throw std::invalid_argument(std::string(name) + " is NULL");
  return *pointer;
}

// Sets `*handle` to a new handle that holds make(), or to NULL if that fails.
template <class Handle, class Make>
quantilepath_status create(Handle** handle, Make make) {
  return guarded([&] {
    given(handle, "the place for the new handle") = nullptr;
    *handle = new Handle(make());
  });
}

// The choices stand in the order of the enumeration that `which` belongs to.
template <class Choice, class... Others>
Choice one_of(int which, const char* name, Choice first, Others... others) {
  const std::array choices{first, others...};
  if (which < 0 || which >= static_cast<int>(choices.size())) {
    throw std::invalid_argument(std::string("there is no such ") + name);
  }
  return choices[which];
}

qp::MatrixView& matrix_of(quantilepath_problem* handle, quantilepath_matrix which) {
  qp::Problem& problem = given(handle, "problem").problem;
  return *one_of(which, "matrix", &problem.X, &problem.D, &problem.C, &problem.E);
}

qp::Criterion criterion_of(quantilepath_criterion which) {
  using qp::Criterion;
  return one_of(which, "criterion", Criterion::kSic, Criterion::kAic, Criterion::kHbic,
                Criterion::kGacv);
}

}  // namespace

const char* quantilepath_last_error() { return last_error.data(); }

const char* quantilepath_instruction_set() {
  const char* text = nullptr;
  guarded([&] {
    static const std::string name = qp::instruction_set();
    text = name.c_str();
  });
  return text;
}

quantilepath_status quantilepath_problem_create(quantilepath_problem** problem) {
  return create(problem, [] { return quantilepath_problem{}; });
}

void quantilepath_problem_free(quantilepath_problem* problem) { delete problem; }

quantilepath_status quantilepath_problem_set_dense(quantilepath_problem* problem,
                                                   quantilepath_matrix which, const double* values,
                                                   int64_t rows, int64_t columns,
                                                   int64_t row_stride, int64_t column_stride) {
  return guarded([&] {
    require(rows >= 0 && columns >= 0, "rows and columns must not be negative");
    require(values != nullptr || rows == 0 || columns == 0, "values is NULL");
    matrix_of(problem, which) = qp::DenseView{values, rows, columns, row_stride, column_stride};
  });
}

quantilepath_status quantilepath_problem_set_sparse(
    quantilepath_problem* problem, quantilepath_matrix which, const int64_t* row_starts,
    const int32_t* column_indices, const double* values, int64_t rows, int64_t columns) {
  return guarded([&] {
    require(rows >= 0 && columns >= 0, "rows and columns must not be negative");
    require(
        given(row_starts, "row_starts") == 0 && std::is_sorted(row_starts, row_starts + rows + 1),
        "row_starts must begin at 0 and never fall");
    require((column_indices != nullptr && values != nullptr) || row_starts[rows] == 0,
            "column_indices or values is NULL");
    matrix_of(problem, which) = qp::SparseView{row_starts, column_indices, values, rows, columns};
  });
}

quantilepath_status quantilepath_problem_set_vector(quantilepath_problem* problem,
                                                    quantilepath_vector which, const double* values,
                                                    int64_t size) {
  return guarded([&] {
    require(size >= 0, "size must not be negative");
    require(values != nullptr || size == 0, "values is NULL");
    qp::Problem& parts = given(problem, "problem").problem;
    *one_of(which, "vector", &parts.y, &parts.sample_weight, &parts.d, &parts.f,
            &parts.trend_points, &parts.linear, &parts.row_tau, &parts.penalty_center,
            &parts.ridge) = {values, size};
  });
}

quantilepath_status quantilepath_problem_set_tau(quantilepath_problem* problem, double tau) {
  return guarded([&] { given(problem, "problem").problem.tau = tau; });
}

quantilepath_status quantilepath_problem_set_intercept(quantilepath_problem* problem,
                                                       int has_intercept) {
  return guarded([&] { given(problem, "problem").problem.fit_intercept = has_intercept != 0; });
}

quantilepath_status quantilepath_problem_set_progress(quantilepath_problem* problem,
                                                      quantilepath_progress progress,
                                                      void* context) {
  return guarded([&] {
    given(problem, "problem").progress = [progress, context](int64_t segments, double parameter) {
      if (progress != nullptr && progress(segments, parameter, context) != 0) throw Cancelled{};
    };
  });
}

quantilepath_status quantilepath_fit(const quantilepath_problem* problem, double lambda,
                                     quantilepath_solution** solution) {
  return create(solution, [&] {
    qp::FitOptions options;
    options.lambda = lambda;
    options.progress = given(problem, "problem").progress;
    return quantilepath_solution{qp::fit(problem->problem, options)};
  });
}

void quantilepath_solution_free(quantilepath_solution* solution) { delete solution; }

quantilepath_status quantilepath_solution_summary(const quantilepath_solution* solution,
                                                  quantilepath_summary* summary) {
  return guarded([&] {
    const qp::Solution& found = given(solution, "solution").solution;
    given(summary, "summary") = {found.intercept, found.loss, found.linear,   found.penalty,
                                 found.df,        found.gap,  found.violation};
  });
}

quantilepath_status quantilepath_solution_values(const quantilepath_solution* solution,
                                                 quantilepath_values which, const double** values,
                                                 int64_t* size) {
  return guarded([&] {
    const qp::Solution& found = given(solution, "solution").solution;
    const std::vector<double>* chosen = one_of(
        which, "array of values", &found.coef, &found.observation_multipliers,
        &found.penalty_multipliers, &found.inequality_multipliers, &found.equality_multipliers);
    given(values, "values") = chosen->data();
    given(size, "size") = static_cast<int64_t>(chosen->size());
  });
}

quantilepath_path_options quantilepath_default_path_options() {
  const qp::PathOptions options;
  return {options.lambda_max, options.lambda_min, options.lambda_min_ratio, options.max_df,
          options.threads};
}

quantilepath_status quantilepath_fit_path(const quantilepath_problem* problem,
                                          const quantilepath_path_options* options,
                                          quantilepath_path** path) {
  return create(path, [&] {
    const auto asked = options != nullptr ? *options : quantilepath_default_path_options();
    qp::PathOptions chosen;
    chosen.lambda_max = asked.lambda_max;
    chosen.lambda_min = asked.lambda_min;
    chosen.lambda_min_ratio = asked.lambda_min_ratio;
    chosen.max_df = asked.max_df;
    chosen.threads = asked.threads;
    chosen.progress = given(problem, "problem").progress;
    return quantilepath_path{qp::fit_path(problem->problem, chosen),
                             qp::sample_of(problem->problem), asked.lambda_max};
  });
}

quantilepath_status quantilepath_fit_process(const quantilepath_problem* problem, double lambda,
                                             quantilepath_path** path) {
  return create(path, [&] {
    const quantilepath_problem& parts = given(problem, "problem");
    return quantilepath_path{qp::fit_process(parts.problem, lambda, parts.progress), {}, 1};
  });
}

void quantilepath_path_free(quantilepath_path* path) { delete path; }

quantilepath_status quantilepath_path_segments(const quantilepath_path* path,
                                               quantilepath_segments* segments) {
  return guarded([&] {
    const qp::PathRecord& record = given(path, "path").path.record();
    given(segments, "segments") = {path->path.size(),         path->path.features(),
                                   record.breakpoints.data(), record.intercept.data(),
                                   record.loss.data(),        record.linear.data(),
                                   record.penalty.data(),     record.df.data()};
  });
}

quantilepath_status quantilepath_path_coefficients(const quantilepath_path* path,
                                                   const int64_t* segments, int64_t count,
                                                   double* rows) {
  return guarded([&] {
    require(count >= 0, "count must not be negative");
    require((segments != nullptr && rows != nullptr) || count == 0, "segments or rows is NULL");
    given(path, "path").path.coefficients({segments, segments + count}, rows);
  });
}

quantilepath_status quantilepath_path_solution(const quantilepath_path* path, double parameter,
                                               quantilepath_solution** solution) {
  return create(solution, [&] {
    const std::vector<double>& ends = given(path, "path").path.record().breakpoints;
    require(parameter >= ends.back() && parameter <= path->largest_parameter,
            "the parameter lies outside the path");
    const auto end = std::lower_bound(ends.begin(), ends.end(), parameter, std::greater<>());
    return quantilepath_solution{path->path.solution(end - ends.begin(), parameter)};
  });
}

quantilepath_status quantilepath_path_scores(const quantilepath_path* path,
                                             quantilepath_criterion criterion, double* scores) {
  return guarded([&] {
    const quantilepath_path& held = given(path, "path");
    const auto values = qp::score_path(held.path, criterion_of(criterion), held.sample);
    std::copy(values.begin(), values.end(), &given(scores, "scores"));
  });
}

quantilepath_status quantilepath_path_select(const quantilepath_path* path,
                                             quantilepath_criterion criterion, double max_df,
                                             int64_t* segment) {
  return guarded([&] {
    const quantilepath_path& held = given(path, "path");
    given(segment, "segment") =
        qp::select_segment(held.path, criterion_of(criterion), held.sample,
                           max_df < 0 ? std::nullopt : std::optional(max_df));
  });
}
