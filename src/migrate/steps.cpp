#include "migrate/steps.h"

#include "graph/describe.h"
#include "migrate/sklearn/families.h"

namespace firkin::migration {
namespace {

std::string shown(const Part& part) { return describe(part.value().graph(), part.id()); }

Edit replacing(const std::string& name, const Given& from, const Given& to) {
  return [=](const Part& object) {
    if (const auto found = object.find(name); found && found->is(from)) object.set(name, to);
  };
}

}  // namespace

Step& Step::adds(const std::string& name, const Given& as_before) {
  added_.push_back(name);
  row([=](const Part& object) { object.set_default(name, as_before); });
  return down([=](const Part& object) {
    if (const auto found = object.find(name); found && !found->is(as_before)) {
      object.refuse(fmt::format("it uses {}={}, which that release lacks", name, shown(*found)));
    }
    object.drop(name);
  });
}

Step& Step::adds_for_fit(const std::string& name, const Given& as_before) {
  added_.push_back(name);
  row([=](const Part& object) { object.set_default(name, as_before); });
  return down([=](const Part& object) {
    if (const auto found = object.find(name); found && !found->is(as_before)) {
      object.note(fmt::format("{} was dropped, which matters only to a new fit", name));
    }
    object.drop(name);
  });
}

Step& Step::removes(const std::string& name, const Given& as_now) {
  removed_.push_back(name);
  drops(name);
  return down([=](const Part& object) { object.set_default(name, as_now); });
}

Step& Step::drops(const std::string& names) {
  return row([=](const Part& object) { object.drop(names); });
}

Step& Step::drops_going_down(const std::string& names) {
  return down([=](const Part& object) { object.drop(names); });
}

Step& Step::renames(const std::string& from, const std::string& to) {
  row([=](const Part& object) { object.rename(from, to); });
  return down([=](const Part& object) { object.rename(to, from); });
}

Step& Step::respells(const std::string& name, const Given& from, const Given& to) {
  return row(replacing(name, from, to)).down(replacing(name, to, from));
}

Step& Step::retires(const std::string& name, const Given& from, const Given& to) {
  return row(replacing(name, from, to));
}

Step& Step::introduces() {
  return down([](const Part& object) { object.refuse("that release does not have the class"); });
}

Step& Step::abandons(const std::string& way_out) {
  return row([=](const Part& object) { object.refuse("the class has been removed", way_out); });
}

Step& Step::up(Edit edit) {
  only_rows_ = false;
  return row(std::move(edit));
}

Step& Step::row(Edit edit) {
  up_.push_back(std::move(edit));
  return *this;
}

Step& Step::down(Edit edit) {
  down_.push_back(std::move(edit));
  return *this;
}

void Step::run_up(const Part& object) const {
  for (const Edit& edit : up_) edit(object);
}

void Step::run_down(const Part& object) const {
  for (std::size_t i = down_.size(); i-- > 0;) down_[i](object);
}

Step& Steps::at(Release release, std::string_view classes) {
  Step& step = steps_.emplace_back();
  for (const std::string_view name : words_of(classes)) {
    by_release_[release][std::string(name)].push_back(&step);
  }
  return step;
}

void Steps::compat(Compat compat) {
  std::string name = compat.name;
  compat_.emplace(std::move(name), std::move(compat));
}

const Compat* Steps::find_compat(std::string_view name) const {
  const auto found = compat_.find(name);
  return found != compat_.end() ? &found->second : nullptr;
}

const Steps& all_steps() {
  static const Steps steps = [] {
    Steps all;
    add_families(all);
    return all;
  }();
  return steps;
}

}  // namespace firkin::migration
