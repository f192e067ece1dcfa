/* The forms in which solve_cca() can pose a problem. All leave each component with w'Dw = 1,
 * and `values` as the pencil has them. */
#ifndef MANYRIDGE_CCA_FORMS_H
#define MANYRIDGE_CCA_FORMS_H

#include "cca/view_grams.h"

CcaRequirements gram_form_requirements(const CcaProblem *problem);
CcaRequirements contrast_form_requirements(const CcaProblem *problem);
CcaRequirements feature_form_requirements(const CcaProblem *problem);

static inline bool feature_form_fits_memory(const CcaProblem *problem) {
  return feature_form_requirements(problem).doubles <= problem->capacity;
}

/* These two need each view's rows to be its points, and the first a plain sample and one setting.
 * They overwrite `grams`, and return false if the feature form must take over. */
bool solve_on_grams(ViewGrams *grams, CcaAnswer *answer);
bool solve_on_contrasts(ViewGrams *grams, CcaAnswer *answer);

void solve_on_features(const CcaProblem *problem, CcaAnswer *answer);

#endif
