schema_type: dataframe
name: split
description: A cohort's sessions, with their pairs, subsets and folds
unique: [session_id]
borrow: [session_id, speaker_id, sex, age, synthetic]
columns:
  label:
    description: 0 for a control, 1 for a case
    dtype: Int64
    unit: none
    isin: [0, 1]
  pair_id:
    description: The speaker_id of the pair's case; the speaker's own speaker_id if unpaired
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
