#pragma once
#include "migrate/steps.h"
#include "migrate/workshop.h"

namespace firkin::migration {

/// Takes objects through the releases one at a time, and turns what steps throw into errors.
class Runner {
 public:
  Runner(Workshop& workshop, std::string installed)
      : workshop_(workshop), installed_(std::move(installed)) {}

  /// Runs `work` on behalf of `subject`.
  void attempt(const Subject& subject, const std::function<void()>& work);
  /// `subjects` are dated, with members before their owners.
  Migration run(std::vector<Subject> subjects);

 private:
  void cross(Release release, const Steps::ByClass& steps, bool upward);
  void apply(const Steps::ByClass& steps, const Subject& subject, bool upward);
  Migration report() const;

  Workshop& workshop_;
  std::string installed_;
  std::vector<Subject> subjects_;
  /// Objects that no step could migrate, but that an owner's later step may yet let go of.
  std::unordered_set<NodeId> failed_;
  struct Failure {
    NodeId id;
    std::string rest_of_message;
    bool is_corrupt;
  };
  std::vector<Failure> failures_;
};

}  // namespace firkin::migration
