"""The URLs, DOI and attribution of the SVD."""

METADATA_URL = "https://stimmdb.coli.uni-saarland.de/data/voice_data.csv"
ZENODO_URL = "https://zenodo.org"
ZENODO_RECORD_ID = 16874898
DOI = f"10.5281/zenodo.{ZENODO_RECORD_ID}"
CREDIT = (
    "Saarbrücken Voice Database: Manfred Pützer and William J. Barry, Saarland University, "
    f"doi:{DOI}, CC BY 4.0."
)
FULL_TABLE_HINT = (
    f"Download the full table from {METADATA_URL} (or use summary.csv from the database's "
    "data.zip), and name it with `svdcurate init . --metadata FILE`."
)
