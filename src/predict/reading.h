#pragma once
#include "models/value.h"
#include "predict/tables.h"

// A model's attributes as plain C++ values. Like the views, these throw InvalidModel or
// UncheckedModel, and charge the ledger for what they copy.

namespace firkin::predict {

using Numbers = std::vector<double>;

/// The catalog's name for the class of an object of scikit-learn or `firkin.compat`, or else that
/// after "xgboost." or "lightgbm.". Throws unless the object would behave as that class does.
std::string class_of(const Value& object);
/// "module.name" for a function or class, and empty for anything else.
std::string global_name(const Value& value);

/// A Python or numpy scalar, or an array of one number.
double real(const Value& value);
std::size_t whole(const Value& value);
/// False for None, and for an attribute that is absent.
bool truth(const std::optional<Value>& value);
/// The text of a Python or numpy string, and empty for anything else.
std::string word(const Value& value);

/// All the numbers of an array, list or scalar, in C order.
Numbers numbers(const Value& value);
/// Exactly so many.
Numbers numbers(const Value& value, std::size_t count);
/// So many, or one that stands for all.
Numbers spread(const Value& value, std::size_t count);
/// Whole numbers below `end`.
Positions positions(const Value& value, std::size_t end);
/// Where a mask of `count` flags is set.
Positions set_in(const Value& mask, std::size_t count);

/// A dense, CSR or CSC matrix. One dimension makes one row, and sets `flat`.
Table matrix(const Value& value);
/// An array of one or two dimensions, where one makes a column and sets `flat`.
Table targets(const Value& value, std::size_t rows);

/// The type of an array or scalar, or the one that a `dtype` parameter names.
NumberType type_of(const Value& value);

Label label(const Value& value);
Label integer_label(std::int64_t value);
Label real_label(double value);
/// The items of a list, a set, an array or a plain pandas Index.
Labels labels(const Value& value);
/// 0, 1, 2 and so on.
Labels counting_labels(std::size_t count);
/// For each of `some`, its position in `all`.
Positions positions_in(const Labels& some, const Labels& all);

}  // namespace firkin::predict
