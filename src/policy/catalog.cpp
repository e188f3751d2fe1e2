#include "policy/catalog.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>
#include <sstream>

#include "policy/catalog_texts.h"

namespace firkin {
namespace {

using Json = nlohmann::json;

std::vector<std::string> split_words(const Json& text) {
  std::vector<std::string> words;
  std::istringstream stream(text.get<std::string>());
  for (std::string word; stream >> word;) words.push_back(std::move(word));
  return words;
}

/// Held while an entry is worked out. A child of `fork` must not inherit it locked.
std::mutex& entries_mutex() {
  static std::mutex mutex;
  constexpr auto kUnlock = [] { mutex.unlock(); };
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork([] { mutex.lock(); }, kUnlock, kUnlock);
  return mutex;
}

/// The files of the catalog that are named after one library, such as `sklearn.json` and
/// `sklearn.ensemble.json`. Each may add to the types and bases of the others.
class Library {
 public:
  Library(std::string_view name, const Library* stdlib)
      : name_(name), patterns_(stdlib != nullptr ? &stdlib->patterns_ : nullptr) {
    for (const CatalogText& text : catalog_texts()) {
      if (text.library == name) files_.push_back(Json::parse(text.json));
    }
    const auto for_each_in = [&](const char* section, const auto& visit) {
      for (const Json& file : files_) {
        if (!file.contains(section)) continue;
        for (const auto& [key, value] : file[section].items()) visit(key, value);
      }
    };
    std::map<std::string, std::string> named;
    for_each_in("patterns", [&](const std::string& key, const Json& text) { named[key] = text; });
    patterns_.define(named);

    const auto collect = [&](const std::string& key, const Json& spec) {
      // The spec that says how the type is made is the one that the others amend.
      auto& list = specs_[key];
      list.insert(spec.contains("how") || spec.contains("like") ? list.begin() : list.end(), &spec);
    };
    for_each_in("bases", collect);
    for_each_in("types", collect);
    for_each_in("types", [&](const std::string& key, const Json& /*spec*/) {
      entry_for(key).is_pending = true;
    });
    for_each_in("roles", [&](const std::string& role, const Json& modules) {
      for (const auto& [module, names] : modules.items()) {
        for (const std::string& word : split_words(names)) {
          entry_for(std::string(module).append(":").append(word)).roles.insert(role);
        }
      }
    });
    for_each_in("aliases", [&](const std::string& alias, const Json& key) {
      aliases_[alias] = &entries_.at(key.get<std::string>());
    });
    for_each_in("guarded_parameters", [&](const std::string& pattern, const Json& names) {
      for (const std::string& word : split_words(names)) guarded_[word] = patterns_.parse(pattern);
    });
  }

  const Entry* find(const std::string& key) {
    if (const auto entry = entries_.find(key); entry != entries_.end())
      return finished(entry->second);
    const auto alias = aliases_.find(key);
    return alias != aliases_.end() ? finished(*alias->second) : nullptr;
  }

  const Pattern* guard(std::string_view parameter) const {
    const auto found = guarded_.find(parameter);
    return found != guarded_.end() ? found->second : nullptr;
  }

  void add_entries_to(std::vector<const Entry*>& all) {
    for (auto& [key, entry] : entries_) all.push_back(finished(entry));
  }

 private:
  /// A model uses a few of a library's hundreds of types, so each is worked out when it is asked
  /// for.
  struct LazyEntry : Entry {
    std::atomic<bool> is_pending = false;
  };

  const Entry* finished(LazyEntry& entry) {
    if (!entry.is_pending) return &entry;
    const std::scoped_lock lock(entries_mutex());
    if (!entry.is_pending) return &entry;
    const std::string key = entry.module + ":" + entry.name;
    apply(key, entry);
    if (!entry.how) throw std::logic_error("the catalog does not say how to make " + key);
    entry.is_pending = false;
    return &entry;
  }

  LazyEntry& entry_for(const std::string& key) {
    LazyEntry& entry = entries_[key];
    entry.module = key.substr(0, key.find(':'));
    entry.name = key.substr(entry.module.size() + 1);
    return entry;
  }

  /// What a base says comes first, so that the entry itself can overrule it. An entry that is like
  /// a type is also in that type's group.
  void apply(const std::string& name, Entry& entry) {
    if (const std::size_t colon = name.find(':'); colon != std::string::npos) {
      entry.groups.insert(name_ + "." + name.substr(colon + 1));
    }
    const auto found = specs_.find(name);
    if (found == specs_.end()) throw std::logic_error("the catalog has no base " + name);
    for (const Json* spec : found->second) {
      for (const std::string& base : split_words(spec->value("like", Json("")))) {
        apply(base, entry);
      }
      for (const auto& [key, value] : spec->items()) apply_member(key, value, entry);
    }
  }

  void apply_member(const std::string& key, const Json& value, Entry& entry) {
    static const std::map<std::string, const Pattern * Entry::*> slots{
        {"args", &Entry::args},     {"items", &Entry::items}, {"keys", &Entry::keys},
        {"values", &Entry::values}, {"state", &Entry::state}, {"extra", &Entry::extra}};
    static const std::map<std::string, How> hows{
        {"new", How::New}, {"call", How::Call}, {"view", How::View}, {"method", How::Method}};

    if (const auto slot = slots.find(key); slot != slots.end()) {
      entry.*slot->second = patterns_.parse(value);
    } else if (key == "how") {
      entry.how = hows.at(value);
    } else if (key == "via") {
      entry.how = How::Adapted;
      entry.via = value;
    } else if (key == "groups" || key == "required") {
      for (std::string& word : split_words(value)) {
        (key == "groups" ? entry.groups : entry.required).insert(std::move(word));
      }
    } else if (key == "optional") {
      for (std::string& word : split_words(value)) entry.optional.insert(std::move(word));
    } else if (key == "state_extra") {
      entry.state_extra = patterns_.parse(value);
    } else if (key == "data") {
      for (std::string& field : split_words(value)) {
        entry.fields.emplace(std::move(field), patterns_.parse("data"));
      }
    } else if (key == "fields") {
      for (const auto& [field, text] : value.items()) entry.fields[field] = patterns_.parse(text);
    } else if (key == "members") {
      entry.members.push_back(&members_of(value));
    } else if (key == "shapes") {
      for (const auto& [field, axes] : value.items()) entry.shapes[field] = split_words(axes);
    } else if (key == "checks") {
      for (const std::string& name : split_words(value)) {
        const Check check = find_check(name);
        if (std::ranges::count(entry.checks, check) == 0) entry.checks.push_back(check);
      }
    } else if (key == "attributes") {
      entry.attributes = value;
    } else if (key == "frees_recursively") {
      entry.frees_recursively = value;
    } else if (key != "like" && key != "note" && key != "hooks") {
      throw std::logic_error("the catalog entry " + entry.name + " has an unknown member " + key);
    }
  }

  const Words& members_of(const Json& text) {
    const auto [found, added] = members_.try_emplace(text.get<std::string>());
    if (added) {
      for (std::string& word : split_words(text)) found->second.insert(std::move(word));
    }
    return found->second;
  }

  std::string name_;
  PatternPool patterns_;
  std::vector<Json> files_;
  std::map<std::string, std::vector<const Json*>> specs_;
  std::map<std::string, LazyEntry> entries_;
  std::map<std::string, LazyEntry*> aliases_;
  std::map<std::string, const Pattern*, std::less<>> guarded_;
  std::map<std::string, Words> members_;
};

/// The file named after a top-level module, or else the standard library's.
Library& library_for(std::string_view package) {
  constexpr std::string_view kStdlib = "stdlib";
  struct Lazy {
    std::once_flag once;
    std::optional<Library> library;
  };
  const auto texts = catalog_texts();
  // Never freed, which would only slow every exit.
  static auto& libraries = *new std::vector<Lazy>(texts.size());

  const auto text = std::ranges::find(texts, package, &CatalogText::library);
  if (text == texts.end()) return library_for(kStdlib);
  Lazy& lazy = libraries[static_cast<std::size_t>(text - texts.begin())];
  std::call_once(lazy.once, [&] {
    lazy.library.emplace(package, package == kStdlib ? nullptr : &library_for(kStdlib));
  });
  return *lazy.library;
}

}  // namespace

const Entry* find_entry(std::string_view module, std::string_view name) {
  // The compat classes are listed with those that they derive from.
  const bool is_compat = module.starts_with("firkin.compat.");
  const std::string_view derived_from = module == "firkin.compat.xgboost" ? "xgboost" : "sklearn";
  return library_for(is_compat ? derived_from : module.substr(0, module.find('.')))
      .find(std::string(module).append(":").append(name));
}

const Pattern* find_guarded_parameter(std::string_view name) {
  for (const CatalogText& text : catalog_texts()) {
    if (const Pattern* guard = library_for(text.library).guard(name)) return guard;
  }
  return nullptr;
}

std::vector<const Entry*> all_entries() {
  std::vector<const Entry*> entries;
  std::set<std::string_view> seen;
  for (const CatalogText& text : catalog_texts()) {
    if (!seen.insert(text.library).second) continue;
    library_for(text.library).add_entries_to(entries);
  }
  return entries;
}

}  // namespace firkin
