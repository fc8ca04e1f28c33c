schema_type: dataframe
name: cohort
description: A cohort's table, with one row per session and one column per measure and utterance
unique: [session_id]
borrow: [session_id, speaker_id, synthetic]
columns:
  label:
    description: 0 for a control, 1 for a case
    dtype: Int64
    unit: none
    isin: [0, 1]
  split:
    description: The speaker's fixed subset
    dtype: str
    unit: none
    isin: [train, val, test]
  outliers:
    description: The columns whose raw value is outside the limits, joined by semicolons
    dtype: str
    unit: none
