#pragma once
#include <cmath>

#include "predict/weights.h"

namespace firkin::predict {

/// A distance between two rows.
class Metric {
 public:
  Metric(const std::string& name, double p);

  bool is_cosine() const { return is_cosine_; }
  bool is_euclidean() const { return p_ == 2 && !is_cosine_; }
  /// Searches compare reduced distances, such as squares, which are in the same order.
  double reduce(double distance) const;
  double expand(double reduced) const;
  /// `gap(i)` is the difference in feature i. Not for the cosine.
  template <class Gap>
  double reduced(std::size_t features, Gap gap) const {
    double sum = 0;
    for (std::size_t i = 0; i < features; ++i) {
      const double size = std::abs(gap(i));
      sum = p_ == kInfinity ? std::max(sum, size)
                            : sum + (p_ == 2   ? size * size
                                     : p_ == 1 ? size
                                               : std::pow(size, p_));
    }
    return sum;
  }

 private:
  double p_;
  bool is_cosine_, is_squared_;
};

struct Neighbor {
  double distance;
  std::size_t point;
};

/// Finds the training rows that are near a row. Where several are equally near, scikit-learn's
/// choice depends on the order in which it meets them and on the shape of its heap, so both are
/// kept.
class NeighborSearch {
 public:
  using Visit = std::function<void(std::size_t row, std::span<Neighbor> found)>;

  /// `tree` is the estimator's KDTree or BallTree over the same points, if it has one.
  NeighborSearch(Table points, Metric metric, const std::optional<Value>& tree);

  std::size_t points() const { return count_; }
  std::size_t features() const { return features_; }

  /// From the nearest. `count` must be from 1 to `points()`.
  void nearest(const Table& rows, std::size_t count, const Visit& visit) const;
  /// In the order of the points.
  void within(const Table& rows, double radius, const Visit& visit) const;
  /// Gives the reduced distance to every point.
  void scan(const Table& rows, const Weights::Visit& visit) const;

 private:
  struct Node {
    std::size_t first, end;
    bool is_leaf;
    double radius;
  };

  void read_tree(const Value& tree);
  double reduced(std::span<const double> a, const double* b) const;
  double least_within(std::size_t node, std::span<const double> row) const;
  void descend(std::size_t node, double least, std::span<const double> row,
               std::span<Neighbor> heap) const;

  std::size_t count_, features_;
  Metric metric_;
  /// Only what the metric and the tree need is kept.
  Table points_;
  std::optional<Weights> weights_;
  std::vector<Node> nodes_;
  Positions order_;
  /// A k-d tree's lower corners and then its upper ones, or a ball tree's centres.
  Numbers bounds_;
};

}  // namespace firkin::predict
