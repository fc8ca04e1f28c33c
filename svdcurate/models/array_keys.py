"""The keys of `FittedModel.arrays` whose stored name differs from the standard term.

Released models contain these strings, so they must not change.
"""

SCALE_KEY = "spread"  # the standard deviation of each feature
MEDIANS_KEY = "centres"  # the median of each feature, by sex
COEFFICIENTS_KEY = "slopes"  # coefficients of a linear model
DUAL_COEFFICIENTS_KEY = "dual"  # dual coefficients of an SVM
FILL_VALUES_KEY = "fill"  # the value that replaces a null in each feature
IMPUTATION_COEFFICIENTS_KEY = "stand_ins"  # the regression that imputes missing features
MAJORITY_LABEL_KEY = "answer"
