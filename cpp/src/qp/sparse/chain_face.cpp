#include "qp/sparse/chain_face.hpp"

#include <algorithm>

namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares {
namespace {

// A run of nodes with one value. A node without mass belongs to the piece before it.
struct Piece {
  [[nodiscard]] Affine value() const { return {total.base / mass, total.slope / mass}; }
  [[nodiscard]] double size() const { return terms / rounded(mass); }

  Index first_node, previous, next;
  Real mass;
  Affine total;  // the moment, and the pull of the two arcs at its ends
  double terms;  // the sum of the moments' magnitudes
};

}  // namespace

bool is_even_chain(const Network& network) {
  if (network.ground < 2 || count(network.arcs) != network.ground - 1) return false;
  const Network::Arc& first = network.arcs[0];
  Index node = 0;
  return first.price > 0 && (first.allows_upper || first.allows_lower) &&
         std::all_of(network.arcs.begin(), network.arcs.end(), [&](const Network::Arc& arc) {
           const Index tail = node++;
           return arc.tail == tail && arc.head == tail + 1 && arc.price == first.price &&
                  arc.allows_upper == first.allows_upper && arc.allows_lower == first.allows_lower;
         });
}

bool ChainFace::start() {
  const Network::Arc& any_arc = network_.arcs[0];
  side_.resize(status.size());
  added_curvature_.resize(status.size());
  std::vector<Piece> pieces;
  for (Index node = 0; node < network_.ground; ++node) {
    if (network_.mass[node] == 0) continue;
    const Index at = count(pieces);
    const Real moment = network_.moment[node];
    pieces.push_back({node, at - 1, at + 1, network_.mass[node], {moment}, abs(rounded(moment))});
    if (at == 0) continue;
    const Status side = pieces[at].value().base > pieces[at - 1].value().base ? kUpper : kLower;
    side_[node - 1] = any_arc.allows(side) ? side : opposite(side);
    pieces[at - 1].total.slope += side_[node - 1] * any_arc.price;
    pieces[at].total.slope -= side_[node - 1] * any_arc.price;
  }

  // For each piece, this holds the reciprocal of the lambda at which it meets the one before.
  EventQueue meetings;
  meetings.reset(count(pieces));
  Real now = kInfinity;
  Real lambda = 0;
  const auto find_meeting = [&](Index at) {
    if (at == 0 || at == count(pieces)) return;
    const Piece& right = pieces[at];
    const Piece& left = pieces[right.previous];
    const double side = side_[right.first_node - 1];
    const Affine gap{side * (right.value().base - left.value().base),
                     side * (right.value().slope - left.value().slope)};
    const bool is_closed = gap.at(lambda) <= kSquaresNoise / 4 * (left.size() + right.size());
    meetings.set(at, is_closed ? now : smaller(-gap.slope / gap.base, now));
  };
  for (Index at = 0; at < count(pieces); ++at) find_meeting(at);

  events.reset(count(status));
  while ((now = meetings.largest()) > 0) {
    lambda = now < kInfinity ? 1 / now : Real{0};
    const Index at = meetings.first_due(now, 0);
    const Piece& right = pieces[at];
    Piece& left = pieces[right.previous];
    const Real closing = right.value().slope - left.value().slope;
    const Real mass = left.mass + right.mass;
    events.set(right.first_node - 1, lambda);
    added_curvature_[right.first_node - 1] = closing * closing * (left.mass / mass) * right.mass;
    left.mass = mass;
    left.total = {left.total.base + right.total.base, left.total.slope + right.total.slope};
    left.terms += right.terms;
    left.next = right.next;
    if (right.next < count(pieces)) pieces[right.next].previous = right.previous;
    meetings.set(at, 0);
    find_meeting(right.previous);
    find_meeting(right.next);
  }
  std::fill(status.begin(), status.end(), kBasic);
  dimension = 1;
  return true;
}

void ChainFace::release(Index term) {
  status[term] = side_[term];
  curvature += added_curvature_[term];
  ++dimension;
  events.set(term, 0);
}

}  // namespace quantilepath::detail::QUANTILEPATH_PRECISION::squares
