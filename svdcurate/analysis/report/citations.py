"""The publications that the methods section may cite. A feature declares its own."""

from svdcurate.features.base import Citation
from svdcurate.features.registry import get_feature_columns, get_feature_groups

AVQI = Citation(
    "Barsties & Maryn 2015",
    "Barsties, B., & Maryn, Y. (2015). The improvement of internal consistency of the Acoustic "
    "Voice Quality Index. American Journal of Otolaryngology 36(5), 647–656.",
)
ABI = Citation(
    "Barsties v. Latoszek et al. 2017",
    "Barsties v. Latoszek, B., Maryn, Y., Gerrits, E., & De Bodt, M. (2017). The Acoustic "
    "Breathiness Index (ABI): A multivariate acoustic model for breathiness. Journal of Voice "
    "31(4), 511.e11–511.e27.",
)
HOLM = Citation(
    "Holm 1979",
    "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics 6(2), 65–70.",
)
ICC = Citation(
    "McGraw & Wong 1996",
    "McGraw, K. O., & Wong, S. P. (1996). Forming inferences about some intraclass correlation "
    "coefficients. Psychological Methods 1(1), 30–46.",
)
RCI = Citation(
    "Jacobson & Truax 1991",
    "Jacobson, N. S., & Truax, P. (1991). Clinical significance: A statistical approach to "
    "defining meaningful change in psychotherapy research. Journal of Consulting and Clinical "
    "Psychology 59(1), 12–19.",
)
# The models' descriptions contain these keys.
_MODEL_CITATIONS = (
    Citation(
        "Amara & Fezari",
        "Amara, F., & Fezari, M. (2021). Voice pathologies classification using GMM and SVM "
        "classifiers.",
    ),
    Citation(
        "Silva et al.",
        "Silva, L., Hermsdorf, J., Guedes, V., Teixeira, F., Fernandes, J., Bispo, B., & "
        "Teixeira, J. P. (2019). Outliers treatment to improve the recognition of voice "
        "pathologies. CENTERIS/ProjMAN/HCist 2019.",
    ),
)


def get_feature_citations() -> dict[str, Citation]:
    """Return the citation of each feature column that declares one."""
    columns = get_feature_columns(get_feature_groups())
    return {name: column.citation for name, column in columns.items() if column.citation}


def list_references(text: str) -> list[str]:
    """Return the sorted references of the publications that `text` cites."""
    citations = {AVQI, ABI, HOLM, ICC, RCI, *_MODEL_CITATIONS, *get_feature_citations().values()}
    return sorted(citation.reference for citation in citations if citation.key in text)
