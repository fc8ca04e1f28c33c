schema_type: dataframe
name: recordings
description: One row per recording in the source. An ID is null if neither the file name nor the metadata has it
unique: [file]
borrow: [vowel, pitch, take_index, synthetic]
columns:
  file:
    description: The recording's path, including any ZIP archive; relative to the source in a workspace
    dtype: str
    unit: none
  recording_id:
    description: Session and utterance, as in 1-a_n; 1-a_n#2 if recordings share them; the path if the file name has neither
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
  sex:
    description: The speaker's sex
    dtype: str
    unit: none
    nullable: true
    isin: [female, male]
  age:
    description: Age at the session; integer years in a release
    dtype: float64
    unit: years
    nullable: true
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 120
  healthy:
    description: Whether the corpus labels the session healthy; null if it has no diagnosis
    dtype: boolean
    unit: none
    nullable: true
  pathologies:
    description: The corpus's labels, sorted and joined by commas; empty if healthy
    dtype: str
    unit: none
    nullable: true
  utterance:
    description: A vowel and its pitch as in a_n, phrase for speech, or iau for an uncut recording
    dtype: str
    unit: none
    nullable: true
  egg_file:
    description: The paired electroglottograph (EGG) file, if there is one
    dtype: str
    unit: none
    nullable: true
  fault:
    description: The reason that the corpus cannot use this row, if any
    dtype: str
    unit: none
    nullable: true
  exclusion:
    description: The user's reason for excluding the recording, if any
    dtype: str
    unit: none
    nullable: true
  swap:
    description: The correction swap or noswap, if there is one
    dtype: str
    unit: none
    nullable: true
  keep:
    description: Whether the user keeps the recording despite the errata and the EGG screen
    dtype: boolean
    unit: none
  trim_start_s:
    description: Start time, in the file, of the interval that a trim correction selects
    dtype: float64
    unit: s
    nullable: true
  trim_end_s:
    description: End time of that interval
    dtype: float64
    unit: s
    nullable: true
  pitch_range:
    description: The pitch range that a correction sets for the recording
    dtype: str
    unit: Hz
    nullable: true
  listed_utterance:
    description: The utterance before corrections, by which corrections identify the recording
    dtype: str
    unit: none
    nullable: true
  decisions:
    description: The actions of the corrections for the recording or its session, joined by commas
    dtype: str
    unit: none
    nullable: true
  erratum:
    description: The defect that the errata report; swapped, unusable or doubted
    dtype: str
    unit: none
    nullable: true
  erratum_reason:
    description: The erratum's description
    dtype: str
    unit: none
    nullable: true
  erratum_duration_s:
    description: Duration of the recording that the erratum refers to
    dtype: float64
    unit: s
    nullable: true
