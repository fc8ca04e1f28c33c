schema_type: dataframe
name: predictions
description: A classifier's predictions for speakers that it was not trained on
unique: [model, scheme, repeat, speaker_id]
borrow: [speaker_id, sex, synthetic]
columns:
  model:
    description: The classifier
    dtype: str
    unit: none
  scheme:
    description: The evaluation scheme; out-of-fold, leave-one-corpus-out, the fixed test set, or the unmatched patients
    dtype: str
    unit: none
    isin: [folds, held_out_corpus, test, unmatched]
  repeat:
    description: The repeat of the cross-validation; 0 in the other schemes
    dtype: Int64
    unit: none
    greater_than_or_equal_to: 0
  label:
    description: 0 for a control, 1 for a case
    dtype: Int64
    unit: none
    isin: [0, 1]
  instances:
    description: Number of rows, files or frames that the score averages
    dtype: Int64
    unit: count
    greater_than: 0
  score:
    description: Above 0.5 means a case. It ranks speakers, and is not a probability
    dtype: float64
    unit: none
