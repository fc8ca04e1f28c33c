schema_type: dataframe
name: amara
description: The sweep of Amara & Fezari 2021, three ways
unique: [cohort, model, coefficients, mixtures, kernel, figure]
borrow: [synthetic]
columns:
  cohort:
    description: The cases, held against healthy controls
    dtype: str
    unit: none
  utterances:
    description: The input; the paper's, or a reduced one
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
    description: Whose figures the row has
    dtype: str
    unit: none
    isin: [published, paper_protocol_optimistic, default_protocol]
  frame_sensitivity:
    description: The cases' frames that were called cases
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  frame_specificity:
    description: The controls' frames that were called controls
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  files:
    description: Files tested
    dtype: Int64
    unit: count
    greater_than: 0
  files_right:
    description: Files with over 70% of their frames right
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  files_wrong:
    description: Files with over 70% of their frames wrong
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  files_undecided:
    description: The other files
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
