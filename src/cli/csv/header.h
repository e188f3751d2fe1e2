#pragma once
#include "cli/csv/model.h"
#include "cli/csv/opening.h"

// Telling a header from the titles above it and the data below.

namespace firkin::csv {

std::vector<std::string> names_in(const Record& header);

/// How many of `wanted`, which have been loosened, a row holds.
std::size_t count_names(const Record& record, const std::vector<std::string>& wanted);

/// The position among the opening's records of its header, going by their looks alone. With
/// `is_certain` there is one. Throws Error where a row could be either header or data.
std::optional<std::size_t> find_header(const Opening& opening, const Model& model, bool is_certain);

/// The position of the first record that is not a title, in a file without a header.
std::size_t skip_titles(const Opening& opening, const Model& model);

}  // namespace firkin::csv
