#include "spline/spline_basis.hpp"

#include "model/costs.hpp"
#include "numeric/trouble.hpp"
#include "spline/blocks.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {

SplineBasis::SplineBasis(const Model& model)
    : Basis(model, position_of(model, model.first_constraint)),
      layout_(*model.trend),
      events_(count(layout_.row_of_key)),
      fit_(model, events_, Side::kFit),
      dual_(model, events_, Side::kMultipliers),
      knot_residuals_(model.shape.penalties),
      jump_values_(model.shape.penalties) {
  for (Index index = 0; index < model.shape.penalties; ++index) {
    jump_values_[index] = jump_value(model, model.first_penalty + index);
  }
}

void SplineBasis::crash(const std::vector<Index>& /*candidates*/) {
  std::vector<Index> distinct;
  const auto point = [this](Index row) { return layout_.centre_of_key[layout_.key_of_row[row]]; };
  for (Index row = 0; row < model_.first_penalty; ++row) {
    if (model_.weight[row] > 0 && (distinct.empty() || point(row) > point(distinct.back()))) {
      distinct.push_back(row);
    }
  }
  std::vector<Index> rows(model_.shape.penalties);
  std::iota(rows.begin(), rows.end(), model_.first_penalty);
  for (Offset part = 0; part <= layout_.order; ++part) {
    rows.push_back(distinct[(2 * part + 1) * count(distinct) / (2 * layout_.order + 2)]);
  }
  factorize(rows);
}

void SplineBasis::factorize(const std::vector<Index>& rows) {
  std::fill(rows_.begin(), rows_.end(), kVacant);
  events_.clear();
  for (Index row = model_.first_penalty; row < model_.first_constraint; ++row) {
    events_.toggle(layout_.key_of_row[row]);
  }
  for (const Index row : rows) {
    if (model_.is_anchor(row)) throw Trouble("a trend has no flat direction");
    rows_[position_of(model_, row)] = row;
    events_.toggle(layout_.key_of_row[row]);
  }
  fit_.update(1, events_.end());
  is_dual_current_ = false;
}

// Cuts off the ends that are only rounding, and returns about the largest value.
double SplineBasis::trim(Spline& spline) {
  std::vector<Piece>& pieces = spline.pieces;
  piece_sizes_.clear();
  double largest = 0;
  for (Index at = 0; at + 1 < count(pieces); ++at) {
    const double first = layout_.centre_of_key[pieces[at].first_key];
    const double last =
        layout_.centre_of_key[std::min(pieces[at + 1].first_key, events_.end() - 1)];
    const Polynomial middle = pieces[at].about((first + last) / 2).abs();
    // A piece shares points with its neighbours, so even an empty one has some length.
    piece_sizes_.push_back(rounded(shifted(middle, (last - first + layout_.order) / 2)[0]));
    largest = std::max(largest, piece_sizes_.back());
  }
  if (!(largest > 0 && largest < kUnbounded)) throw Trouble("the basis is singular");
  const auto matters = [largest](double size) { return size > kTolerance.drift / 10 * largest; };
  pieces.resize(piece_sizes_.rend() -
                std::find_if(piece_sizes_.rbegin(), piece_sizes_.rend(), matters) + 1);
  pieces.erase(pieces.begin(),
               pieces.begin() + (std::find_if(piece_sizes_.begin(), piece_sizes_.end(), matters) -
                                 piece_sizes_.begin()));
  const auto is_outside = [&pieces](const Spline::Jump& jump) {
    return jump.key < pieces.front().first_key || jump.key > pieces.back().first_key;
  };
  spline.jumps.erase(std::remove_if(spline.jumps.begin(), spline.jumps.end(), is_outside),
                     spline.jumps.end());
  return largest;
}

void SplineBasis::direction(Index position, Direction& out) {
  leaving_ = rows_[position];
  const bool is_observation = model_.is_observation(leaving_);
  sources_.assign(1, {layout_.key_of_row[leaving_],
                      is_observation ? Real{1} : Real{1} / jump_value_of(leaving_)});
  fit_.solve(sources_, out.spline);
  out.largest = trim(out.spline);
  express_as_differences(out.spline);
  // A difference's direction is large for the length of its pieces, not for rounding.
  out.amplification = is_observation ? out.largest : 1;
}

// The multipliers' spline sums the basic rows' weights, less the combination's.
void SplineBasis::add_source(Index row, Real factor) {
  sources_.push_back({layout_.key_of_row[row],
                      model_.is_observation(row) ? -factor : -factor * jump_value_of(row)});
}

void SplineBasis::solve_multipliers(Spline& out) {
  if (!std::exchange(is_dual_current_, true)) dual_.update(1, events_.end());
  dual_.solve(sources_, out);
}

Real SplineBasis::difference_multiplier(const Piece& piece, Index row) const {
  const Polynomial weights = value_weights(model_, layout_.key_of_row[row], piece.centre);
  return (piece.polynomial * weights).sum() / jump_value_of(row);
}

void SplineBasis::expand(const Combination& combination, Expansion& out) {
  sources_.clear();
  for (const auto& [row, factor] : combination) add_source(row, factor);
  std::sort(sources_.begin(), sources_.end(),
            [](const auto& a, const auto& b) { return a.key < b.key; });
  solve_multipliers(out.spline);
  out.scattered.clear();
  Real& at_leaving = out.values[position_of(model_, leaving_)];
  at_leaving = 0;
  for (const Spline::Jump& jump : out.spline.jumps) {
    out.scattered.push_back(layout_.row_of_key[jump.key]);
    out.values[out.scattered.back()] = jump.size;
  }
  if (model_.is_observation(leaving_)) return;
  const std::vector<Piece>& pieces = out.spline.pieces;
  const auto next = std::partition_point(pieces.begin(), pieces.end(), [this](const Piece& piece) {
    return piece.first_key <= layout_.key_of_row[leaving_];
  });
  if (next != pieces.begin()) at_leaving = difference_multiplier(next[-1], leaving_);
}

Index SplineBasis::exchange(Index position, Index entering, const Direction& /*direction*/,
                            const Expansion& /*expansion*/) {
  const Index leaving_key = layout_.key_of_row[std::exchange(rows_[position], kVacant)];
  const Index entering_key = layout_.key_of_row[entering];
  rows_[position_of(model_, entering)] = entering;
  events_.toggle(leaving_key);
  events_.toggle(entering_key);
  for (Interpolation* side : {&fit_, &dual_}) {
    side->update(std::min(leaving_key, entering_key), std::max(leaving_key, entering_key));
  }
  return position_of(model_, entering);
}

void SplineBasis::refine(Vector& theta) {
  sources_.clear();
  for (Index key = events_.after(0); key < events_.end(); key = events_.after(key)) {
    const Index row = layout_.row_of_key[key];
    if (model_.is_observation(row)) sources_.push_back({key, model_.target[row]});
  }
  fit_.solve(sources_, spline_);

  // A point follows the knots that stand at or before it.
  theta.setZero();
  const std::vector<Piece>& pieces = spline_.pieces;
  Index point = 0;
  for (Index at = 0; at + 1 < count(pieces); ++at) {
    const Index next = pieces[at + 1].first_key;
    for (; point < model_.columns &&
           (next == events_.end() || layout_.points[point] < layout_.centre_of_key[next]);
         ++point) {
      if (layout_.points[point] >= pieces[at].centre) {
        theta[point] = pieces[at].about(layout_.points[point])[0];
      }
    }
  }
  for (const auto& [key, value] : sources_) {
    theta[model_.sparse.indices[model_.begin(layout_.row_of_key[key])]] = value;
  }

  std::fill(knot_residuals_.begin(), knot_residuals_.end(), Residual{});
  express_as_differences(spline_);
  for (const auto& [key, size, tie_scale] : spline_.jumps) {
    knot_residuals_[layout_.row_of_key[key] - model_.first_penalty] = {-size, tie_scale};
  }
}

// Turns jumps into the values of their rows of D. A jump moves the fit by about the product of
// the spans of 1, 2, ... pieces around its knot, which sets the size at which it is a tie.
void SplineBasis::express_as_differences(Spline& spline) {
  if (spline.jumps.empty()) return;
  const auto add_neighbours = [this](Index key, bool is_rising) {
    double place = 0;
    for (Index added = 0; added < layout_.order; ++added) {
      const auto is_inside = [&] { return key > 0 && key < events_.end(); };
      const bool was_inside = is_inside();
      while (is_inside()) {
        key = is_rising ? events_.after(key) : events_.before(key);
        if (is_inside() && !model_.is_observation(layout_.row_of_key[key])) break;
      }
      const double outward = is_rising ? 1 : -1;
      place =
          was_inside ? layout_.centre_of_key[std::min(key, events_.end() - 1)] : place + outward;
      places_.push_back(place);
    }
  };
  places_.clear();
  add_neighbours(spline.jumps.front().key, true);
  std::reverse(places_.begin(), places_.end());
  for (const Spline::Jump& jump : spline.jumps) places_.push_back(layout_.centre_of_key[jump.key]);
  add_neighbours(spline.jumps.back().key, false);

  const double* place = places_.data() + layout_.order;
  for (Spline::Jump& jump : spline.jumps) {
    double effect = 1;
    for (Index span = 1; span <= layout_.order; ++span) {
      double shortest = kUnbounded;
      for (Index first = -span; first <= 0; ++first) {
        shortest = std::min(shortest, place[first] - place[first + span]);
      }
      effect *= shortest;
    }
    const Real unit = jump_value_of(layout_.row_of_key[jump.key]);
    jump.size *= unit;
    jump.tie_scale = std::abs(rounded(unit)) / effect;
    ++place;
  }
}

Residual SplineBasis::structural_residual(Index row, const Vector& /*theta*/) const {
  return knot_residuals_[row - model_.first_penalty];
}

// The gradient itself is a sum of large differences that cancel, so this goes back to its terms.
Vector SplineBasis::multipliers(const Vector& /*gradient*/, const RowMultiplier& nonbasic) {
  Vector values = Vector::Zero(count(rows_));
  sources_.clear();
  for (Index key = 1; key < events_.end(); ++key) {
    const Index row = layout_.row_of_key[key];
    if (const Real multiplier = nonbasic(row); multiplier != 0) add_source(row, -multiplier);
  }
  if (sources_.empty()) return values;
  solve_multipliers(spline_);
  for (const Spline::Jump& jump : spline_.jumps) values[layout_.row_of_key[jump.key]] = jump.size;
  const std::vector<Piece>& pieces = spline_.pieces;
  for (Index at = 0; at + 1 < count(pieces); ++at) {
    for (Index key = std::max(pieces[at].first_key, 1); key < pieces[at + 1].first_key; ++key) {
      const Index row = layout_.row_of_key[key];
      if (!model_.is_observation(row)) {
        values[position_of(model_, row)] = difference_multiplier(pieces[at], row);
      }
    }
  }
  return values;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
