schema_type: dataframe
name: class_split
description: The sessions of a cohort with named classes, with their matched sets, subsets and folds
unique: [session_id]
borrow: [session_id, speaker_id, sex, age, synthetic]
columns:
  label:
    description: The index of the class, in the order of the cohort's classes in params.yaml
    dtype: Int64
    unit: none
    greater_than_or_equal_to: 0
  class_name:
    description: The name of the class
    dtype: str
    unit: none
  pair_id:
    description: The matched set, as the speaker_id of one of its speakers
    dtype: Int64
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
