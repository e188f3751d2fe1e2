#pragma once
#include <deque>
#include <functional>
#include <map>

#include "migrate/maker.h"
#include "migrate/part.h"

namespace firkin::migration {

using Edit = std::function<void(const Part& object)>;

/// What one release changed in some classes. Going up, the edits run in the order written; going
/// down, in reverse. Nothing goes down from 1.3 or before, so only later steps need the way back.
/// Every edit also meets objects that were never fitted.
class Step {
 public:
  /// A new parameter or attribute, with the value that gives the old behaviour. Going down, any
  /// other value is refused.
  Step& adds(const std::string& name, const Given& as_before);
  /// Likewise, but a fitted model's answers do not depend on it, so any value can go down.
  Step& adds_for_fit(const std::string& name, const Given& as_before);
  /// A parameter that is gone. Going down it gets the value `as_now`.
  Step& removes(const std::string& name, const Given& as_now);
  /// Attributes that are gone, separated by spaces. Going down they stay absent.
  Step& drops(const std::string& names);
  /// New attributes that the older release has no use for. Going up they stay absent.
  Step& drops_going_down(const std::string& names);
  Step& renames(const std::string& from, const std::string& to);
  /// A parameter's value is spelled in a new way, and only that.
  Step& respells(const std::string& name, const Given& from, const Given& to);
  /// A parameter's value is gone, and going up becomes one that both releases have.
  Step& retires(const std::string& name, const Given& from, const Given& to);
  /// The classes are new, so nothing can go down.
  Step& introduces();
  /// The classes are gone. `way_out` is a sentence.
  Step& abandons(const std::string& way_out);
  Step& up(Edit edit);
  Step& down(Edit edit);

  void run_up(const Part& object) const;
  void run_down(const Part& object) const;
  /// Names that `adds`, `adds_for_fit` and `removes` were given, which date an object.
  const std::vector<std::string>& added() const { return added_; }
  const std::vector<std::string>& removed() const { return removed_; }
  /// Whether going up changes nothing in an object that is already past this step.
  bool can_repeat() const { return only_rows_; }

 private:
  Step& row(Edit edit);

  bool only_rows_ = true;
  std::vector<Edit> up_;
  std::vector<Edit> down_;
  std::vector<std::string> added_;
  std::vector<std::string> removed_;
};

/// A subclass in `firkin.compat` that keeps a behaviour which its base has lost.
struct Compat {
  std::string module;
  std::string name;
  std::string base_module;
  std::string base;
  /// What it keeps, to follow the word "keeps": "the SAMME.R algorithm".
  std::string keeps;
};

/// All the steps, by release and class. In each release an object's members go before it.
class Steps {
 public:
  using ByClass = std::map<std::string, std::vector<const Step*>, std::less<>>;
  static constexpr std::string_view kEveryEstimator = "*";

  /// A new step, for what `release` changed. `classes` are separated by spaces, and named without
  /// their modules; nothing is inherited. A compat class has its base's steps and then its own.
  ///
  /// Only estimators say which release saved them. Other objects take their owner's, and with no
  /// owner they get every step upward, so their steps must go by what they find.
  Step& at(Release release, std::string_view classes);
  void compat(Compat compat);

  const std::map<Release, ByClass>& by_release() const { return by_release_; }
  const Compat* find_compat(std::string_view name) const;

 private:
  std::deque<Step> steps_;
  std::map<Release, ByClass> by_release_;
  std::map<std::string, Compat, std::less<>> compat_;
};

/// Made on first use.
const Steps& all_steps();

}  // namespace firkin::migration
