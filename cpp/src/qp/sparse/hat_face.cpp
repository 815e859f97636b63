#include "qp/sparse/hat_face.hpp"

#include "base/precision_failure.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

Index row_at(const Model& model, Index point) { return model.first_penalty + point - 1; }

// The point at which a penalty or constraint reads the change of slope.
Index point_of(const Model& model, Index row) {
  return model.design.sparse.indices[model.begin(row) + 1];
}

// Such a row is this times the rise of the slope.
Real per_slope(const Model& model, Index row) {
  const std::vector<double>& points = model.plan.trend->points;
  const Index point = point_of(model, row);
  return (Real{points[point + 1]} - points[point]) * model.design.sparse.values[model.end(row) - 1];
}

double price_of_slope(const Model& model, Index point) {
  const Index row = row_at(model, point);
  return price(model, row) * std::abs(rounded(per_slope(model, row)));
}

// The one side that all the constraints allow, or kIdle if there are none.
Status side_of_shape(const Model& model) {
  if (!model.has_constraints()) return kIdle;
  return per_slope(model, model.first_constraint) > 0 ? kLower : kUpper;
}

// Whether the constraints, if any, just make the whole trend convex, or just make it concave.
bool has_one_curvature(const Model& model) {
  if (!model.has_constraints()) return true;
  if (!model.plan.trend->constraint_runs.empty() || model.shape.equalities > 0 ||
      model.shape.inequalities != model.shape.penalties) {
    return false;
  }
  for (Index row = model.first_constraint; row < model.first_equality; ++row) {
    if (point_of(model, row) != row - model.first_constraint + 1 ||
        (per_slope(model, row) > 0) != (side_of_shape(model) == kLower)) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool is_even_linear_trend(const Model& model) {
  if (!model.plan.trend || model.plan.trend->order != 1 || !has_one_curvature(model)) return false;
  const double first = price_of_slope(model, 1);
  for (Index point = 2; point < model.columns - 1; ++point) {
    if (!(std::abs(price_of_slope(model, point) - first) <= kSameRow * first)) return false;
  }
  return true;
}

HatFace::HatFace(const Model& model)
    : model_(model),
      series_(model),
      points_(model.plan.trend->points),
      end_(model.columns - 1),
      price_(price_of_slope(model, 1)),
      only_side_(side_of_shape(model)),
      kinks_(model.columns) {
  status.assign(model.columns, kBasic);
  status[0] = status[end_] = kIdle;
  const LineSums all = line_sums(series_, points_, 0, end_);
  typical_size_ = all.terms / rounded(all.squared_norm(1, 1));
}

Real HatFace::width(Index piece) const {
  return Real{points_[kinks_[piece].next]} - points_[piece];
}

// What the penalty adds to the moment at a piece's left end, and takes from that at its right end.
Real HatFace::pull(Index piece) const {
  return (sign_of(status[kinks_[piece].next]) - sign_of(status[piece])) * price_ / width(piece);
}

namespace {

// Eliminates the value at the near end of a piece, given all equations of that end. This changes
// `far`, the piece's own equation of its other end. Returns whether that differs from `stored`.
template <class Equation>
bool eliminate(const Equation& near, Real cross_mass, Equation far, Equation& stored) {
  if (near.mass > 0) {
    const Real ratio = cross_mass / near.mass;
    far = {
        larger(far.mass - ratio * cross_mass, 0),
        {far.moment.base - ratio * near.moment.base, far.moment.slope - ratio * near.moment.slope}};
  }
  const Equation old = std::exchange(stored, far);
  return old.mass != far.mass || old.moment.base != far.moment.base ||
         old.moment.slope != far.moment.slope;
}

}  // namespace

bool HatFace::pass_right(Index piece) {
  const LineSums& sums = kinks_[piece].sums;
  const auto [mass, moment] = kinks_[piece].from_left;
  const Real its_pull = pull(piece);
  return eliminate<Equation>(
      {mass + sums.left_mass, {moment.base + sums.left_moment, moment.slope + its_pull}},
      sums.cross_mass, {sums.right_mass, {sums.right_moment, -its_pull}},
      kinks_[kinks_[piece].next].from_left);
}

bool HatFace::pass_left(Index piece) {
  const LineSums& sums = kinks_[piece].sums;
  const auto [mass, moment] = kinks_[kinks_[piece].next].from_right;
  const Real its_pull = pull(piece);
  return eliminate<Equation>(
      {mass + sums.right_mass, {moment.base + sums.right_moment, moment.slope - its_pull}},
      sums.cross_mass, {sums.left_mass, {sums.left_moment, its_pull}}, kinks_[piece].from_right);
}

void HatFace::find_value(Index kink) {
  const Equation& left = kinks_[kink].from_left;
  const Equation& right = kinks_[kink].from_right;
  const Real mass = left.mass + right.mass;
  if (!(mass > 0)) throw PrecisionFailure(Cause::kSingularBasis, "no data fix a kink of the trend");
  kinks_[kink].value = {(left.moment.base + right.moment.base) / mass,
                        (left.moment.slope + right.moment.slope) / mass};
}

void HatFace::find_values() {
  for (Index piece = 0; piece < end_; piece = kinks_[piece].next) pass_right(piece);
  kinks_[end_].from_right = {series_.mass[end_], {series_.moment[end_]}};
  for (Index kink = end_; kink >= 0; kink = kinks_[kink].previous) {
    if (kink < end_) pass_left(kink);
    find_value(kink);
  }
}

// Works out all kinks from the statuses.
void HatFace::link_kinks() {
  for (Index piece = 0, point = 1; point <= end_; ++point) {
    if (status[point] == kBasic && point < end_) continue;
    kinks_[piece].next = point;
    kinks_[point].previous = piece;
    kinks_[piece].sums = line_sums(series_, points_, piece, point);
    piece = point;
  }
  find_values();
}

// Calls visit(point, value) along a piece, without its last point.
template <class Visit>
void HatFace::for_each_value(Index piece, Real lambda, Visit visit) const {
  const Index last = kinks_[piece].next;
  const Real at_first = kinks_[piece].value.at(lambda);
  const Real slope = (kinks_[last].value.at(lambda) - at_first) / width(piece);
  for (Index point = piece; point < last; ++point) {
    visit(point, at_first + slope * (Real{points_[point]} - points_[piece]));
  }
}

// Writes them by point, for a unit change of slope.
void HatFace::find_multipliers(Index piece, Real lambda, std::vector<Real>& out) const {
  const Index last = kinks_[piece].next;
  for_each_value(piece, lambda, [&](Index point, Real value) {
    out[point] = series_.moment[point] - series_.mass[point] * value;
  });
  sum_twice(points_, piece, last, out);
  out[piece] = lambda * price_ * sign_of(status[piece]);
  const Real tilt = lambda * pull(piece);
  for (Index point = piece + 1; point < last; ++point) {
    out[point] += out[piece] + tilt * (Real{points_[point]} - points_[piece]);
  }
}

// A constraint takes the part of a multiplier that passes the penalty's bound towards the side that
// it forbids.
void HatFace::write_rows(Index point, Real multiplier, Real lambda, PrimalDual& out) const {
  const auto write = [&](Index row, Real share) {
    const Real scale = per_slope(model_, row);
    out.multipliers[row - model_.first_penalty] = share / scale;
    out.status[row] =
        is_nonbasic(status[point]) && scale < 0 ? opposite(status[point]) : status[point];
  };
  const Index row = row_at(model_, point);
  if (only_side_ != kIdle) {
    const double forbidden = -sign_of(only_side_);
    const Real rest = forbidden * larger(forbidden * multiplier - lambda * price_, 0);
    write(row + model_.shape.penalties, rest);
    multiplier -= rest;
  }
  write(row, multiplier);
}

PrimalDual HatFace::solve(Real lambda) {
  link_kinks();
  PrimalDual out(model_);
  std::vector<Real> multipliers(model_.columns);
  for (Index piece = 0; piece < end_; piece = kinks_[piece].next) {
    find_multipliers(piece, lambda, multipliers);
    for_each_value(piece, lambda, [&](Index point, Real value) {
      out.theta[point] = value + series_.origin;
      if (point > 0) write_rows(point, multipliers[point], lambda, out);
    });
  }
  out.theta[end_] = kinks_[end_].value.at(lambda) + series_.origin;
  return out;
}

Affine HatFace::fall_of_slope(Index kink) const {
  const Index previous = kinks_[kink].previous;
  const Affine& before = kinks_[previous].value;
  const Affine& here = kinks_[kink].value;
  const Affine& after = kinks_[kinks_[kink].next].value;
  return {(here.base - before.base) / width(previous) - (after.base - here.base) / width(kink),
          (here.slope - before.slope) / width(previous) - (after.slope - here.slope) / width(kink)};
}

// The size of the terms that a piece's residuals are made of. Other pieces pass their errors on.
double HatFace::size_of(Index piece) const {
  const Kink& first = kinks_[piece];
  const double data = first.sums.terms;
  return typical_size_ +
         std::max(abs(rounded(first.value.base)), abs(rounded(kinks_[first.next].value.base))) +
         (data > 0 ? data / rounded(first.sums.squared_norm(1, 1)) : 0);
}

// It is well below the kink that any release makes, so a point never comes straight back.
double HatFace::kink_noise(Index kink) const {
  const Index previous = kinks_[kink].previous;
  return kSquaresNoise / 4 *
         (size_of(previous) / rounded(width(previous)) + size_of(kink) / rounded(width(kink)));
}

bool HatFace::is_tight(Index term, Real lambda) const {
  return status[term] != kIdle && abs(fall_of_slope(term).at(lambda)) <= kink_noise(term);
}

void HatFace::find_joining(Index kink) {
  if (status[kink] == kIdle) return;
  const Affine fall = fall_of_slope(kink);
  const double side = sign_of(status[kink]);
  const double noise = kink_noise(kink);
  const Real wrong = -side * fall.base;
  events.set(kink, wrong > noise ? crossing(wrong, side * fall.slope) : Real{0});
  if (abs(wrong) <= noise) doubtful.push_back(kink);
}

// By how much a multiplier passes its bound, at the lambda of the first event found so far.
Real HatFace::excess(const Probe& probe, Status side) const {
  return side == kUpper ? probe.base - found_.lambda * probe.upper_slack
                        : -probe.base - found_.lambda * probe.lower_slack;
}

// Within a block the multiplier is its chord plus the residuals summed twice. Those are the
// residuals of the block's own line, plus the masses times the distance of the trend from that.
bool HatFace::may_leave(const BlockTree::Block& block, const Probe& first, const Probe& last,
                        Status side) const {
  const auto most_above_chord = [&](Real lambda) {
    const Real distance = larger(side * (block.at_first - first.value.at(lambda)),
                                 side * (block.at_last - last.value.at(lambda)));
    return (side == kUpper ? block.most : -block.least) + larger(distance, 0) * block.most_of_mass;
  };
  return allows(side) &&
         larger(excess(first, side), excess(last, side)) + most_above_chord(found_.lambda) > 0 &&
         larger(side * first.base - first.noise, side * last.base - last.noise) +
                 most_above_chord(0) >
             0;
}

void HatFace::search(Index block, const Probe& first, const Probe& last) {
  const BlockTree::Block& whole = (*blocks_)[block];
  if (whole.left < 0 || found_.lambda >= due) return;
  if (whole.has_bounds && !may_leave(whole, first, last, kUpper) &&
      !may_leave(whole, first, last, kLower)) {
    return;
  }
  const LineSums& before = (*blocks_)[whole.left].sums;
  const LineSums& after = (*blocks_)[whole.right].sums;
  const Shares shares(points_, whole.first, whole.middle, whole.last);
  // A unit residual at the middle raises its multiplier above the chord by this much.
  const Real lever = shares.left * (Real{points_[whole.middle]} - points_[whole.first]);
  const Affine value{shares.between(first.value.base, last.value.base),
                     shares.between(first.value.slope, last.value.slope)};
  const Real residual = before.right_residual(first.value.base, value.base) +
                        after.left_residual(value.base, last.value.base);
  const Real mass = before.right_mass + after.left_mass;
  const Real fall = lever * (before.cross_mass * first.value.slope + mass * value.slope +
                             after.cross_mass * last.value.slope);
  const Real noise = lever * (before.cross_mass + mass + after.cross_mass) * found_.noise_per_mass;
  const Probe middle{value, shares.between(first.base, last.base) + lever * residual,
                     shares.between(first.upper_slack, last.upper_slack) + fall,
                     shares.between(first.lower_slack, last.lower_slack) - fall,
                     rounded(shares.between(first.noise, last.noise) + noise)};

  const Status side = middle.base > 0 ? kUpper : kLower;
  if (allows(side) && abs(middle.base) > middle.noise && excess(middle, side) > 0) {
    found_.lambda =
        crossing(abs(middle.base), side == kUpper ? middle.upper_slack : middle.lower_slack);
    found_.point = whole.middle;
    found_.side = side;
    if (found_.lambda >= due) return;
  }
  const bool left_goes_first = excess(first, side) > excess(last, side);
  if (left_goes_first) search(whole.left, first, middle);
  search(whole.right, middle, last);
  if (!left_goes_first) search(whole.left, first, middle);
}

void HatFace::find_leaving(Index piece) {
  Kink& first = kinks_[piece];
  const auto probe_at = [this](Index kink) {
    const double side = sign_of(status[kink]);
    return Probe{kinks_[kink].value, 0, price_ * (1 - side), price_ * (1 + side), 0};
  };
  found_ = {0, -1, kUpper, kSquaresNoise * size_of(piece)};
  if (first.next > piece + 1) {
    search(blocks_->cover(piece, first.next), probe_at(piece), probe_at(first.next));
  }
  if (first.leaving >= 0 && first.leaving != found_.point) events.set(first.leaving, 0);
  first.leaving = found_.point;
  first.leaving_side = found_.side;
  if (first.leaving >= 0) {
    events.set(first.leaving, found_.lambda);
    kinks_[first.leaving].previous = piece;
  }
  curvature -= first.curvature;
  curvature += first.curvature =
      first.sums.squared_norm(first.value.slope, kinks_[first.next].value.slope);
}

// The pieces between these two kinks are new.
void HatFace::update(Index first, Index last) {
  for (Index piece = first; piece < last; piece = kinks_[piece].next) {
    kinks_[piece].sums = (*blocks_)[blocks_->cover(piece, kinks_[piece].next)].sums;
    pass_right(piece);
  }
  for (Index kink = last; kink > first;) pass_left(kink = kinks_[kink].previous);
  while (last < end_ && pass_right(last)) last = kinks_[last].next;
  while (first > 0 && pass_left(kinks_[first].previous)) first = kinks_[first].previous;

  const auto end_curvature = [this] {
    return series_.mass[end_] * kinks_[end_].value.slope * kinks_[end_].value.slope;
  };
  const Real end_before = end_curvature();
  for (Index kink = last; kink >= first; kink = kinks_[kink].previous) find_value(kink);
  curvature += end_curvature() - end_before;
  first = std::max(kinks_[first].previous, 0);
  if (last < end_) last = kinks_[last].next;
  for (Index piece = first; piece < last; piece = kinks_[piece].next) {
    find_joining(piece);
    find_leaving(piece);
  }
  find_joining(last);
}

bool HatFace::start() {
  blocks_ = std::make_unique<BlockTree>(series_, points_);
  events.reset(count(status));
  link_kinks();
  update(0, end_);
  dimension = 2;
  return true;
}

void HatFace::release(Index term) {
  const Index first = kinks_[term].previous;
  const Index last = kinks_[first].next;
  status[term] = kinks_[first].leaving_side;
  kinks_[term] = {};
  kinks_[term].previous = first;
  kinks_[term].next = last;
  kinks_[first].next = kinks_[last].previous = term;
  kinks_[first].leaving = -1;
  ++dimension;
  update(first, last);
}

bool HatFace::bind(Index term) {
  const Kink& kink = kinks_[term];
  status[term] = kBasic;
  events.set(term, 0);
  if (kink.leaving >= 0) events.set(kink.leaving, 0);
  curvature -= kink.curvature;
  kinks_[kink.previous].next = kink.next;
  kinks_[kink.next].previous = kink.previous;
  --dimension;
  update(kink.previous, kink.next);
  return true;
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
