schema_type: dataframe
name: skipped_files
description: Files in the source that are not indexed as recordings
unique: [file]
columns:
  file:
    description: The path relative to the source
    dtype: str
    unit: none
  reason:
    description: The reason that the file was skipped
    dtype: str
    unit: none
