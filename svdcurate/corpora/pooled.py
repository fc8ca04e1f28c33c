"""The corpus of a workspace whose source is several releases, all of which are public."""

from svdcurate.corpora.base import Corpus, CorpusContents, CorpusSource
from svdcurate.corpora.diagnoses import LABELS
from svdcurate.errors import UsageError


def _read_source(source: CorpusSource) -> CorpusContents:
    raise UsageError(
        f"source.corpus is {source.params.source.corpus}, whose source must be releases. Run "
        "`svdcurate init . --source RELEASE --source RELEASE`."
    )


CORPUS = Corpus(
    name="pooled",
    title="pooled corpora",
    read_source=_read_source,
    labels=LABELS,
    public=True,
    pooled=True,
    params={"cohorts": {"pathological": {}}, "run.cohorts": ["pathological"]},
)
