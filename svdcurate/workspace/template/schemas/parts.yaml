schema_type: dataframe
name: parts
description: Each speaker's one part, which holds in every cohort and in all later releases
unique: [speaker_id]
borrow: [speaker_id, split, synthetic]
