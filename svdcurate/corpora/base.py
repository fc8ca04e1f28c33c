"""The interface of a corpus. To add one, define `CORPUS` in a new module of this package."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

lazy import pandas as pd

from svdcurate.corpora.labels import LabelSet
from svdcurate.errors import UsageError, format_unknown_value
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.tables.schema import ColumnSchema
from svdcurate.workspace.params import Params

# A dataclass evaluates its annotations. The alias keeps the import of pandas lazy.
type Table = pd.DataFrame
# The file or directory to read, by session id and utterance. None stands for all utterances.
type FileSelections = Mapping[tuple[Any, str | None], str]

# The columns of a recording that is a segment of a file. A release needs them to locate its audio.
SPAN_COLUMNS = {
    "start_s": ColumnSchema(
        dtype="float64", description="Where it starts in its file", unit="s", nullable=True
    ),
    "end_s": ColumnSchema(
        dtype="float64", description="Where it ends in its file", unit="s", nullable=True
    ),
}


@dataclass(frozen=True)
class CorpusSource:
    """The user's copy of a corpus."""

    entries: Sequence[FileEntry]  # every file in the source
    metadata: Path | None  # the table that `source.metadata` names
    params: Params
    selected_files: FileSelections = field(default_factory=dict)  # from corrections.csv
    # Accepts file names, and returns the utterance of each file whose audio identifies one.
    identify_utterances: Callable[[Sequence[str]], Mapping[str, str]] = lambda files: {}

    def validate_embedded_metadata(self, corpus_title: str, columns: Collection[str]) -> None:
        """Validate the params of a corpus whose files contain its metadata.

        Raise UsageError if `source.metadata` is set, or if `source.columns` names a column that is
        not among the corpus's extra `columns`.
        """
        for name in self.params.source.columns:
            if name not in columns:
                raise UsageError(f"source.columns: {format_unknown_value('column', name, columns)}")
        if self.metadata is not None:
            raise UsageError(
                f"source.metadata is {self.metadata}, but the files of {corpus_title} contain its "
                "metadata. Set source.metadata to null."
            )


@dataclass(frozen=True)
class CorpusContents:
    """The recordings and sessions in a source. Optional columns may also contain nulls.

    Attributes
    ----------
    recordings : DataFrame
        Required columns: `file`, `session_id` and `utterance`. The utterance `iau` is segmented
        into the utterances that it contains. Optional columns: `egg_file`, `recording_id`, those
        of `columns`, `fault` ("reason: detail" for an unusable row), `assumed` (true if the
        utterance is a default), `is_take` (true if the visit may have other takes of the utterance)
        and `take_label` (read by `takes.rank_takes`).
    sessions : DataFrame
        Required columns: `session_id` and `speaker_id`. Optional columns: `sex`, `age`, `healthy`,
        `pathologies` (label names joined by ", "), `recording_date`, `site`, `diagnosis` (free
        text), `labels_complete`, `given_id` (the user's id of a session whose `session_id` is
        generated), and `visit_order`, `visit_label` and `has_take_label` (read by
        `visits.rank_visits`).
    skipped : dict
        The reason why each other file is skipped, by file name.
    columns : dict
        The schemas of the extra columns of `recordings`, such as ratings.
    labels : LabelSet, optional
        Overrides the corpus's labels for this source.
    """

    recordings: Table
    sessions: Table
    skipped: dict[str, str] = field(default_factory=dict)
    columns: dict[str, ColumnSchema] = field(default_factory=dict)
    labels: LabelSet | None = None


@dataclass(frozen=True)
class BuiltinSource:
    """A source that is generated or downloaded.

    Each function accepts the params, the workspace's root and the workspace's state directory.

    Attributes
    ----------
    compute_state : callable
        Returns a string that changes when the source would, without fetching anything.
    get_archive_paths : callable
        Returns the paths of the archives, whether or not they exist yet.
    prepare_archives : callable
        Generates or downloads the archives. Returns their paths, and that of any metadata table.
    description : str
        The origin of the data, for the report.
    """

    compute_state: Callable[[Params, Path, Path], str]
    get_archive_paths: Callable[[Params, Path, Path], list[Path]]
    prepare_archives: Callable[[Params, Path, Path], tuple[list[Path], Path | None]]
    description: str


@dataclass(frozen=True, kw_only=True)
class Corpus:
    """The definition of a corpus.

    Attributes
    ----------
    name : str
        The value of `source.corpus` that selects it.
    title : str
        Its name in prose, as in "speakers of TITLE".
    read_source : callable
        Returns the recordings and sessions in a source.
    labels : LabelSet
        Its diagnosis labels.
    matches_file_names : callable, optional
        Returns whether a source with the given file names is a copy of this corpus.
    table_columns : mapping, optional
        The columns that identify its metadata table, each with its aliases.
    credit, doi, licence : str, optional
        Its attribution, DOI and SPDX licence identifier.
    public : bool
        If false, its ids are replaced by pseudonyms, and none of its data is committed to git.
    pooled : bool
        Whether it consists of several releases, and has no layout of recordings.
    id_dtype : {"Int64", "str"}
        The dtype of its session and speaker ids.
    params : mapping, optional
        Overrides of the params.yaml template, by dotted key.
    builtin_sources : mapping, optional
        Its generated or downloadable sources, by their value of `source.location`.
    load_errata : callable, optional
        Returns the published errata that apply to the given sessions, with the columns
        `session_id`, `utterance`, `erratum` (swapped, unusable or doubted), `erratum_reason` and
        the nullable `erratum_duration_s`.
    read_sessions : callable, optional
        Reads the sessions from a metadata table, without any audio.
    getting_metadata : str
        A hint for error messages on how to obtain the metadata table.
    """

    name: str
    title: str
    read_source: Callable[[CorpusSource], CorpusContents]
    labels: LabelSet
    matches_file_names: Callable[[Sequence[str]], bool] = lambda file_names: False
    table_columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    credit: str | None = None
    doi: str | None = None
    licence: str | None = None
    public: bool = False
    pooled: bool = False
    id_dtype: Literal["Int64", "str"] = "str"
    params: Mapping[str, Any] = field(default_factory=dict)
    builtin_sources: Mapping[str, BuiltinSource] = field(default_factory=dict)
    load_errata: Callable[[Table], Table] | None = None
    read_sessions: Callable[[Path], Table] | None = None
    getting_metadata: str = "Name the table with `svdcurate init . --metadata FILE`."
