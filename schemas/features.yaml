schema_type: dataframe
name: features
description: The curated table, with one row per recording and unmodified measurements
unique: [session_id, utterance]
columns:
  recording_id: {description: 'Session and utterance, as in 1-a_n', dtype: str, unit: none}
  session_id: {description: The recording session's ID, dtype: Int64, unit: none, group: session, greater_than_or_equal_to: 0}
  speaker_id: {description: The speaker's ID; a speaker may have several sessions, dtype: Int64, unit: none, group: session, greater_than_or_equal_to: 0}
  sex:
    description: The speaker's sex
    dtype: str
    unit: none
    group: session
    nullable: true
    isin: [female, male]
  age: {description: Age at the session; integer years in a release, dtype: float64, unit: years, group: session, nullable: true, greater_than_or_equal_to: 0, less_than_or_equal_to: 120}
  healthy: {description: Whether the corpus labels the session healthy; null if it has no diagnosis, dtype: boolean, unit: none, group: session, nullable: true}
  pathologies: {description: "The corpus's labels, sorted and joined by commas; empty if healthy", dtype: str, unit: none, group: session}
  utterance: {description: 'A vowel and its pitch as in a_n, phrase for speech, or iau for an uncut recording', dtype: str, unit: none, group: take}
  vowel: {description: The sustained vowel; null for the phrase and the uncut recording, dtype: str, unit: none, group: take, nullable: true}
  pitch:
    description: The pitch that the speaker was instructed to produce
    dtype: str
    unit: none
    group: take
    nullable: true
    isin: [low, normal, high, low-high-low]
  f0_median_hz: {description: Median fundamental frequency of the voiced frames, unit: Hz, title: Median F0, dtype: float64, group: voice, greater_than: 0, nullable: true}
  f0_mean_hz: {description: Mean fundamental frequency of the voiced frames, unit: Hz, title: Mean F0, dtype: float64, group: voice, greater_than: 0, nullable: true}
  f0_sd_hz: {description: Standard deviation of the fundamental frequency, unit: Hz, title: SD of F0, dtype: float64, group: voice, greater_than_or_equal_to: 0, nullable: true}
  n_periods: {description: Glottal periods found, unit: count, title: Periods, dtype: Int64, group: voice, greater_than_or_equal_to: 0, nullable: true}
  unvoiced_pct: {description: Frames that are too quiet or too aperiodic to be voiced, unit: '%', title: Unvoiced frames, dtype: float64, group: voice, greater_than_or_equal_to: 0, less_than_or_equal_to: 100, nullable: true}
  n_voice_breaks: {description: Gaps between pulses longer than 1.25 of the longest period, unit: count, title: Voice breaks, dtype: Int64, group: voice, greater_than_or_equal_to: 0, nullable: true}
  jitter_local_pct: {description: 'Mean difference of consecutive periods, over the mean period', unit: '%', title: Local jitter, dtype: float64, group: voice, greater_than_or_equal_to: 0, nullable: true}
  jitter_abs_us: {description: Mean difference of consecutive periods, unit: µs, title: Absolute jitter, dtype: float64, group: voice, greater_than_or_equal_to: 0, nullable: true}
  jitter_rap_pct: {description: 'Mean distance of a period from the mean of three, over the mean period', unit: '%', title: 'Jitter, RAP', dtype: float64, group: voice, greater_than_or_equal_to: 0, nullable: true}
  jitter_ppq5_pct: {description: 'Mean distance of a period from the mean of five, over the mean period', unit: '%', title: 'Jitter, PPQ5', dtype: float64, group: voice, greater_than_or_equal_to: 0, nullable: true}
  shimmer_local_pct: {description: 'Mean difference of consecutive amplitudes, over the mean amplitude', unit: '%', title: Local shimmer, dtype: float64, group: voice, greater_than_or_equal_to: 0, nullable: true}
  shimmer_db: {description: Mean level difference of consecutive periods, unit: dB, title: Shimmer, dtype: float64, group: voice, greater_than_or_equal_to: 0, nullable: true}
  shimmer_apq3_pct: {description: 'Mean distance of an amplitude from the mean of three, over the mean amplitude', unit: '%', title: 'Shimmer, APQ3', dtype: float64, group: voice, greater_than_or_equal_to: 0, nullable: true}
  shimmer_apq5_pct: {description: 'Mean distance of an amplitude from the mean of five, over the mean amplitude', unit: '%', title: 'Shimmer, APQ5', dtype: float64, group: voice, greater_than_or_equal_to: 0, nullable: true}
  shimmer_apq11_pct: {description: 'Mean distance of an amplitude from the mean of eleven, over the mean amplitude', unit: '%', title: 'Shimmer, APQ11', dtype: float64, group: voice, greater_than_or_equal_to: 0, nullable: true}
  autocorrelation: {description: Mean correlation of the voiced frames at their period, unit: ratio, title: Autocorrelation, dtype: float64, group: voice, greater_than_or_equal_to: 0, less_than_or_equal_to: 1, nullable: true}
  nhr: {description: Mean noise-to-harmonics ratio of the voiced frames, unit: ratio, title: NHR, dtype: float64, group: voice, greater_than_or_equal_to: 0, nullable: true}
  hnr_db: {description: 'Mean harmonics-to-noise ratio of the voiced frames, up to 70', unit: dB, title: HNR, dtype: float64, group: voice, nullable: true}
  cpps_db: {description: 'Smoothed cepstral peak prominence, at the settings of the AVQI', unit: dB, title: CPPS, dtype: float64, group: cpps, nullable: true}
  cpps_whole_db: {description: 'CPPS as Praat gives it for the measured interval: with its pauses, and always at 60–330 Hz', unit: dB, title: 'CPPS, whole recording', dtype: float64, group: cpps, nullable: true}
  pitch_floor_hz: {description: Lower end of the pitch range that was searched, unit: Hz, title: Pitch floor, dtype: float64, group: range, greater_than: 0, nullable: true}
  pitch_ceiling_hz: {description: Upper end of the pitch range that was searched, unit: Hz, title: Pitch ceiling, dtype: float64, group: range, greater_than: 0, nullable: true}
  flags: {description: 'Quality warnings and reasons for null values, joined by semicolons; empty if none', dtype: str, unit: none}
  voiced_pct: {description: Frames that the pitch track classifies as voiced, unit: '%', title: Voiced frames, dtype: float64, group: range, greater_than_or_equal_to: 0, less_than_or_equal_to: 100, nullable: true}
  duration_s: {description: Duration of the measured interval, unit: s, title: Duration, dtype: float64, group: quality, greater_than: 0, nullable: true}
  sample_rate_hz: {description: Sample rate of the file, unit: Hz, dtype: Int64, group: quality, greater_than: 0, nullable: true}
  level_dbfs: {description: 'RMS level about the mean, relative to full scale', unit: dB, title: Level, dtype: float64, group: quality, nullable: true}
  clipped_pct: {description: 'Samples that repeat an extreme value, or lie in flat tops after resampling', unit: '%', title: Clipped samples, dtype: float64, group: quality, greater_than_or_equal_to: 0, less_than_or_equal_to: 100, nullable: true}
  dc_offset_pct: {description: 'Mean of the samples, as a percentage of full scale', unit: '%', dtype: float64, group: quality, nullable: true}
  mfcc_energy_mean: {description: Mean of log energy, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c1_mean: {description: Mean of MFCC 1, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c2_mean: {description: Mean of MFCC 2, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c3_mean: {description: Mean of MFCC 3, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c4_mean: {description: Mean of MFCC 4, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c5_mean: {description: Mean of MFCC 5, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c6_mean: {description: Mean of MFCC 6, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c7_mean: {description: Mean of MFCC 7, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c8_mean: {description: Mean of MFCC 8, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c9_mean: {description: Mean of MFCC 9, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c10_mean: {description: Mean of MFCC 10, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c11_mean: {description: Mean of MFCC 11, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c12_mean: {description: Mean of MFCC 12, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_energy_mean: {description: Mean of Δ log energy, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c1_mean: {description: Mean of Δ MFCC 1, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c2_mean: {description: Mean of Δ MFCC 2, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c3_mean: {description: Mean of Δ MFCC 3, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c4_mean: {description: Mean of Δ MFCC 4, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c5_mean: {description: Mean of Δ MFCC 5, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c6_mean: {description: Mean of Δ MFCC 6, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c7_mean: {description: Mean of Δ MFCC 7, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c8_mean: {description: Mean of Δ MFCC 8, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c9_mean: {description: Mean of Δ MFCC 9, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c10_mean: {description: Mean of Δ MFCC 10, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c11_mean: {description: Mean of Δ MFCC 11, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c12_mean: {description: Mean of Δ MFCC 12, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_energy_mean: {description: Mean of ΔΔ log energy, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c1_mean: {description: Mean of ΔΔ MFCC 1, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c2_mean: {description: Mean of ΔΔ MFCC 2, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c3_mean: {description: Mean of ΔΔ MFCC 3, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c4_mean: {description: Mean of ΔΔ MFCC 4, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c5_mean: {description: Mean of ΔΔ MFCC 5, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c6_mean: {description: Mean of ΔΔ MFCC 6, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c7_mean: {description: Mean of ΔΔ MFCC 7, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c8_mean: {description: Mean of ΔΔ MFCC 8, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c9_mean: {description: Mean of ΔΔ MFCC 9, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c10_mean: {description: Mean of ΔΔ MFCC 10, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c11_mean: {description: Mean of ΔΔ MFCC 11, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c12_mean: {description: Mean of ΔΔ MFCC 12, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_energy_sd: {description: SD of log energy, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c1_sd: {description: SD of MFCC 1, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c2_sd: {description: SD of MFCC 2, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c3_sd: {description: SD of MFCC 3, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c4_sd: {description: SD of MFCC 4, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c5_sd: {description: SD of MFCC 5, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c6_sd: {description: SD of MFCC 6, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c7_sd: {description: SD of MFCC 7, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c8_sd: {description: SD of MFCC 8, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c9_sd: {description: SD of MFCC 9, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c10_sd: {description: SD of MFCC 10, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c11_sd: {description: SD of MFCC 11, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_c12_sd: {description: SD of MFCC 12, unit: log, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_energy_sd: {description: SD of Δ log energy, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c1_sd: {description: SD of Δ MFCC 1, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c2_sd: {description: SD of Δ MFCC 2, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c3_sd: {description: SD of Δ MFCC 3, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c4_sd: {description: SD of Δ MFCC 4, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c5_sd: {description: SD of Δ MFCC 5, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c6_sd: {description: SD of Δ MFCC 6, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c7_sd: {description: SD of Δ MFCC 7, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c8_sd: {description: SD of Δ MFCC 8, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c9_sd: {description: SD of Δ MFCC 9, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c10_sd: {description: SD of Δ MFCC 10, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c11_sd: {description: SD of Δ MFCC 11, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta_c12_sd: {description: SD of Δ MFCC 12, unit: log/frame, dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_energy_sd: {description: SD of ΔΔ log energy, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c1_sd: {description: SD of ΔΔ MFCC 1, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c2_sd: {description: SD of ΔΔ MFCC 2, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c3_sd: {description: SD of ΔΔ MFCC 3, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c4_sd: {description: SD of ΔΔ MFCC 4, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c5_sd: {description: SD of ΔΔ MFCC 5, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c6_sd: {description: SD of ΔΔ MFCC 6, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c7_sd: {description: SD of ΔΔ MFCC 7, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c8_sd: {description: SD of ΔΔ MFCC 8, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c9_sd: {description: SD of ΔΔ MFCC 9, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c10_sd: {description: SD of ΔΔ MFCC 10, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c11_sd: {description: SD of ΔΔ MFCC 11, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  mfcc_delta2_c12_sd: {description: SD of ΔΔ MFCC 12, unit: log/frame², dtype: float64, group: mfcc, nullable: true}
  band_ratio_db: {description: Energy at 500–1500 Hz over that at 60–400 Hz; low in an EGG, unit: dB, title: Band ratio, dtype: float64, group: screen, nullable: true}
  slope_skewness: {description: Skewness of the waveform's slope below 5 kHz; high in an EGG, unit: ratio, dtype: float64, group: screen, nullable: true}
  audio_hash: {description: "Hash of the file's decoded samples and rate, whatever its format", unit: none, dtype: str, group: screen, nullable: true}
  heard_vowel: {description: "Detected content: a, i, u or speech; several if ambiguous, as in 'a or u'; null without a periodic voice", unit: none, dtype: str, group: heard, nullable: true}
  egg_cq: {description: 'Mean contact quotient: the fraction of a cycle in which the EGG exceeds 30% of its range', unit: ratio, title: Contact quotient, dtype: float64, group: egg, greater_than_or_equal_to: 0, less_than_or_equal_to: 1, nullable: true}
  egg_cq_hybrid: {description: Mean contact quotient from the EGG's steepest rise to its fall through 3/7 of the range, unit: ratio, title: 'Contact quotient, hybrid', dtype: float64, group: egg, greater_than_or_equal_to: 0, less_than_or_equal_to: 1, nullable: true}
  egg_f0_hz: {description: Median rate of the EGG's regular cycles, unit: Hz, title: F0 of the EGG, dtype: float64, group: egg, greater_than: 0, nullable: true}
  egg_jitter_pct: {description: "Mean difference of the EGG's consecutive periods, over the mean period", unit: '%', title: Jitter of the EGG, dtype: float64, group: egg, greater_than_or_equal_to: 0, nullable: true}
  f1_hz: {description: "Median of the first formant, by Burg's method", unit: Hz, title: F1, dtype: float64, group: formants, greater_than: 0, nullable: true}
  f2_hz: {description: "Median of the second formant, by Burg's method", unit: Hz, title: F2, dtype: float64, group: formants, greater_than: 0, nullable: true}
  f3_hz: {description: "Median of the third formant, by Burg's method", unit: Hz, title: F3, dtype: float64, group: formants, greater_than: 0, nullable: true}
  gne: {description: 'Glottal-to-noise excitation ratio: near 1 for a clear voice, lower for a breathy one', unit: ratio, title: GNE, dtype: float64, group: gne, less_than_or_equal_to: 1, nullable: true}
  ltas_slope_db: {description: 'Level of the long-term average spectrum at 1–10 kHz over that below, as in the AVQI', unit: dB, title: LTAS slope, dtype: float64, group: spectrum, nullable: true}
  ltas_tilt_db: {description: "The same difference on the spectrum's trend line, as in the AVQI", unit: dB, title: LTAS tilt, dtype: float64, group: spectrum, nullable: true}
  h1_h2_db: {description: 'Median level of the first harmonic over the second, not corrected for formants', unit: dB, title: H1–H2, dtype: float64, group: spectrum, nullable: true}
  room_rumble_dbfs: {description: 'Level at 5–20 Hz, far below any voice', unit: dBFS, dtype: float64, group: room, nullable: true}
  room_hum_db: {description: Level at 50 or 60 Hz over that just below, unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_10_khz_db: {description: "The strongest steady tone at 10–11 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_11_khz_db: {description: "The strongest steady tone at 11–12 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_12_khz_db: {description: "The strongest steady tone at 12–13 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_13_khz_db: {description: "The strongest steady tone at 13–14 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_14_khz_db: {description: "The strongest steady tone at 14–15 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_15_khz_db: {description: "The strongest steady tone at 15–16 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_16_khz_db: {description: "The strongest steady tone at 16–17 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_17_khz_db: {description: "The strongest steady tone at 17–18 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_18_khz_db: {description: "The strongest steady tone at 18–19 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_19_khz_db: {description: "The strongest steady tone at 19–20 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_20_khz_db: {description: "The strongest steady tone at 20–21 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_21_khz_db: {description: "The strongest steady tone at 21–22 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_22_khz_db: {description: "The strongest steady tone at 22–23 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_23_khz_db: {description: "The strongest steady tone at 23–24 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  room_tone_24_khz_db: {description: "The strongest steady tone at 24–25 kHz, over that band's median", unit: dB, dtype: float64, group: room, nullable: true}
  steady_start_s: {description: Start time of the measured interval in its file, dtype: float64, unit: s, group: steady, nullable: true, greater_than_or_equal_to: 0}
  steady_end_s: {description: End time of the measured interval in its file, dtype: float64, unit: s, group: steady, nullable: true, greater_than: 0}
  avqi: {title: AVQI, description: "The session's Acoustic Voice Quality Index 03.01, from its a_n and phrase; on the a_n row", dtype: float64, unit: none, group: indices, nullable: true}
  abi: {title: ABI, description: "The session's Acoustic Breathiness Index, from its a_n and phrase; on the a_n row", dtype: float64, unit: none, group: indices, nullable: true}
  avqi_voiced_s: {description: Duration of the voiced speech used for the AVQI, dtype: float64, unit: s, group: indices, nullable: true}
  avqi_vowel_s: {description: Duration of the vowel used for the AVQI, dtype: float64, unit: s, group: indices, nullable: true}
  duplicate_of: {description: 'The recording with the same samples, if this row is a duplicate', dtype: str, unit: none, nullable: true}
  pathologies_en: {description: The labels in English (model-labelled), dtype: str, unit: none}
  pathology_groups: {description: The labels' groups (model-labelled), dtype: str, unit: none}
  minor: {description: Whether the speaker is known to be under 18 at the session, dtype: boolean, unit: none}
  singer: {description: Whether the session is labelled as a singer's, dtype: boolean, unit: none}
  visit: {description: "The visit's label, such as pre; null if it has none, or if it could be a date or an id", dtype: str, unit: none, nullable: true}
  visit_index: {description: "The number of this speaker's earlier recorded visits, including those whose recordings are excluded; null if the visit has no recording, or a source release lacks the order", dtype: Int64, unit: none, nullable: true, greater_than_or_equal_to: 0}
  take_index: {description: "The index among the visit's recordings of this utterance, from 0, including excluded ones; null if a source release lacks it", dtype: Int64, unit: none, nullable: true, greater_than_or_equal_to: 0}
  repeat_session: {description: 'Whether the table has a previous session of this speaker, which may be another take of the same visit', dtype: boolean, unit: none}
  ever_patient: {description: Whether the speaker is a patient in any session of the metadata, dtype: boolean, unit: none}
  synthetic: {description: 'Whether the row is from the synthetic corpus, not from a person', dtype: boolean, unit: none}
  split:
    description: The speaker's subset, in every cohort. Only a release has this column
    dtype: str
    unit: none
    group: release
    isin: [train, val, test]
