schema_type: dataframe
name: amara
description: The parameter sweep of Amara & Fezari 2021, as published and under two protocols
unique: [cohort, model, coefficients, mixtures, kernel, figure]
borrow: [synthetic]
columns:
  cohort:
    description: The cases, which are compared with healthy controls
    dtype: str
    unit: none
  utterances:
    description: The input utterances; the paper's set, or a reduced set
    dtype: str
    unit: none
  model:
    description: The classifier
    dtype: str
    unit: none
    isin: [gmm, svm]
  coefficients:
    description: MFCC values per frame
    dtype: Int64
    unit: count
    isin: [13, 26, 39]
  mixtures:
    description: Gaussians, or k-means centres, per class
    dtype: Int64
    unit: count
    greater_than: 0
  kernel:
    description: The SVM's kernel; empty for the GMM
    dtype: str
    unit: none
  figure:
    description: The source of the row's metrics
    dtype: str
    unit: none
    isin: [published, paper_protocol_optimistic, default_protocol]
  frame_sensitivity:
    description: Fraction of the cases' frames classified as cases
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  frame_specificity:
    description: Fraction of the controls' frames classified as controls
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  files:
    description: Number of test files
    dtype: Int64
    unit: count
    greater_than: 0
  files_right:
    description: Fraction of files with over 70% of their frames classified correctly
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  files_wrong:
    description: Fraction of files with over 70% of their frames misclassified
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  files_undecided:
    description: Fraction of files that reach neither threshold
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
