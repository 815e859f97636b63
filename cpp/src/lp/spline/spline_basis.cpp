#include "lp/spline/spline_basis.hpp"

#include "base/precision_failure.hpp"
#include "problem/costs.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION {
namespace {

// A knot beside a basic shape constraint lies in or at a flat stretch. It gives the fit no freedom
// to change quickly there, however near its neighbours are.
bool is_free_knot(const Model& model, const Events& events, Index key) {
  const TrendLayout& layout = *model.plan.trend;
  if (!layout.is_jump(key) || !layout.has_shape) return layout.is_jump(key);
  const auto is_shape = [&](Index other) {
    return other < events.end() && layout.stations[other].degree > 0 && !layout.is_jump(other);
  };
  return !is_shape(events.before(key)) && !is_shape(events.after(key));
}

// The mean gap between the points near a key, or between all points if that is wider.
double spacing_around(const Model& model, Index key) {
  constexpr Index kReach = TrendLayout::kHighestOrder + 1;
  const TrendLayout& layout = *model.plan.trend;
  const Index point = first_point(model, layout.stations[key].row);
  const Index first = std::max(point - kReach, 0);
  const Index last = std::min(point + 2 * kReach, model.columns - 1);
  return std::max((layout.points[last] - layout.points[first]) / (last - first), 1.0);
}

}  // namespace

SplineBasis::SplineBasis(const Model& model)
    : Basis(model, model.plan.trend->positions),
      layout_(*model.plan.trend),
      events_(count(layout_.stations)),
      flat_(model, rows_, events_),
      fit_(model, events_, Side::kFit),
      dual_(model, events_, Side::kMultipliers),
      residuals_(model.first_artificial - model.first_penalty),
      units_(penalty_and_constraint_units(model)) {}

void SplineBasis::crash(const std::vector<Index>& /*candidates*/) {
  std::vector<Index> rows(model_.shape.penalties);
  std::iota(rows.begin(), rows.end(), model_.first_penalty);
  rows.insert(rows.end(), layout_.artificials.begin(), layout_.artificials.end());
  factorize(rows);
}

// A basic value row is an event, and a basic jump row takes away the event of a knot.
void SplineBasis::factorize(const std::vector<Index>& rows) {
  std::fill(rows_.begin(), rows_.end(), kVacant);
  events_.clear();
  for (Index row = model_.first_penalty; row < model_.first_constraint; ++row) {
    events_.toggle(layout_.key_of_row[row]);
  }
  for (const Index row : rows) {
    const Index key = layout_.key_of_row[row];
    if (key == 0 || events_.has(key) != layout_.is_jump(key))
      throw PrecisionFailure(Cause::kSingularBasis, "the basis is singular");
    rows_[layout_.position_of_row[row]] = row;
    events_.toggle(key);
  }
  flat_.forget();
  flat_.seal_all();
  fit_.update(1, events_.end());
  is_dual_current_ = false;
}

void SplineBasis::update(const FlatStretches::Change& change) {
  if (change.first > change.last) return;
  fit_.update(change.first, change.last);
  if (is_dual_current_) dual_.update(change.first, change.last);
}

Index SplineBasis::basic_row_at(Index key) const {
  const std::vector<Index>& before = layout_.jump_rows.before;
  const Index* rows = &rows_[layout_.first_summed_position];
  return *std::max_element(rows + before[key], rows + before[key + 1]);
}

// Cuts off the pieces at either end that are only rounding error, and returns about the spline's
// largest value.
double SplineBasis::trim(Spline& spline) {
  std::vector<Piece>& pieces = spline.pieces;
  piece_sizes_.clear();
  double largest = 0;
  for (Index at = 0; at + 1 < count(pieces); ++at) {
    const double first = layout_.centre(pieces[at].first_key);
    const double last = layout_.centre(std::min(pieces[at + 1].first_key, events_.end() - 1));
    const Polynomial middle = pieces[at].about((first + last) / 2).abs();
    // A piece shares points with its neighbours, so even an empty one has some length.
    const double overlap_length = layout_.order * layout_.stations[pieces[at].first_key].gap;
    piece_sizes_.push_back(rounded(shifted(middle, (last - first + overlap_length) / 2)[0]));
    largest = std::max(largest, piece_sizes_.back());
  }
  if (!(largest > 0 && largest < kUnbounded))
    throw PrecisionFailure(Cause::kSingularBasis, "the basis is singular");
  // A piece between nearly equal points has tiny values whatever its jumps are, so it is also
  // judged by what its leading coefficient would do over the spacing around it.
  const auto matters = [&](Index at) {
    const double least = kTolerance.drift / 10 * largest;
    if (piece_sizes_[at] > least) return true;
    double size = std::abs(rounded(pieces[at].polynomial[layout_.order]));
    const double spacing = spacing_around(model_, std::max(pieces[at].first_key, 1));
    for (Index power = 0; power < layout_.order; ++power) size *= spacing;
    return size > least;
  };
  Index first = 0;
  Index last = count(piece_sizes_) - 1;
  while (!matters(first)) ++first;
  while (!matters(last)) --last;
  pieces.resize(last + 2);
  pieces.erase(pieces.begin(), pieces.begin() + first);
  const auto is_outside = [&pieces](const Spline::Jump& jump) {
    return jump.key < pieces.front().first_key || jump.key > pieces.back().first_key;
  };
  spline.jumps.erase(std::remove_if(spline.jumps.begin(), spline.jumps.end(), is_outside),
                     spline.jumps.end());
  return largest;
}

void SplineBasis::solve_for_edge(Index position, Direction& out) {
  leaving_ = rows_[position];
  const Index key = layout_.key_of_row[leaving_];
  FlatStretches::Change unsealed{events_.end(), 0};
  flat_.unseal_around(leaving_, unsealed);
  update(unsealed);

  const Real amount = Real{1} / unit(leaving_);
  sources_.assign(1, {key, amount});
  fit_.solve(sources_, out.spline);
  out.spline.leaving_key = key;
  out.largest = trim(out.spline);
  const bool is_repeated = layout_.jump_rows.before[key + 1] > layout_.jump_rows.before[key] + 1;
  if (is_repeated) {  // the other rows at this key move with the leaving one
    std::vector<Spline::Jump>& jumps = out.spline.jumps;
    const auto is_later = [key](const Spline::Jump& jump) { return jump.key > key; };
    jumps.insert(std::partition_point(jumps.begin(), jumps.end(), is_later), {key, amount});
  }
  find_resolutions(out.spline);
  // The direction of a difference is large because its pieces are long, not because the basis is
  // ill-conditioned. A penalty's multiplier is judged against lambda, which grows likewise.
  const bool is_value = layout_.stations[key].degree == 0;
  const double longest = model_.is_constraint(leaving_) ? kTolerance.largest_direction : 1;
  out.amplification = is_value ? out.largest : std::min(out.largest, longest);
}

Real SplineBasis::source_unit(Index row) const {
  if (!model_.is_penalty_or_constraint(row)) return 1;
  const Index degree = model_.entries(row) - 1;
  return degree > layout_.order ? unit(row) : unit(row) * knot_factor(layout_.order, degree);
}

// The multipliers' spline sums the basic rows times their coefficients in the expansion, less the
// combination. So a row of the combination is a source with the opposite sign.
template <class Add>
void SplineBasis::add_source(Index row, Real factor, Add add) {
  const Index key = layout_.key_of_row[row];
  const Real amount = factor * source_unit(row);
  if (layout_.is_jump(key) && !events_.has(key)) {
    const Index basic = basic_row_at(key);
    add(layout_.position_of_row[basic], amount / unit(basic));
  } else if (!sources_.empty() && sources_.back().key == key) {
    sources_.back().amount -= amount;
  } else {
    sources_.push_back({key, -amount});
  }
}

// Solves for the multipliers' spline. Its jumps become the coefficients of the basic value rows.
void SplineBasis::solve_multipliers(Spline& out) {
  out.pieces.clear();
  out.jumps.clear();
  if (!std::exchange(is_dual_current_, true)) dual_.update(1, events_.end());
  if (!sources_.empty()) dual_.solve(sources_, out);
  if (layout_.constraint_runs.empty()) return;
  for (Spline::Jump& jump : out.jumps) {
    const Index row = layout_.stations[jump.key].row;
    jump.size =
        flat_.precedes_sealed(row) ? summed_multiplier(out, row) : jump.size / source_unit(row);
  }
}

Real SplineBasis::summed_multiplier(const Piece& piece, Index row) const {
  return (piece.polynomial * sum_weights(model_, row, piece.centre)).sum() / sum_unit(model_, row);
}

Real SplineBasis::summed_multiplier(const Spline& spline, Index row) const {
  const std::vector<Piece>& pieces = spline.pieces;
  const auto next = std::partition_point(pieces.begin(), pieces.end(), [&](const Piece& piece) {
    return piece.first_key <= layout_.key_of_row[row];
  });
  return next == pieces.begin() ? Real{0} : summed_multiplier(next[-1], row);
}

void SplineBasis::solve_transposed_for(const Combination& combination, Expansion& out) {
  const Index leaving_position = layout_.position_of_row[leaving_];
  Real& at_leaving = out.values[leaving_position];
  at_leaving = 0;
  out.scattered.clear();
  sources_.clear();
  sorted_ = combination;
  std::sort(sorted_.begin(), sorted_.end(), [this](const Term& a, const Term& b) {
    return layout_.key_of_row[a.row] < layout_.key_of_row[b.row];
  });
  // If a row repeats a basic jump row, that must be the leaving row, since the edge moves no other.
  for (const auto& [row, factor] : sorted_) {
    add_source(row, factor, [&](Index, Real weight) { at_leaving += weight; });
  }
  const bool is_repeated = at_leaving != 0;
  if (is_repeated) out.scattered.push_back(leaving_position);
  solve_multipliers(out.spline);
  for (const Spline::Jump& jump : out.spline.jumps) {
    out.scattered.push_back(layout_.position_of_row[layout_.stations[jump.key].row]);
    out.values[out.scattered.back()] = jump.size;
  }
  if (!is_repeated && layout_.is_jump(layout_.key_of_row[leaving_])) {
    at_leaving = summed_multiplier(out.spline, leaving_);
  }
}

Index SplineBasis::exchange(Index position, Index entering, const Direction& /*direction*/,
                            const Expansion& /*expansion*/) {
  const Index leaving_key = layout_.key_of_row[std::exchange(rows_[position], kVacant)];
  const Index entering_key = layout_.key_of_row[entering];
  rows_[layout_.position_of_row[entering]] = entering;
  if (leaving_key != entering_key) {
    events_.toggle(leaving_key);
    events_.toggle(entering_key);
    FlatStretches::Change change{leaving_key, leaving_key};
    change.include(entering_key);
    flat_.seal_around(entering, change);
    update(change);
  }
  return layout_.position_of_row[entering];
}

void SplineBasis::refine(Vector& theta) {
  sources_.clear();
  for (Index key = events_.after(0); key < events_.end(); key = events_.after(key)) {
    if (layout_.is_jump(key)) continue;
    const Index row = layout_.stations[key].row;
    sources_.push_back({key, model_.is_artificial(row) ? theta[first_point(model_, row)]
                                                       : model_.target[row] / unit(row)});
  }
  fit_.solve(sources_, spline_);
  evaluate_theta(theta);
  for (const auto& [key, value] : sources_) {
    if (layout_.stations[key].degree == 0)
      theta[first_point(model_, layout_.stations[key].row)] = value;
  }
  evaluate_penalties_and_constraints();
}

// Each point takes its value from the piece of the last knot at or before it.
void SplineBasis::evaluate_theta(Vector& theta) const {
  theta.setZero();
  const std::vector<Piece>& pieces = spline_.pieces;
  Index point = 0;
  for (Index at = 0; at + 1 < count(pieces); ++at) {
    const Index next = pieces[at + 1].first_key;
    for (; point < model_.columns &&
           (next == events_.end() || layout_.points[point] < layout_.centre(next));
         ++point) {
      if (layout_.points[point] >= pieces[at].centre) {
        theta[point] = pieces[at].about(layout_.points[point])[0];
      }
    }
  }
}

// The residuals come from the spline's coefficients, since differences of theta would lose most of
// their digits to cancellation.
void SplineBasis::evaluate_penalties_and_constraints() {
  for (Index row = model_.first_penalty; row < model_.first_artificial; ++row) {
    residuals_[row - model_.first_penalty] = {model_.target[row]};
  }
  find_resolutions(spline_);
  const Sequence& jump_rows = layout_.jump_rows;
  for (const auto& [key, size, resolution] : spline_.jumps) {
    for (Index at = jump_rows.before[key]; at < jump_rows.before[key + 1]; ++at) {
      const Index row = jump_rows.rows[at];
      residuals_[row - model_.first_penalty] = {-size * unit(row),
                                                tie_scale(unit(row), resolution)};
    }
  }
  const std::vector<Piece>& pieces = spline_.pieces;
  for (const Sequence& run : layout_.constraint_runs) {
    for (Index piece = 0; piece + 1 < count(pieces); ++piece) {
      const Index last = run.before[pieces[piece + 1].first_key];
      for (Index at = run.before[pieces[piece].first_key]; at < last; ++at) {
        const Index row = run.rows[at];
        Residual& residual = residuals_[row - model_.first_penalty];
        const Polynomial weights =
            value_weights(model_, layout_.key_of_row[row], pieces[piece].centre);
        residual.value -= (pieces[piece].polynomial * weights).sum() * unit(row);
        residual.tie_scale = tie_scale(unit(row), spline_.resolution(piece, run.degree));
      }
    }
  }
}

// Lists the places of the free knots within the spline from the last to the first, between `order`
// more on each side. Past the ends of the line they go on at the mean spacing. The jumps that are
// not listed get the resolution 0.
void SplineBasis::list_knots(Spline& spline) {
  const auto add_neighbours = [this](Index key, bool is_rising) {
    double place = is_rising ? layout_.points.back() : layout_.points.front();
    for (Index added = 0; added < layout_.order; ++added) {
      const auto is_inside = [&] { return key > 0 && key < events_.end(); };
      while (is_inside()) {
        key = is_rising ? events_.after(key) : events_.before(key);
        if (is_inside() && is_free_knot(model_, events_, key)) break;
      }
      knots_.push_back(is_inside() ? layout_.centre(key) : place += is_rising ? 1 : -1);
    }
  };
  knots_.clear();
  add_neighbours(spline.pieces.back().first_key, true);
  std::reverse(knots_.begin(), knots_.end());
  for (Spline::Jump& jump : spline.jumps) {
    jump.resolution = is_free_knot(model_, events_, jump.key) ? 1 : 0;
    if (jump.resolution > 0) knots_.push_back(layout_.centre(jump.key));
  }
  add_neighbours(spline.pieces.front().first_key, false);
}

// Each derivative of a B-spline divides its coefficients' differences by a span of knots: first of
// `order` intervals, then of one fewer, and so on. So those spans say how large a slope, a
// curvature or a jump a change of 1 in the fit can account for.
void SplineBasis::find_resolutions(Spline& spline) {
  if (spline.jumps.empty() && !layout_.has_shape) return;
  list_knots(spline);
  // The shortest run of so many intervals that ends no sooner than `latest`, and starts no later
  // than `earliest`.
  const auto shortest = [](const double* latest, const double* earliest, Index intervals) {
    double span = kUnbounded;
    for (const double* end = earliest - intervals; end <= latest; ++end) {
      span = std::min(span, *end - end[intervals]);
    }
    return span;
  };
  const double* knot = knots_.data() + layout_.order;  // the latest that has not been passed
  spline.resolutions.resize(layout_.has_shape ? spline.pieces.size() - 1 : 0);
  Index piece = count(spline.resolutions) - 1;
  const auto resolve_pieces_from = [&](Index key) {
    for (; piece >= 0 && spline.pieces[piece].first_key >= key; --piece) {
      double product = 1;
      for (Index degree = 1; degree <= layout_.order; ++degree) {
        product *= shortest(knot - 1, knot, layout_.order - degree + 1);
        spline.resolutions[piece][degree - 1] = 1 / product;
      }
    }
  };
  for (Spline::Jump& jump : spline.jumps) {
    resolve_pieces_from(jump.key);
    const bool is_listed = jump.resolution > 0;
    double product = 1;
    for (Index span = 1; span <= layout_.order; ++span) {
      product *= shortest(is_listed ? knot : knot - 1, knot, span);
    }
    jump.resolution = 1 / product;
    if (is_listed) ++knot;
  }
  resolve_pieces_from(0);
}

Residual SplineBasis::penalty_or_constraint_residual(Index row, const Vector& /*theta*/) const {
  return residuals_[row - model_.first_penalty];
}

// The gradient is a sum of large differences that cancel, so this solves from its terms instead.
Vector SplineBasis::multipliers(const Vector& /*gradient*/, const RowMultiplier& nonbasic) {
  Vector values = Vector::Zero(count(rows_));
  const auto add = [&](Index row) {
    const Real multiplier = nonbasic(row);
    if (multiplier == 0) return;
    add_source(row, -multiplier, [&](Index position, Real weight) { values[position] += weight; });
  };
  // The degenerate knots within a flat stretch have multipliers too, so here they must be events.
  flat_.unseal_all();
  is_dual_current_ &= !layout_.has_shape;
  const Sequence& jump_rows = layout_.jump_rows;
  sources_.clear();
  for (Index key = 1, at = 0; key < events_.end(); ++key) {
    if (!layout_.is_jump(key)) add(layout_.stations[key].row);
    for (; at < jump_rows.before[key + 1]; ++at) add(jump_rows.rows[at]);
  }
  solve_multipliers(spline_);
  for (const Spline::Jump& jump : spline_.jumps) {
    const Index row = layout_.stations[jump.key].row;
    const Index degree = layout_.stations[jump.key].degree;
    Real& value = values[layout_.position_of_row[row]] = jump.size;
    if (degree == 0) continue;
    // The multipliers of the degenerate knots over a constraint mostly cancel, and lambda would
    // magnify their rounding error. The sum over the earlier rows avoids that, so it is used if it
    // agrees.
    Real knots = 0;
    const Index last = std::min(first_point(model_, row), model_.shape.penalties - 1);
    for (Index at = std::max(last + degree - layout_.order - 1, 0); at <= last; ++at) {
      knots += abs(nonbasic(model_.first_penalty + at));
    }
    const Real sum = summed_multiplier(spline_, row);
    if (abs(value - sum) < kTolerance.drift * knots) value = sum;
  }
  const std::vector<Piece>& pieces = spline_.pieces;
  for (Index piece = 0; piece + 1 < count(pieces); ++piece) {
    const Index last = jump_rows.before[pieces[piece + 1].first_key];
    for (Index at = jump_rows.before[pieces[piece].first_key]; at < last; ++at) {
      values[layout_.first_summed_position + at] +=
          summed_multiplier(pieces[piece], jump_rows.rows[at]);
    }
  }
  if (layout_.has_shape) {
    flat_.seal_all();
    update({1, events_.end()});
  }
  return values;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION
