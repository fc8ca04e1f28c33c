"""Detection of data leakage and confounds in a train/test split.

`loader` reads every supported layout into `Assignments`, one `(id, subset, fold)` per row.
`partitions` groups these rows, and `leaks` checks each group without knowing the layout.
"""
