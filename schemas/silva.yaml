schema_type: dataframe
name: silva
description: Table 2 of Silva et al. 2019, as published and under two protocols
unique: [network, cohort, treatment]
borrow: [synthetic]
columns:
  network:
    description: The classifier
    dtype: str
    unit: none
    isin: [mlp, lstm]
  cohort:
    description: The cases, which are compared with healthy controls
    dtype: str
    unit: none
  utterances:
    description: The input utterances; the paper's set, or a reduced set
    dtype: str
    unit: none
  treatment:
    description: NP is none; BP boxplot and SD standard deviation, with 1 z-score, 2 logarithm, 3 square root
    dtype: str
    unit: none
  published:
    description: The paper's accuracy
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  paper_protocol_optimistic:
    description: Accuracy under the paper's protocol, which leaks the test rows
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  paper_protocol_tested:
    description: Number of sessions or files in that test set
    dtype: Int64
    unit: count
    greater_than: 0
  paper_protocol_majority:
    description: Accuracy of the majority-class baseline on that test set
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  default_protocol:
    description: Out-of-fold UAR under the default protocol
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  default_protocol_low:
    description: Lower bound of its 95% interval
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  default_protocol_high:
    description: Upper bound of its 95% interval
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
