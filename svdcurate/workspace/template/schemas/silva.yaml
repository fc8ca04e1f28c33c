schema_type: dataframe
name: silva
description: Table 2 of Silva et al. 2019, three ways
unique: [network, cohort, treatment]
borrow: [synthetic]
columns:
  network:
    description: The classifier
    dtype: str
    unit: none
    isin: [mlp, lstm]
  cohort:
    description: The cases, held against healthy controls
    dtype: str
    unit: none
  utterances:
    description: The input; the paper's, or a reduced one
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
    description: Our accuracy by the paper's protocol, which sees the test rows
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  paper_protocol_tested:
    description: Sessions or files in that test set
    dtype: Int64
    unit: count
    greater_than: 0
  paper_protocol_majority:
    description: The accuracy there of always naming the larger class
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  default_protocol:
    description: Our out-of-fold UAR by the default protocol
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  default_protocol_low:
    description: Lower end of its 95% interval
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
  default_protocol_high:
    description: Upper end of its 95% interval
    dtype: float64
    unit: share
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 1
