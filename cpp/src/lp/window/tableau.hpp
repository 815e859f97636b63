#pragma once

#include <functional>
#include <vector>

#include "linalg/dense_inverse.hpp"

namespace quantilepath::detail::standard {

// A dense simplex tableau: each output variable is a linear function of the input variables, and an
// exchange makes an input an output and an output an input.
//
// An exchange would change every entry, at the speed of memory. So the tableau T of an earlier
// basis is kept, with the inputs J that have left since and the outputs I that have entered. A row
// or a column of the present tableau follows from T[I, :], T[:, J] and the inverse of T[I, J]. Most
// pivots of a path undo a recent one, so these sets grow far more slowly than the number of pivots.
// Now and then one product of matrices brings T up to date.
class Tableau {
 public:
  struct Entry {
    Index variable;
    double value;
  };
  using Variables = std::vector<Index>;
  // Entry (j, k) of factors(sums, terms) is the factor of terms[j] in the definition of sums[k].
  using Factors = std::function<Matrix(const Variables& sums, const Variables& terms)>;

  // Variables are numbered from 0 to before `variables`. Most of them need not be held.
  Tableau(Index variables, Monitor& monitor);

  // Starts afresh, from inputs = kernel * outputs.
  void invert(const Matrix& kernel, const Variables& inputs, const Variables& outputs);
  [[nodiscard]] bool holds(Index variable) const { return place_[variable] != kAbsent; }

  // Sets these inputs, and the others to zero. Then `value` gives the outputs.
  void solve(const std::vector<Entry>& inputs);
  [[nodiscard]] double value(Index output) const { return values_[place_[output]]; }
  // Writes a sum of held variables in terms of the inputs. Then `weight` gives their coefficients.
  void expand(const std::vector<Entry>& sum);
  [[nodiscard]] double weight(Index input) const { return weights_[place_[input]]; }

  // The last solve must have set `leaving` to 1, and the last expansion must be that of `entering`.
  // If that variable is not held, the expansion defines it.
  void exchange(Index leaving, Index entering);
  // Makes exactly these held variables the inputs.
  void exchange_all(const Variables& inputs);

  // Drops the variables that are not flagged. Inputs that are dropped stay at zero.
  void keep(const std::vector<char>& is_wanted);
  // Adds outputs that are sums of these held terms.
  void add_outputs(const Variables& added, Variables terms, const Factors& factors);
  // Adds inputs that are further terms of these held sums.
  void add_inputs(const Variables& added, Variables sums, const Factors& factors);

 private:
  // A variable's place is in `values_` and `weights_`. After one spare pack come the columns of T,
  // and from `first_row_` on its rows.
  static constexpr Index kAbsent = 0;
  static constexpr Index kFirstColumn = kPack;

  [[nodiscard]] bool is_row(Index variable) const { return place_[variable] >= first_row_; }
  [[nodiscard]] Index row_of(Index variable) const { return place_[variable] - first_row_; }
  [[nodiscard]] Index column_of(Index variable) const { return place_[variable] - kFirstColumn; }
  [[nodiscard]] Index rows() const { return count(row_variables_); }
  [[nodiscard]] Index columns() const { return count(column_variables_); }

  void assign_places();
  Index put_rows_first(Variables& variables) const;
  void expand_in_base(const std::vector<Entry>& sum);
  void append_expanded_row(Index variable);
  void bring_up_to_date();

  Monitor& monitor_;
  std::vector<Index> place_;
  Variables row_variables_, column_variables_;
  Index first_row_ = kFirstColumn;
  Panel base_;  // T

  std::vector<Index> entered_, left_;  // I and J
  Panel entered_rows_, left_columns_;  // T[I, :] transposed, and T[:, J]
  DenseInverse corner_inverse_;        // of T[I, J]
  Index exchanges_ = 0;                // since T was up to date

  Vector values_, weights_;
  Vector base_row_;  // the last sum that was expanded, in terms of the inputs of T
  Vector left_values_, entered_weights_;  // the last solve on J, and the last expansion on I
  Vector corner_scratch_, scratch_;
};

}  // namespace quantilepath::detail::standard
