#pragma once
#include "migrate/steps.h"

// The first guess of gradient boosting, to which the trees are added. Its form and its meaning have
// both changed.

namespace firkin::migration {

/// 0.21: private estimators that gave raw scores became dummies that give probabilities.
void replace_init_estimators(const Part& booster);

/// 1.4: the logarithms of several classes' probabilities are centred on zero, and a score of
/// exactly zero goes to the second of two classes.
void centre_first_guess(const Part& classifier);
void uncentre_first_guess(const Part& classifier);

/// 1.8: probabilities are kept away from 0 and 1 by less.
void keep_clipping(const Part& classifier);

inline constexpr std::string_view kFirstGuessClassifier = "FirstGuessGradientBoostingClassifier";

}  // namespace firkin::migration
