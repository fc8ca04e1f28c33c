schema_type: dataframe
name: measurements
description: The acoustic measurements, with one row per file
unique: [file]
borrow: [voice, cpps, range, flags, steady, quality, mfcc, screen, heard, egg, formants, gne, spectrum, room]
columns:
  file: {description: "The recording's path, including any ZIP archive; relative to the source in a workspace", dtype: str, unit: none}
  reason: {description: The reason that the recording could not be measured; null if it was measured, dtype: str, unit: none, nullable: true}
