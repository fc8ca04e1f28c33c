schema_type: dataframe
name: sessions
description: The metadata, with one row per session, with or without recordings. It is never released
unique: [session_id]
borrow: [session, visit, visit_index, synthetic]
columns:
  recording_date:
    description: The date of the session
    dtype: str
    unit: YYYY-MM-DD
    nullable: true
  session_index:
    description: The chronological index among the speaker's sessions, from 0
    dtype: Int64
    unit: none
  diagnosis:
    description: The diagnosis as free text
    dtype: str
    unit: none
  unknown_labels:
    description: The text in Pathologien that "unknown label" replaces; empty if none
    dtype: str
    unit: none
  corrected:
    description: The changes by corrections.csv, with their reasons; empty if none
    dtype: str
    unit: none
  labels_complete:
    description: Whether the labels are from the full table, not from one archive's overview
    dtype: boolean
    unit: none
  site:
    description: The recording site
    dtype: str
    unit: none
    nullable: true
  given_id:
    description: The session's id in the source, where session_id is a pseudonym
    dtype: str
    unit: none
  given_speaker_id:
    description: The speaker's id in the source
    dtype: str
    unit: none
  given_site:
    description: The site's name in the source, where site is a code
    dtype: str
    unit: none
    nullable: true
