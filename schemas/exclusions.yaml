schema_type: dataframe
name: exclusions
description: Every indexed recording that is not in the curated table
unique: [recording_id]
borrow: [synthetic]
columns:
  recording_id:
    description: The recording's ID in the recordings table
    dtype: str
    unit: none
  session_id:
    description: The recording session's ID
    dtype: Int64
    unit: none
    nullable: true
    greater_than_or_equal_to: 0
  speaker_id:
    description: The speaker's ID; a speaker may have several sessions
    dtype: Int64
    unit: none
    nullable: true
    greater_than_or_equal_to: 0
  utterance:
    description: A vowel and its pitch as in a_n, phrase for speech, or iau for an uncut recording
    dtype: str
    unit: none
    nullable: true
  reason:
    description: The category of the exclusion
    dtype: str
    unit: none
  detail:
    description: The specific cause, and the fix if there is one
    dtype: str
    unit: none
