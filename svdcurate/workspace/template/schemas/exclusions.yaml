schema_type: dataframe
name: exclusions
description: Every indexed recording that is not in the cured table
unique: [recording_id]
borrow: [synthetic]
columns:
  recording_id:
    description: As in the index
    dtype: str
    unit: none
  session_id:
    description: The visit at which it was recorded
    dtype: Int64
    unit: none
    nullable: true
    greater_than_or_equal_to: 0
  speaker_id:
    description: The person; one may have many sessions
    dtype: Int64
    unit: none
    nullable: true
    greater_than_or_equal_to: 0
  utterance:
    description: A vowel and its pitch as in a_n, phrase for speech, or iau for an uncut take
    dtype: str
    unit: none
    nullable: true
  reason:
    description: The kind of fault, in a few words
    dtype: str
    unit: none
  detail:
    description: The evidence, and the mend where there is one
    dtype: str
    unit: none
