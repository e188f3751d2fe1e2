#include "store/metadata.h"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

#include "format/description.h"
#include "graph/text.h"

namespace firkin {
namespace {

using Json = nlohmann::json;

/// Each field repeats the keys above it, which must not multiply the size of the metadata at will.
constexpr std::size_t kLongestKey = 1024;

std::optional<Json> parse_metadata(std::string_view text) {
  if (!Json::accept(text)) return std::nullopt;
  try {
    // Its depth counts as it does in a description.
    Json whole = parse_description(fmt::format(R"({{"environment":{{}},"metadata":{}}})", text));
    return std::move(whole["metadata"]);
  } catch (const CorruptFileError&) {
    return std::nullopt;
  }
}

std::optional<Condition::Value> scalar_of(const Json& value) {
  if (value.is_null()) return nullptr;
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_number()) return std::nullopt;
  const bool too_large = value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX;
  if (value.is_number_float() || too_large) return value.get<double>();
  return value.get<std::int64_t>();
}

void add_fields(const Json& object, const std::string& prefix, std::vector<stores::Field>& fields) {
  for (const auto& [name, value] : object.items()) {
    if (prefix.size() + name.size() > kLongestKey) continue;
    if (auto scalar = scalar_of(value)) fields.push_back({prefix + name, *std::move(scalar)});
    if (value.is_object()) add_fields(value, prefix + name + ".", fields);
  }
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

}  // namespace

Condition Condition::parse(std::string_view text) {
  using enum Relation;
  constexpr std::array<std::pair<std::string_view, Relation>, 7> kRelations{{
      {"==", Equal},
      {"!=", NotEqual},
      {"<=", LessEqual},
      {">=", GreaterEqual},
      {"=", Equal},
      {"<", Less},
      {">", Greater},
  }};
  const std::size_t at = std::min(text.find_first_of("=!<>"), text.size());
  const std::string_view key = trimmed(text.substr(0, at));
  for (const auto& [sign, relation] : kRelations) {
    if (key.empty() || !text.substr(at).starts_with(sign)) continue;
    const std::string_view value = trimmed(text.substr(at + sign.size()));
    if (value.find_first_of("=<>") == 0) break;
    const auto scalar =
        value.find_first_of("[{") == 0 ? std::nullopt : scalar_of(Json::parse(value, {}, false));
    return {std::string(key), relation, scalar.value_or(std::string(value))};
  }
  throw std::invalid_argument(
      fmt::format("{} is not a condition. Write a key, one of = != < <= > >=, and a value, such as "
                  "metrics.auc>=0.9.",
                  firkin::quoted(text)));
}

namespace stores {

std::optional<std::vector<Field>> fields_of(std::string_view metadata) {
  const auto parsed = parse_metadata(metadata);
  if (!parsed) return std::nullopt;
  std::vector<Field> fields;
  add_fields(*parsed, "", fields);
  return fields;
}

std::string metadata_of(std::string_view description) {
  return parse_description(description)["metadata"].dump();
}

std::string with_metadata(std::string description, std::string_view metadata) {
  if (metadata.empty()) return description;
  const auto added = parse_metadata(metadata);
  if (!added) {
    throw std::invalid_argument(
        R"(the metadata must be a JSON object, such as {"auc": 0.9}, of under 128 levels.)");
  }
  if (added->empty()) return description;
  Json whole = parse_description(description);
  whole["metadata"].update(*added);
  return whole.dump();
}

}  // namespace stores
}  // namespace firkin
