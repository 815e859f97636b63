#include "qp/sparse/local_homotopy.hpp"

#include <algorithm>

#include "base/precision_failure.hpp"
#include "qp/knots.hpp"
#include "qp/solver.hpp"

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

// Between knots, with q the face's curvature, the penalty has the slope -q in lambda and the loss
// has the slope lambda q. So both are sums of positive terms, and no knot reads all the data.
class LocalHomotopy {
 public:
  LocalHomotopy(const Model& model, LocalFace& face, const PathOptions& options, Monitor& monitor,
                least_squares::Knots& knots)
      : model_(model),
        face_(face),
        options_(options),
        monitor_(monitor),
        knots_(knots),
        unit_(squares_lambda_unit(model)),
        lambda_max_(options.lambda_max / unit_) {}

  void run() {
    for (const Index term : std::exchange(face_.doubtful, {})) {
      if (face_.status[term] != kBasic) face_.bind(term);
    }
    knots_.first_status.assign(face_.status.begin(), face_.status.end());
    while (!pass_knot()) monitor_.tick();
    double excess = 0;
    for (Index knot = count(knots_.loss) - 1; knot >= 0; --knot) {
      excess += std::exchange(knots_.loss[knot], excess);
    }
  }

 private:
  [[nodiscard]] double last_lambda() const {
    const double first = knots_.lambdas.empty() ? 0 : knots_.lambdas[0];
    return std::max(options_.lambda_min, options_.lambda_min_ratio * first) / unit_;
  }

  // Goes down to the next knot and makes its pivots. Returns whether the path ends there.
  bool pass_knot() {
    const double stop = lambda_ > lambda_max_ ? lambda_max_ : last_lambda();
    const Real next = face_.events.largest();
    move_to(next > stop + stop * kTolerance.same_knot ? next : Real{stop});
    const Index df_above = face_.dimension;
    const bool is_last = lambda_ <= last_lambda();
    bind_tight_terms(is_last);
    const Index df = face_.dimension;
    const Offset log_end = static_cast<Offset>(knots_.log_row.size());
    if (!is_last) pivot_until_optimal();
    // Faces of one dimension that contain one another are the same face.
    const bool bends = df != df_above || df != face_.dimension;
    has_bent_ |= bends;
    if (is_last || (lambda_ <= lambda_max_ && (knots_.lambdas.empty() ? has_bent_ : bends))) {
      record_knot(df, df_above, log_end);
    }
    return !knots_.lambdas.empty() &&
           (lambda_ <= last_lambda() || face_.dimension > options_.max_df);
  }

  void move_to(Real lambda) {
    if (has_bent_) {
      const Real rise = larger(face_.curvature, 0) * (lambda_ - lambda);
      penalty_ += rise;
      loss_drop_ += rise * (lambda_ + lambda) / 2;
    }
    lambda_ = lambda;
    face_.due = lambda > 0 ? lambda - lambda * kTolerance.same_knot : Real{kInfinity};
  }

  // This gives the smallest face through the knot, which has its df and gives its zeros exactly.
  void bind_tight_terms(bool is_last) {
    std::vector<Index> tight;
    for (Index term = -1; (term = face_.events.first_due(face_.due, term + 1)) >= 0;) {
      if (face_.status[term] != kBasic) tight.push_back(term);
    }
    // A term that only touches zero at the end has no event.
    for (Index term = 0; is_last && term < count(face_.status); ++term) {
      if (face_.status[term] != kBasic && face_.is_tight(term, lambda_)) tight.push_back(term);
    }
    for (const Index term : tight) {
      monitor_.tick();
      if (face_.status[term] != kBasic && face_.bind(term)) log(term);
    }
  }

  // Ties are taken in random order, which splits a long piece evenly. Only the order of least index
  // (Bland's rule) rules out cycling, so that takes over if the pivots go on for long.
  void pivot_until_optimal() {
    const Index terms = count(face_.status);
    for (Offset pivots = 0; pivots < 1000 + Offset{100} * terms; ++pivots) {
      const bool is_random = pivots < Offset{10} * terms;
      const Index from = is_random ? static_cast<Index>(random_.uniform() * terms) : 0;
      Index term = face_.events.first_due(face_.due, from);
      if (term < 0) term = face_.events.first_due(face_.due, 0);
      if (term < 0) {
        if (bind_degenerate_term()) continue;
        return;
      }
      if (face_.status[term] == kBasic) {
        face_.release(term);
      } else if (!face_.bind(term)) {
        throw PrecisionFailure(Cause::kLostFeasibility, "a row that cannot move is violated");
      }
      log(term);
      monitor_.tick();
    }
    throw PrecisionFailure(Cause::kStall, "the path cycles at a knot");
  }

  // A term that stays at zero joins the working set, so that the face's dimension is df.
  bool bind_degenerate_term() {
    while (!face_.doubtful.empty()) {
      const Index term = face_.doubtful.back();
      face_.doubtful.pop_back();
      if (face_.status[term] != kBasic && face_.is_tight(term, 0) &&
          face_.is_tight(term, lambda_) && face_.bind(term)) {
        log(term);
        return true;
      }
    }
    return false;
  }

  void log(Index term) {
    knots_.log_lambda.push_back(rounded(lambda_) * unit_);
    knots_.log_row.push_back(term);
    knots_.log_status.push_back(face_.status[term]);
  }

  // Until the end, `loss` holds the drop since the knot before.
  void record_knot(Index df, Index df_above, Offset log_end) {
    append_knot(knots_, rounded(lambda_) * unit_, df, df_above);
    knots_.loss.push_back(rounded(std::exchange(loss_drop_, 0)) * squares_loss_unit(model_));
    knots_.penalty.push_back(rounded(penalty_) * squares_penalty_unit(model_));
    knots_.intercept.push_back(0);
    knots_.log_ends.push_back(log_end);
  }

  const Model& model_;
  LocalFace& face_;
  const PathOptions& options_;
  Monitor& monitor_;
  least_squares::Knots& knots_;
  const double unit_;  // of lambda
  const double lambda_max_;
  Random random_;

  Real lambda_ = kInfinity;
  Real penalty_ = 0;
  Real loss_drop_ = 0;
  bool has_bent_ = false;  // whether the solution has left that of infinite lambda
};

}  // namespace

void follow_locally(const Model& model, LocalFace& face, const PathOptions& options,
                    Monitor& monitor, least_squares::Knots& knots) {
  LocalHomotopy(model, face, options, monitor, knots).run();
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
