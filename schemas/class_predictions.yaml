schema_type: dataframe
name: class_predictions
description: A classifier's predictions of named classes for speakers that it was not trained on
unique: [model, scheme, repeat, speaker_id]
borrow: [speaker_id, sex, synthetic]
columns:
  model:
    description: The classifier
    dtype: str
    unit: none
  scheme:
    description: The evaluation scheme; out-of-fold, leave-one-corpus-out, or the fixed test set
    dtype: str
    unit: none
    isin: [folds, held_out_corpus, test]
  repeat:
    description: The repeat of the cross-validation; 0 in the other schemes
    dtype: Int64
    unit: none
    greater_than_or_equal_to: 0
  label:
    description: The index of the class, in the order of the cohort's classes in params.yaml
    dtype: Int64
    unit: none
    greater_than_or_equal_to: 0
  class_name:
    description: The name of the class
    dtype: str
    unit: none
  instances:
    description: Number of rows, files or frames that the score averages
    dtype: Int64
    unit: count
    greater_than: 0
  prediction:
    description: The name of the class with the highest score
    dtype: str
    unit: none
  score_.+:
    description: The score of each class
    dtype: float64
    unit: none
    regex: true
