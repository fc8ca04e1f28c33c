"""The parameter `limits.reuse`."""

import json

from tests.support.helpers import copy_workspace, edit_params, read_output_table, run_stages


def test_limits_reuse_applies_stored_limits_to_another_split(demo, tmp_path):
    root = copy_workspace(demo, tmp_path)
    (root / "data/limits").rename(root / "stored")
    stored_text = (root / "stored/pathological.json").read_text()
    output_path = root / "data/limits/pathological.json"
    with edit_params(root) as params:
        params["seed"] = 1
    run_stages(root, "parts", "split pathological", "limits pathological")
    assert output_path.read_text() != stored_text

    with edit_params(root) as params:
        params["limits"]["reuse"] = "stored"
    run_stages(root, "limits pathological")
    assert output_path.read_text() == stored_text
    upper_limit = json.loads(stored_text)["columns"]["jitter_local_pct_a_n"]["upper"]
    clipped_table = read_output_table(root, "cohorts/pathological/treated")
    assert clipped_table["jitter_local_pct_a_n"].max() == upper_limit
