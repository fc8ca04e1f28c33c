schema_type: dataframe
name: rating_split
description: The sessions of a cohort whose target is a rating, with their subsets and folds
unique: [session_id]
borrow: [session_id, speaker_id, sex, age, synthetic]
columns:
  rating:
    description: The target, on the scale of the column that the cohort names
    dtype: float64
    unit: none
  split:
    description: The speaker's fixed subset
    dtype: str
    unit: none
    isin: [train, val, test]
  fold_\d+:
    description: The test fold in each repeat of the cross-validation
    dtype: Int64
    unit: none
    regex: true
    greater_than_or_equal_to: 0
