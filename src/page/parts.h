#pragma once
#include <functional>

#include "models/value.h"
#include "page/html.h"

// The sections of the page that show the model itself.

namespace firkin::page {

/// An estimator, a layer or some other object that the diagram shows.
struct Part {
  Value value;
  std::string path;  ///< Printable.
  /// Printable names for its input's columns, where they are known.
  std::vector<std::string> features;
  /// It is one of many alike, which their ensemble's figures stand for.
  bool is_member = false;

  std::string feature(std::size_t index) const {
    return index < features.size() ? features[index] : fmt::format("x[{}]", index);
  }
  /// Its class and path.
  Html caption() const;
};

/// Draws the model, and lists what it drew.
Html diagram(const Value& model, std::vector<Part>& parts);

Html trees(const Part& part);
Html importances(const Part& part);
Html coefficients(const Part& part);
Html support_vectors(const Part& part);
Html histograms(const Value& model);
/// Where the bytes of arrays and long texts are in the model.
Html sizes_by_path(const Graph& graph);

/// Runs `read`, and says whether it found what it expected. An odd part only loses its figure.
bool attempt(const std::function<void()>& read);

}  // namespace firkin::page
