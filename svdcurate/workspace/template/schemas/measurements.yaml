schema_type: dataframe
name: measurements
description: The engine's values, a row per file
unique: [file]
borrow: [flags, steady]  # and the groups of measures, which `init` adds
columns:
  file:
    description: The recording's path; below the source in a workspace, and through zip archives
    dtype: str
    unit: none
  reason:
    description: Why the recording could not be measured at all; null if it could
    dtype: str
    unit: none
    nullable: true
