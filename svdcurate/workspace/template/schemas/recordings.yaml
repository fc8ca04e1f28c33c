schema_type: dataframe
name: recordings
description: Every recording found, once. Identity is null where the name or the metadata gives none
unique: [file]
borrow: [vowel, pitch, synthetic]
columns:
  file:
    description: The recording's path; below the source in a workspace, and through zip archives
    dtype: str
    unit: none
  recording_id:
    description: Session and utterance, as in 1-a_n; 1-a_n#2 if recordings share them; the path if the name gives none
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
  sex:
    description: The speaker's sex
    dtype: str
    unit: none
    nullable: true
    isin: [female, male]
  age:
    description: Age at the session; whole years in a release
    dtype: float64
    unit: years
    nullable: true
    greater_than_or_equal_to: 0
    less_than_or_equal_to: 120
  healthy:
    description: The corpus calls the session healthy; null if it gives no diagnosis
    dtype: boolean
    unit: none
    nullable: true
  pathologies:
    description: The corpus's labels, sorted and joined by commas; empty if healthy
    dtype: str
    unit: none
    nullable: true
  utterance:
    description: A vowel and its pitch as in a_n, phrase for speech, or iau for an uncut take
    dtype: str
    unit: none
    nullable: true
  egg_file:
    description: The electroglottograph twin, if there is one
    dtype: str
    unit: none
    nullable: true
  fault:
    description: Why the corpus cannot use this row, if it cannot
    dtype: str
    unit: none
    nullable: true
  exclusion:
    description: Why the user excludes it, if they do
    dtype: str
    unit: none
    nullable: true
  swap:
    description: The correction swap or noswap, if there is one
    dtype: str
    unit: none
    nullable: true
  keep:
    description: The user keeps it despite the errata and the EGG screen
    dtype: boolean
    unit: none
  trim_start_s:
    description: The start of the stretch that the user keeps, in the file
    dtype: float64
    unit: s
    nullable: true
  trim_end_s:
    description: Its end
    dtype: float64
    unit: s
    nullable: true
  pitch_range:
    description: The pitch range that the user has set for it
    dtype: str
    unit: Hz
    nullable: true
  listed_utterance:
    description: The utterance before the corrections, by which they name the take
    dtype: str
    unit: none
    nullable: true
  decisions:
    description: The actions of the corrections about it or its session, joined by commas
    dtype: str
    unit: none
    nullable: true
  erratum:
    description: What others have reported; swapped, unusable or doubted
    dtype: str
    unit: none
    nullable: true
  erratum_reason:
    description: Their report
    dtype: str
    unit: none
    nullable: true
  erratum_duration_s:
    description: The length of the take that they mean
    dtype: float64
    unit: s
    nullable: true
