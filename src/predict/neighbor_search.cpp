#include "predict/neighbor_search.h"

#include <algorithm>

#include "graph/text.h"
#include "models/elements.h"
#include "models/neighbors_tree.h"

namespace firkin::predict {
namespace {

/// Replaces the farthest of a max-heap, unless `offered` is as far.
void offer(std::span<Neighbor> heap, Neighbor offered) {
  if (!(offered.distance < heap[0].distance)) return;
  std::size_t at = 0;
  for (std::size_t child = 1; child < heap.size(); child = 2 * at + 1) {
    if (child + 1 < heap.size() && heap[child + 1].distance > heap[child].distance) ++child;
    if (offered.distance >= heap[child].distance) break;
    heap[at] = heap[child];
    at = child;
  }
  heap[at] = offered;
}

}  // namespace

Metric::Metric(const std::string& name, double p)
    : p_(p), is_cosine_(name == "cosine"), is_squared_(name == "sqeuclidean") {
  if (name == "euclidean" || name == "l2" || is_squared_) {
    p_ = 2;
  } else if (name == "manhattan" || name == "cityblock" || name == "l1" || is_cosine_) {
    p_ = 1;
  } else if (name == "chebyshev" || name == "infinity") {
    p_ = kInfinity;
  } else if ((name != "minkowski" && name != "p") || !(p > 0)) {
    unchecked("its metric {} has no native form", name.empty() ? "function" : firkin::quoted(name));
  }
}

double Metric::reduce(double distance) const {
  if (p_ == 1 || p_ == kInfinity || is_squared_) return distance;
  return p_ == 2 ? distance * distance : std::pow(distance, p_);
}

double Metric::expand(double reduced) const {
  if (p_ == 1 || p_ == kInfinity || is_squared_) return reduced;
  return p_ == 2 ? std::sqrt(reduced) : std::pow(reduced, 1 / p_);
}

NeighborSearch::NeighborSearch(Table points, Metric metric, const std::optional<Value>& tree)
    : count_(points.rows), features_(points.columns), metric_(metric) {
  if (count_ == 0) invalid("it has no points");
  const bool by_products = metric.is_euclidean() || metric.is_cosine();
  if (by_products) weights_.emplace(Weights::of_rows(points));
  if (tree || !by_products) points_ = std::move(points);
  if (tree) read_tree(*tree);
}

void NeighborSearch::read_tree(const Value& tree) {
  class_of(tree);
  const NeighborsTreeView view(tree);
  if (points_.form != Table::Form::Dense || metric_.is_cosine() ||
      std::cmp_not_equal(view.points(), count_) || std::cmp_not_equal(view.features(), features_)) {
    invalid("its tree is not of its points");
  }
  order_ = positions(view.order(), count_);
  bounds_ = numbers(view.bounds());
  const Elements nodes(view.nodes());
  const auto first = nodes.field<std::int64_t>("idx_start", "<i8");
  const auto end = nodes.field<std::int64_t>("idx_end", "<i8");
  const auto is_leaf = nodes.field<std::int64_t>("is_leaf", "<i8");
  const auto radius = nodes.field<double>("radius", "<f8");
  for (std::int64_t i = 0; i < nodes.size(); ++i)
    nodes_.push_back({std::size_t(first[i]), std::size_t(end[i]), is_leaf[i] != 0, radius[i]});
}

double NeighborSearch::reduced(std::span<const double> a, const double* b) const {
  return metric_.reduced(features_, [&](std::size_t i) { return a[i] - b[i]; });
}

double NeighborSearch::least_within(std::size_t node, std::span<const double> row) const {
  const double* low = &bounds_[node * features_];
  if (bounds_.size() == nodes_.size() * features_)
    return metric_.reduce(std::max(0.0, metric_.expand(reduced(row, low)) - nodes_[node].radius));
  const double* high = low + nodes_.size() * features_;
  return metric_.reduced(
      features_, [&](std::size_t i) { return std::max({low[i] - row[i], row[i] - high[i], 0.0}); });
}

void NeighborSearch::descend(std::size_t node, double least, std::span<const double> row,
                             std::span<Neighbor> heap) const {
  if (least > heap[0].distance) return;
  if (nodes_[node].is_leaf) {
    for (std::size_t i = nodes_[node].first; i < nodes_[node].end; ++i)
      offer(heap, {reduced(row, points_[order_[i]].data()), order_[i]});
    return;
  }
  std::pair near(least_within(2 * node + 1, row), 2 * node + 1);
  std::pair far(least_within(2 * node + 2, row), 2 * node + 2);
  if (far.first < near.first) std::swap(near, far);
  descend(near.second, near.first, row, heap);
  descend(far.second, far.first, row, heap);
}

void NeighborSearch::scan(const Table& rows, const Weights::Visit& visit) const {
  if (metric_.is_euclidean())
    return weights_->for_each_row(Weights::Measure::SquaredDistance, rows, visit);
  if (metric_.is_cosine()) {
    return weights_->for_each_row(
        Weights::Measure::Product, rows, [&](std::size_t row, std::span<double> each) {
          const double own = squared_norm(stored_in(rows, row));
          for (std::size_t i = 0; i < count_; ++i) {
            const double lengths = std::sqrt(own * weights_->squared_norms()[i]);
            each[i] = std::clamp(1 - (lengths == 0 ? 0 : each[i] / lengths), 0.0, 2.0);
          }
          visit(row, each);
        });
  }
  Numbers distances(count_), own(features_), other(features_);
  const auto spelled_out = [](const Table& table, std::size_t row,
                              Numbers& room) -> std::span<const double> {
    if (table.form == Table::Form::Dense) return table[row];
    std::ranges::fill(room, 0);
    for_each_stored(table, row, [&](std::size_t column, double value) { room[column] = value; });
    return room;
  };
  for (std::size_t row = 0; row < rows.rows; ++row) {
    const auto values = spelled_out(rows, row, own);
    for (std::size_t i = 0; i < count_; ++i)
      distances[i] = reduced(values, spelled_out(points_, i, other).data());
    visit(row, distances);
  }
}

void NeighborSearch::nearest(const Table& rows, std::size_t count, const Visit& visit) const {
  expect_columns(rows, features_);
  std::vector<Neighbor> heap;
  const auto search = [&](std::size_t row, auto fill) {
    heap.assign(count, {kInfinity, 0});
    fill();
    std::ranges::sort(heap, {},
                      [](const Neighbor& it) { return std::pair(it.distance, it.point); });
    for (Neighbor& each : heap) each.distance = metric_.expand(each.distance);
    visit(row, heap);
  };
  if (nodes_.empty() || rows.form != Table::Form::Dense) {
    return scan(rows, [&](std::size_t row, std::span<double> distances) {
      search(row, [&] {
        for (std::size_t i = 0; i < count_; ++i) offer(heap, {distances[i], i});
      });
    });
  }
  for (std::size_t row = 0; row < rows.rows; ++row)
    search(row, [&] { descend(0, 0, rows[row], heap); });
}

void NeighborSearch::within(const Table& rows, double radius, const Visit& visit) const {
  const double limit = metric_.reduce(radius);
  std::vector<Neighbor> found;
  scan(expect_columns(rows, features_), [&](std::size_t row, std::span<double> distances) {
    found.clear();
    for (std::size_t i = 0; i < count_; ++i) {
      // A tree's own sum decides what is on the very edge.
      const bool is_close =
          !nodes_.empty() && rows.form == Table::Form::Dense && distances[i] <= limit * (1 + 1e-9);
      const double distance = is_close ? reduced(rows[row], points_[i].data()) : distances[i];
      if (distance <= limit) found.push_back({metric_.expand(distance), i});
    }
    visit(row, found);
  });
}

}  // namespace firkin::predict
