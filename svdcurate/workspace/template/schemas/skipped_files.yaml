schema_type: dataframe
name: skipped_files
description: Files in the source that are no recording of the index
unique: [file]
columns:
  file:
    description: The path below the source
    dtype: str
    unit: none
  reason:
    description: Why it was passed over
    dtype: str
    unit: none
