"""The inconsistent spellings in the PVQD's file names and workbooks."""

import numpy as np
import pandas as pd
import soundfile

from svdcurate.corpora.base import CorpusSource
from svdcurate.corpora.registry import CORPORA, detect_corpora
from svdcurate.io.audio.archive import list_entries
from tests.support.helpers import DEFAULT_PARAMS, make_workbook_bytes

PARTICIPANT_ROWS = [
    ["Participant ID ", "Gender", "Age", "Diagnosis "],
    ["BL01", "M", 46, None],
    ["Sj2004", "female", 20, "N"],
    ["PT002", "f", 70, "Vfpaolyp"],
    [None, "MEAN", 45, None],
]
RATING_ROWS = [
    ["File", "Characteristics", "Average all ratings all times"],
    ["ST2004 ", "CAPE-V Severity", 14.5],
]


def test_read_source_normalizes_pvqd_spellings(tmp_path):
    (tmp_path / "people.xlsx").write_bytes(make_workbook_bytes({"Sheet": PARTICIPANT_ROWS}))
    (tmp_path / "ratings.xlsx").write_bytes(make_workbook_bytes({"Sheet": RATING_ROWS}))
    for stem in ("BL01 ENSS", "SJ2004._ENSS", "PT002ENSS"):
        soundfile.write(tmp_path / f"{stem}.wav", np.zeros(800), 8000)
    entries = list_entries(tmp_path)
    corpus = CORPORA.load("pvqd")
    assert detect_corpora([entry.name for entry in entries]) == [corpus]

    source_params = DEFAULT_PARAMS.source.model_copy(update={"columns": ["cape_v_severity"]})
    params = DEFAULT_PARAMS.model_copy(update={"source": source_params})
    contents = corpus.read_source(CorpusSource(entries, None, params))

    rows = contents.recordings.merge(contents.sessions).set_index("session_id")
    assert rows["site"].to_dict() == {"BL01": "BL", "PT002": "PT", "SJ2004": "SJ"}
    assert rows["healthy"].tolist() == [pd.NA, False, True]
    assert rows.loc["PT002", "pathologies"] == "polyp"
    assert rows["cape_v_severity"].dropna().to_dict() == {"SJ2004": 14.5}
