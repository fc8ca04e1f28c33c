schema_type: dataframe
name: parts
description: Each speaker's subset, which is the same in every cohort and in all subsequent releases
unique: [speaker_id]
borrow: [speaker_id, split, synthetic]
