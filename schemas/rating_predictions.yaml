schema_type: dataframe
name: rating_predictions
description: A model's predicted ratings for speakers that it was not trained on
unique: [model, scheme, repeat, session_id]
borrow: [session_id, speaker_id, synthetic]
columns:
  model:
    description: The regression model
    dtype: str
    unit: none
  scheme:
    description: The evaluation scheme; out-of-fold, leave-one-corpus-out, leave-one-site-out, or the fixed test set
    dtype: str
    unit: none
    isin: [folds, held_out_corpus, site_left_out, test]
  repeat:
    description: The repeat of the cross-validation; 0 in the other schemes
    dtype: Int64
    unit: none
    greater_than_or_equal_to: 0
  rating:
    description: The target
    dtype: float64
    unit: none
  prediction:
    description: The predicted rating, on the target's scale
    dtype: float64
    unit: none
