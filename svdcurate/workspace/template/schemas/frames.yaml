schema_type: dataframe
name: frames
description: The MFCC frames of the utterances that split.frame_utterances names
unique: [audio_hash, frame]
borrow: [audio_hash]
columns:
  frame:
    description: The frame's index, with silence removed
    dtype: Int64
    unit: none
    greater_than_or_equal_to: 0
