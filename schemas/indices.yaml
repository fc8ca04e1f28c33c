schema_type: dataframe
name: indices
description: AVQI 03.01, ABI and the inputs of each, with one row per session that has a curated a_n and phrase
unique: [session_id]
borrow: [session_id, speaker_id, indices, synthetic]
columns:
  avqi_cpps_db:
    description: Smoothed cepstral peak prominence
    dtype: float64
    unit: dB
    nullable: true
  avqi_hnr_db:
    description: Harmonics-to-noise ratio
    dtype: float64
    unit: dB
    nullable: true
  avqi_shimmer_pct:
    description: Local shimmer
    dtype: float64
    unit: "%"
    nullable: true
  avqi_shimmer_db:
    description: Local shimmer
    dtype: float64
    unit: dB
    nullable: true
  avqi_slope_db:
    description: Level at 1–10 kHz relative to that at 0–1 kHz
    dtype: float64
    unit: dB
    nullable: true
  avqi_tilt_db:
    description: The same ratio on the spectrum's trend line
    dtype: float64
    unit: dB
    nullable: true
  abi_cpps_db:
    description: Smoothed cepstral peak prominence
    dtype: float64
    unit: dB
    nullable: true
  abi_jitter_pct:
    description: Local jitter
    dtype: float64
    unit: "%"
    nullable: true
  abi_gne:
    description: Glottal-to-noise excitation ratio
    dtype: float64
    unit: none
    nullable: true
  abi_hfno:
    description: Level at 0–6 kHz divided by that at 6–10 kHz, both in dB above the spectrum's minimum
    dtype: float64
    unit: none
    nullable: true
  abi_hnrd_db:
    description: Level of the harmonics relative to the valleys between them, at 500–1,500 Hz
    dtype: float64
    unit: dB
    nullable: true
  abi_h1h2_db:
    description: Level of the first harmonic relative to the second
    dtype: float64
    unit: dB
    nullable: true
  abi_shimmer_db:
    description: Local shimmer
    dtype: float64
    unit: dB
    nullable: true
  abi_shimmer_pct:
    description: Local shimmer
    dtype: float64
    unit: "%"
    nullable: true
  abi_period_sd_s:
    description: Standard deviation of the periods
    dtype: float64
    unit: s
    nullable: true
  vowel_start_s:
    description: Start time of the analysed vowel in its file
    dtype: float64
    unit: s
    nullable: true
  vowel_end_s:
    description: End time of the analysed vowel in its file
    dtype: float64
    unit: s
    nullable: true
  speech_start_s:
    description: Start time of the analysed speech in its file
    dtype: float64
    unit: s
    nullable: true
  speech_end_s:
    description: End time of the analysed speech in its file
    dtype: float64
    unit: s
    nullable: true
  notes:
    description: Quality warnings, such as under 3 s of vowel, joined by semicolons; empty if none
    dtype: str
    unit: none
  reason:
    description: The reason that an index is null; null if both were computed
    dtype: str
    unit: none
    nullable: true
