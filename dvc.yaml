# Stages read params.yaml themselves. Each depends on a fingerprint of its own code, because DVC
# does not detect changes in an installed package. Outputs contain dates, free text and file names,
# so they are not cached: `dvc push` does not upload them, and `dvc pull` does not request them.
# metrics.json is cached for `dvc metrics diff`; a clone gets it as part of the release.
stages:
  fingerprint:
    desc: Validate params.yaml, and record the state of the code and of the source (always runs)
    cmd: svdcurate stage fingerprint
    always_changed: true
    outs:
      - data/fingerprints: {cache: false}

  cure:
    desc: Index and measure the recordings, and include each or exclude it with a reason
    cmd: svdcurate stage cure
    deps:
      - data/fingerprints/cure  # the code, the source and corrections.csv
      - schemas
    params:
      - source.corpus
      - source.columns
      - source.labels
      - source.healthy
      - source.missing
      - source.other_labels
      - cohorts
      - measure
      - split.frame_utterances
    outs:
      - data/source.json: {cache: false}
      - data/index: {cache: false}
      - data/measured: {cache: false, persist: true}
      - data/cured: {cache: false}

  split:
    desc: Assign each speaker to a permanent subset, match the cohorts, and fit the outlier limits
    cmd: svdcurate stage split
    deps:
      - data/fingerprints/split
      - data/index
      - data/cured
      - schemas
    params: [seed, run.cohorts, cohorts, split, limits, screening]
    outs:
      - data/parts.parquet: {cache: false}
      - data/parts.json: {cache: false}
      - data/splits: {cache: false}
      - data/limits: {cache: false}
      - data/cohorts: {cache: false}

  baseline:
    desc: Train and evaluate each classifier on each cohort, unless its inputs are unchanged
    cmd: svdcurate stage baseline
    deps:
      - data/fingerprints/baseline  # the models' code and settings, and the releases in tested_on
      - data/index/sessions.parquet
      - data/measured/frames.parquet
      - data/cured
      - data/splits
      - schemas
    params: [seed, run, split, limits.method, limits.normalization, limits.width, limits.action]
    outs:
      - data/models: {cache: false, persist: true}
      - data/results/details.json: {cache: false}
      - data/results/ratings: {cache: false}
      - data/results/tested_on.json: {cache: false}
      - data/results/plots: {cache: false}
    metrics:
      - data/results/metrics.json: {push: false}

  report:
    desc: Summarize the dataset, its limits and its scores in one HTML file
    cmd: svdcurate stage report
    deps:
      - data/fingerprints/report
      - data/index
      - data/cured
      - data/parts.json
      - data/parts.parquet
      - data/splits
      - data/limits/screening.json
      - data/results/details.json
      - data/results/ratings
      - data/results/tested_on.json
      - schemas
    params: [seed, run.cohorts, split, limits, screening.measures, release.title]
    outs:
      - data/report: {cache: false}

plots:
  - data/results/plots/uar.json:
      template: bar_horizontal
      x: uar
      y: model
      title: Out-of-fold UAR
  - data/results/plots/roc:
      x: false_positive_rate
      y: true_positive_rate
