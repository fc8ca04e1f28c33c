schema_type: dataframe
name: frames
description: The MFCC frames of the utterances that split.frame_utterances names
unique: [audio_hash, frame]
borrow: [audio_hash]
columns:
  frame: {description: "The frame's index, with silence removed", dtype: Int64, unit: none, greater_than_or_equal_to: 0}
  mfcc_energy: {description: Log energy, dtype: float32, unit: log}
  mfcc_c1: {description: MFCC 1, dtype: float32, unit: log}
  mfcc_c2: {description: MFCC 2, dtype: float32, unit: log}
  mfcc_c3: {description: MFCC 3, dtype: float32, unit: log}
  mfcc_c4: {description: MFCC 4, dtype: float32, unit: log}
  mfcc_c5: {description: MFCC 5, dtype: float32, unit: log}
  mfcc_c6: {description: MFCC 6, dtype: float32, unit: log}
  mfcc_c7: {description: MFCC 7, dtype: float32, unit: log}
  mfcc_c8: {description: MFCC 8, dtype: float32, unit: log}
  mfcc_c9: {description: MFCC 9, dtype: float32, unit: log}
  mfcc_c10: {description: MFCC 10, dtype: float32, unit: log}
  mfcc_c11: {description: MFCC 11, dtype: float32, unit: log}
  mfcc_c12: {description: MFCC 12, dtype: float32, unit: log}
  mfcc_delta_energy: {description: Δ Log energy, dtype: float32, unit: log/frame}
  mfcc_delta_c1: {description: Δ MFCC 1, dtype: float32, unit: log/frame}
  mfcc_delta_c2: {description: Δ MFCC 2, dtype: float32, unit: log/frame}
  mfcc_delta_c3: {description: Δ MFCC 3, dtype: float32, unit: log/frame}
  mfcc_delta_c4: {description: Δ MFCC 4, dtype: float32, unit: log/frame}
  mfcc_delta_c5: {description: Δ MFCC 5, dtype: float32, unit: log/frame}
  mfcc_delta_c6: {description: Δ MFCC 6, dtype: float32, unit: log/frame}
  mfcc_delta_c7: {description: Δ MFCC 7, dtype: float32, unit: log/frame}
  mfcc_delta_c8: {description: Δ MFCC 8, dtype: float32, unit: log/frame}
  mfcc_delta_c9: {description: Δ MFCC 9, dtype: float32, unit: log/frame}
  mfcc_delta_c10: {description: Δ MFCC 10, dtype: float32, unit: log/frame}
  mfcc_delta_c11: {description: Δ MFCC 11, dtype: float32, unit: log/frame}
  mfcc_delta_c12: {description: Δ MFCC 12, dtype: float32, unit: log/frame}
  mfcc_delta2_energy: {description: ΔΔ Log energy, dtype: float32, unit: log/frame²}
  mfcc_delta2_c1: {description: ΔΔ MFCC 1, dtype: float32, unit: log/frame²}
  mfcc_delta2_c2: {description: ΔΔ MFCC 2, dtype: float32, unit: log/frame²}
  mfcc_delta2_c3: {description: ΔΔ MFCC 3, dtype: float32, unit: log/frame²}
  mfcc_delta2_c4: {description: ΔΔ MFCC 4, dtype: float32, unit: log/frame²}
  mfcc_delta2_c5: {description: ΔΔ MFCC 5, dtype: float32, unit: log/frame²}
  mfcc_delta2_c6: {description: ΔΔ MFCC 6, dtype: float32, unit: log/frame²}
  mfcc_delta2_c7: {description: ΔΔ MFCC 7, dtype: float32, unit: log/frame²}
  mfcc_delta2_c8: {description: ΔΔ MFCC 8, dtype: float32, unit: log/frame²}
  mfcc_delta2_c9: {description: ΔΔ MFCC 9, dtype: float32, unit: log/frame²}
  mfcc_delta2_c10: {description: ΔΔ MFCC 10, dtype: float32, unit: log/frame²}
  mfcc_delta2_c11: {description: ΔΔ MFCC 11, dtype: float32, unit: log/frame²}
  mfcc_delta2_c12: {description: ΔΔ MFCC 12, dtype: float32, unit: log/frame²}
