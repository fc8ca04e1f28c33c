schema_type: dataframe
name: features
description: The curated table, with one row per recording and unmodified measurements
unique: [session_id, utterance]
columns:
  recording_id:
    description: Session and utterance, as in 1-a_n
    dtype: str
    unit: none
  session_id:
    description: The recording session's ID
    dtype: Int64
    unit: none
    group: session
    greater_than_or_equal_to: 0
  speaker_id:
    description: The speaker's ID; a speaker may have several sessions
    dtype: Int64
    unit: none
    group: session
    greater_than_or_equal_to: 0
  sex:
    description: The speaker's sex
    dtype: str
    unit: none
    group: session
    nullable: true
    isin: [female, male]
  age:
    description: Age at the session; integer years in a release
    dtype: float64
    unit: years
    group: session
    nullable: true
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 120
  healthy:
    description: Whether the corpus labels the session healthy; null if it has no diagnosis
    dtype: boolean
    unit: none
    group: session
    nullable: true
  pathologies:
    description: The corpus's labels, sorted and joined by commas; empty if healthy
    dtype: str
    unit: none
    group: session
  utterance:
    description: A vowel and its pitch as in a_n, phrase for speech, or iau for an uncut recording
    dtype: str
    unit: none
    group: take
  vowel:
    description: The sustained vowel; null for the phrase and the uncut recording
    dtype: str
    unit: none
    group: take
    nullable: true
  pitch:
    description: The pitch that the speaker was instructed to produce
    dtype: str
    unit: none
    group: take
    nullable: true
    isin: [low, normal, high, low-high-low]
  # `init` inserts the columns of svdcurate/features/groups/ around this one.
  flags:
    description: Quality warnings and reasons for null values, joined by semicolons; empty if none
    dtype: str
    unit: none
  steady_start_s:
    description: Start time of the measured interval in its file
    dtype: float64
    unit: s
    group: steady
    nullable: true
    greater_than_or_equal_to: 0
  steady_end_s:
    description: End time of the measured interval in its file
    dtype: float64
    unit: s
    group: steady
    nullable: true
    greater_than: 0
  avqi:
    title: AVQI
    description: The session's Acoustic Voice Quality Index 03.01, from its a_n and phrase; on the a_n row
    dtype: float64
    unit: none
    group: indices
    nullable: true
  abi:
    title: ABI
    description: The session's Acoustic Breathiness Index, from its a_n and phrase; on the a_n row
    dtype: float64
    unit: none
    group: indices
    nullable: true
  avqi_voiced_s:
    description: Duration of the voiced speech used for the AVQI
    dtype: float64
    unit: s
    group: indices
    nullable: true
  avqi_vowel_s:
    description: Duration of the vowel used for the AVQI
    dtype: float64
    unit: s
    group: indices
    nullable: true
  duplicate_of:
    description: The recording with the same samples, if this row is a duplicate
    dtype: str
    unit: none
    nullable: true
  pathologies_en:
    description: The labels in English (model-labelled)
    dtype: str
    unit: none
  pathology_groups:
    description: The labels' groups (model-labelled)
    dtype: str
    unit: none
  minor:
    description: Whether the speaker is known to be under 18 at the session
    dtype: boolean
    unit: none
  singer:
    description: Whether the session is labelled as a singer's
    dtype: boolean
    unit: none
  visit:
    description: The visit's label, such as pre; null if it has none, or if it could be a date or an id
    dtype: str
    unit: none
    nullable: true
  visit_index:
    description: The number of this speaker's earlier recorded visits, including those whose recordings are excluded; null if the visit has no recording, or a source release lacks the order
    dtype: Int64
    unit: none
    nullable: true
    greater_than_or_equal_to: 0
  take_index:
    description: The index among the visit's recordings of this utterance, from 0, including excluded ones; null if a source release lacks it
    dtype: Int64
    unit: none
    nullable: true
    greater_than_or_equal_to: 0
  repeat_session:
    description: Whether the table has a previous session of this speaker, which may be another take of the same visit
    dtype: boolean
    unit: none
  ever_patient:
    description: Whether the speaker is a patient in any session of the metadata
    dtype: boolean
    unit: none
  synthetic:
    description: Whether the row is from the synthetic corpus, not from a person
    dtype: boolean
    unit: none
  split:
    description: The speaker's subset, in every cohort. Only a release has this column
    dtype: str
    unit: none
    group: release
    isin: [train, val, test]
