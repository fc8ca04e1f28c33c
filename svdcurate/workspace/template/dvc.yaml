# Stages read params.yaml themselves. `dvc checkout` and `dvc exp apply` restore the cached outputs.
# `dvc push` uploads them too, unless the corpus is private. Outputs with dates, original ids, free
# text or file names are not cached; `cure` rebuilds them from the stored measurements.
stages:
  # This stage always runs, so `dvc status` always lists it. DVC does not detect a change in an
  # installed package, and takes seconds to check a source of 30,000 files. The stage hashes the
  # package and its libraries, and the inputs that are named beside each fingerprint below.
  fingerprint:
    desc: Validate params.yaml, and record the state of the code and of the source (always runs)
    cmd: svdcurate stage fingerprint
    always_changed: true
    outs:
      - data/fingerprints: {push: true}

  cure:
    desc: Index and measure the recordings, and include each or exclude it with a reason
    cmd: svdcurate stage cure
    deps:
      - data/fingerprints/cure  # the source and corrections.csv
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
      - data/index: {cache: false}
      - data/measured: {cache: false}
      - data/cured/exclusions.parquet: {cache: false}
      - data/cured/features.parquet: {push: true}
      - data/cured/indices.parquet: {push: true}
      - data/cured/counts.json: {push: true}

  split:
    desc: Assign each speaker to a permanent subset, match the cohorts, and fit the outlier limits
    cmd: svdcurate stage split
    deps:
      - data/fingerprints/split  # earlier releases, and the limits in limits.reuse
      - data/index
      - data/cured/features.parquet
      - schemas
    params: [seed, run.cohorts, cohorts, split, limits, screening]
    outs:
      - data/parts.parquet: {push: true}
      - data/parts.json: {push: true}
      - data/splits: {push: true}
      - data/limits: {push: true}
      - data/cohorts: {push: true}

  baseline:
    desc: Train and evaluate each model on each cohort, or reuse the result for the same inputs
    cmd: svdcurate stage baseline
    deps:
      - data/fingerprints/baseline  # your estimators, the encoder, and the releases in tested_on
      - data/index
      - data/measured
      - data/cured/features.parquet
      - data/splits
      - schemas
    params:
      - seed
      - run
      - cohorts
      - split
      - limits.method
      - limits.normalization
      - limits.width
      - limits.action
      - models
    outs:
      - data/models: {push: true}
      - data/results/metrics.json: {push: true}
      - data/results/details.json: {push: true}
      - data/results/ratings: {push: true}
      - data/results/tested_on.json: {push: true}
      - data/results/plots: {push: true}
    metrics:
      - data/results/headline.json: {push: true}

  report:
    desc: Summarize the dataset, its limits and its scores in one HTML file
    cmd: svdcurate stage report
    deps:
      - data/fingerprints/report  # data/experiments, which is optional
      - data/index
      - data/cured/features.parquet
      - data/cured/exclusions.parquet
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
      - data/report: {push: true}

plots:
  - data/results/plots/uar.json:
      template: bar_horizontal
      x: uar
      y: model
      title: Out-of-fold UAR
  - data/results/plots/roc:
      x: false_positive_rate
      y: true_positive_rate
