// Between NumPy's arrays and the core's views.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "quantilepath/plan.hpp"
#include "quantilepath/problem.hpp"

namespace quantilepath::bindings {

namespace py = pybind11;

template <class T>
using Contiguous = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
py::array_t<T> to_array(const T* values, py::ssize_t size) {
  return py::array_t<T>(size, values);
}

template <class T>
std::vector<T> to_vector(py::handle source) {
  const auto array = py::cast<Contiguous<T>>(source);
  return {array.data(), array.data() + array.size()};
}

// A read-only array over a vector that `owner` keeps alive.
template <class T>
py::array_t<T> view_of(const std::vector<T>& values, py::handle owner) {
  py::array_t<T> array(static_cast<py::ssize_t>(values.size()), values.data(), owner);
  py::detail::array_proxy(array.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
  return array;
}

// The types that the core reads where they lie, with NumPy's characters for them.
inline constexpr std::array<std::pair<EntryType, char>, 7> kNarrowTypes{{{EntryType::kFloat32, 'f'},
                                                                         {EntryType::kInt32, 'i'},
                                                                         {EntryType::kInt16, 'h'},
                                                                         {EntryType::kUint16, 'H'},
                                                                         {EntryType::kInt8, 'b'},
                                                                         {EntryType::kUint8, 'B'},
                                                                         {EntryType::kUint8, '?'}}};

inline py::dtype dtype_named(char name) { return py::dtype(std::string(1, name)); }

// What Python holds of a shared design.
struct DesignHandle {
  SharedDesign design;
};

// Makes views of Python's arrays, and keeps alive any copies that takes.
class Viewer {
 public:
  VectorView vector(py::handle source) {
    if (source.is_none()) return {};
    const auto array = hold<Contiguous<double>>(source);
    return {array.data(), array.size()};
  }

  MatrixView matrix(py::handle source) {
    if (source.is_none()) return {};
    if (py::isinstance<py::tuple>(source)) {
      const auto parts = py::reinterpret_borrow<py::tuple>(source);
      const auto starts = hold<Contiguous<std::int64_t>>(parts[0]);
      const auto columns = hold<Contiguous<std::int32_t>>(parts[1]);
      const VectorView values = vector(parts[2]);
      const py::ssize_t rows = starts.size() - 1;
      if (rows < 0 || starts.at(rows) > std::min<std::int64_t>(columns.size(), values.size)) {
        throw py::value_error("a sparse matrix has fewer entries than its index says");
      }
      // With the check above, this keeps every row within the arrays.
      if (!std::is_sorted(starts.data(), starts.data() + starts.size())) {
        throw py::value_error("a sparse matrix has rows that start out of order");
      }
      return SparseView{starts.data(), columns.data(), values.values, rows,
                        parts[3].cast<std::int64_t>()};
    }
    constexpr py::ssize_t kSize = sizeof(double);
    const auto array = hold<py::array_t<double, py::array::forcecast | kAligned>>(source);
    return DenseView{array.data(), array.shape(0), array.shape(1), array.strides(0) / kSize,
                     array.strides(1) / kSize};
  }

  // Like `matrix`, but an array of a narrow type is not converted.
  MatrixView design(py::handle source) {
    if (!py::isinstance<py::array>(source)) return matrix(source);
    const auto array = py::reinterpret_borrow<py::array>(source);
    const py::ssize_t size = array.itemsize();
    if (size == sizeof(double) || (array.flags() & kAligned) == 0) return matrix(source);
    for (const auto& [type, name] : kNarrowTypes) {
      if (!array.dtype().equal(dtype_named(name))) continue;
      return TypedView{type,
                       array.data(),
                       array.shape(0),
                       array.shape(1),
                       array.strides(0) / size,
                       array.strides(1) / size};
    }
    return matrix(source);
  }

  Problem problem(const py::tuple& parts) {
    // Stored problems may end before the parts that they have no use for.
    const auto optional = [&](std::size_t at) {
      return at < parts.size() ? vector(parts[at]) : VectorView{};
    };
    const bool is_shared = parts.size() > 15 && !parts[15].is_none();
    return {design(parts[0]),
            vector(parts[1]),
            vector(parts[2]),
            parts[3].cast<bool>(),
            parts[4].cast<double>(),
            matrix(parts[5]),
            matrix(parts[6]),
            vector(parts[7]),
            matrix(parts[8]),
            vector(parts[9]),
            optional(10),
            optional(11),
            optional(12),
            optional(13),
            optional(14),
            is_shared ? parts[15].cast<const DesignHandle&>().design : nullptr};
  }

 private:
  static constexpr int kAligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;

  template <class Array>
  Array hold(py::handle source) {
    auto array = py::cast<Array>(source);
    if (!array.is(source)) copies_.push_back(array);
    return array;
  }

  std::vector<py::object> copies_;
};

inline py::object to_python(const VectorView& vector) {
  return to_array(vector.values, vector.size);
}

// For the row-major matrices that a path shows of its problem.
inline py::object to_python(const MatrixView& matrix) {
  if (const auto* dense = std::get_if<DenseView>(&matrix)) {
    return py::array_t<double>({dense->rows, dense->columns}, dense->values);
  }
  const auto* typed = std::get_if<TypedView>(&matrix);
  for (const auto& [type, name] : kNarrowTypes) {
    if (typed == nullptr || typed->type != type) continue;
    return py::array(dtype_named(name), {typed->rows, typed->columns}, typed->values);
  }
  const auto& sparse = std::get<SparseView>(matrix);
  const std::int64_t entries = sparse.row_starts[sparse.rows];
  return py::make_tuple(to_array(sparse.row_starts, sparse.rows + 1),
                        to_array(sparse.column_indices, entries), to_array(sparse.values, entries),
                        sparse.columns);
}

inline py::dict to_python(const Statistics& statistics) {
  const auto names = [](const std::vector<std::string>& list) { return py::tuple(py::cast(list)); };
  return py::dict(py::arg("basis") = statistics.basis, py::arg("starts") = names(statistics.starts),
                  py::arg("screens_rows") = statistics.screens_rows,
                  py::arg("screens_columns") = statistics.screens_columns,
                  py::arg("pivots") = statistics.pivots,
                  py::arg("stretches") = statistics.stretches,
                  py::arg("precisions") = names(statistics.precisions),
                  py::arg("recoveries") = names(statistics.recoveries));
}

inline py::tuple to_python(const Problem& problem) {
  const auto optional = [](const VectorView& vector) {
    return vector.size == 0 ? py::object(py::none()) : to_python(vector);
  };
  return py::make_tuple(to_python(problem.X), to_python(problem.y),
                        to_python(problem.sample_weight), problem.fit_intercept, problem.tau,
                        to_python(problem.D), to_python(problem.C), to_python(problem.d),
                        to_python(problem.E), to_python(problem.f), to_python(problem.trend_points),
                        optional(problem.linear), optional(problem.row_tau),
                        optional(problem.penalty_center));
}

}  // namespace quantilepath::bindings
