format: 3                   # the workspace format version; do not edit
seed: 0

source:
  kind: audio               # audio, or release if location is a release; `svdcurate init` sets it
  corpus: svd               # svd, voiced, pvqd, bids, or table for your own; `svdcurate init` sets it
  location: demo            # demo (synthetic), zenodo, or the path of a directory or ZIP archive
  metadata: null            # path of the metadata table, if the source's is missing or incomplete
  columns: []               # extra metadata columns to include in the dataset, such as ratings
  labels: []                # custom diagnoses that may be released, in addition to the built-in ones
  healthy: []               # extra labels that mean healthy in your metadata table
  missing: []               # extra labels that mean that the diagnosis is not known
  other_labels: error       # any other text as a diagnosis: error, disorder or missing
  zenodo:
    # With the healthy controls, these are 10.5 GB; [all] selects the full database, 17.9 GB.
    labels: [Dysphonie, Laryngitis, Rekurrensparese, Spasmodische Dysphonie]
    url: null               # a mirror of Zenodo's API
    metadata_url: null      # a mirror of the university's table
    cache: null             # a directory for the archives; null uses the user cache directory

measure:
  pitch_range: auto         # auto (estimated per recording), or FLOOR:CEILING in Hz, as in "75:600"
  uncut: false              # true also measures an uncut recording whose vowels exist as separate files

workers:                    # these do not affect the results
  jobs: 0                   # 0 uses all cores
  dask: null                # the address of a Dask scheduler, to measure on its cluster

run:
  cohorts: [dysphonia, laryngitis, paralysis, spasmodic, pathological]
  # blind is majority, age_sex, date, site, corpus and room, baselines that do not use the voice
  models: [blind, mlp, lstm, gmm, svm, reference]

cohorts:                    # each is compared with healthy controls, or the labels in `against`
  dysphonia: {labels: [Dysphonie], sole: true}
  laryngitis: {labels: [Laryngitis], sole: true}
  paralysis: {labels: [Rekurrensparese], sole: true}
  spasmodic: {labels: [Spasmodische Dysphonie], sole: true, sex: female}
  pathological: {}          # no labels: any voice disorder
  # diagnosis: {classes: {healthy: [healthy], paralysis: [vocal fold paralysis], lesion: [structural]}}
  # severity: {rating: cape_v_severity}   # regression on a column in source.columns
  # speech: {utterances: [phrase]}   # any voice disorder, with the phrase as every model's input

split:
  utterances:               # the first set that retains 90% as many speakers as the best set is used
    - [a_l, a_n, a_h, i_l, i_n, i_h, u_l, u_n, u_h]
    - [a_l, a_n, a_h]
    - [a_n]
  frame_utterances: [phrase, a_n]   # selected likewise, for gmm, svm and embedding
  min_age: 18
  singers: false
  sessions: earliest        # earliest or all
  balance: matched          # matched (by sex and age), count or none
  age_within_years: 5       # maximum age difference within a pair
  mean_age_within_years: 0.25   # maximum difference in mean age of cases and controls, per sex
  date_within_years: null   # a number also matches pairs by recording date
  shares: {train: 0.70, val: 0.15, test: 0.15}   # fractions of all speakers; a release freezes them
  folds: 5
  repeats: 5

limits:
  method: boxplot           # boxplot, sd or none
  normalization: zscore     # none, zscore, log or sqrt
  width: null               # in IQRs or SDs; null uses 1.5 for boxplot and 3 for sd
  action: clip              # clip, or flag to leave the values unchanged
  # The next two keys apply to the stored limits and treated tables. Models refit limits per fold.
  measures: [jitter_local_pct, shimmer_local_pct, hnr_db, autocorrelation]
  reuse: null               # a version, or a directory of limits, to apply instead of fitting

screening:                  # the limits of `svdcurate check`, fitted on all speakers
  method: boxplot           # boxplot or sd
  width: 2
  fewest_recordings: 30     # a smaller group (vowel, pitch, sex) falls back to a broader group
  measures:                 # each with its normalization
    f0_median_hz: log
    jitter_local_pct: log
    shimmer_local_pct: log
    hnr_db: none
    cpps_db: none

models:                     # omitted keys get these defaults
  mlp: {hidden: 8, restarts: 20, epochs: 200, patience: 10}
  lstm: {hidden: 8, restarts: 5, epochs: 200, patience: 10}
  gmm: {mixtures: 64, coefficients: 39}
  svm: {centres: 64, kernel: poly, coefficients: 39}
  embedding:                # runs if run.models names it, and needs svdcurate[embedding]
    # OWNER/NAME@COMMIT on the Hugging Face Hub, or a directory
    model: facebook/wav2vec2-base-960h@22aad52d435eb6dbaf354bdad9b0da84ce7d6156
    layers: 6               # the number of encoder layers to run; each fold selects among them
    seconds: 60             # the maximum input duration per recording
  # Custom estimators, which must also be listed in run.models, such as
  # {forest: {class: sklearn.ensemble.RandomForestClassifier, settings: {max_depth: 4}}}
  estimators: {}

tested_on: {}               # releases to score the models on, as in {pvqd: ../pvqd/releases/1.0.0}

release:
  title: Cured features of the Saarbrücken Voice Database
  creators: []              # for the card and Zenodo, each as "Family name, Given name"
  licence: null             # an SPDX identifier such as CC-BY-4.0; null uses a public corpus's licence
  url: null                 # the dataset's web page, for croissant.json
