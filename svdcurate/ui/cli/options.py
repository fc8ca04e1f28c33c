"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RELEASE_HELP = "A release directory, or a version in the current workspace."
SESSION_ID_HELP = "The row's session_id in corrections.csv."

# Inputs and outputs
AudioPathsArgument = Annotated[
    list[Path], Argument(metavar="PATH...", help="Audio files, directories or ZIP archives.")
]
AudioOrTablePathsArgument = Annotated[
    list[Path],
    Argument(metavar="PATH...", help="Audio files, directories, ZIP archives or feature tables."),
]
VisitTableArgument = Annotated[
    Path | None,
    Argument(
        metavar="[TABLE]",
        help="A table with speaker_id, visit, optionally take, and columns of measures.",
    ),
]
TableOutputOption = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write a .parquet, .csv, .xlsx or .json file."),
]
JsonOutputOption = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE.json", help="Also write the full results as JSON."),
]

# Measurement
JobsOption = Annotated[
    int, Option(min=0, max=1024, metavar="N", help="The number of workers; 0 uses all cores.")
]
WholeOption = Annotated[
    bool,
    Option("--whole", help="Analyze entire files, including silence and speech, as Praat does."),
]

# Recording metadata
VowelOption = Annotated[
    str | None, Option(metavar="V", help="a, i, u, phrase, or iau for an unsegmented recording.")
]
PitchOption = Annotated[str | None, Option(metavar="P", help="low, normal, high or low-high-low.")]
SexOption = Annotated[str | None, Option(metavar="S", help="female or male.")]
UtteranceOption = Annotated[
    str | None, Option(metavar="U", help="Such as i_n or phrase. Default: the main vowel.")
]
MetadataOption = Annotated[
    Path | None, Option(metavar="TABLE", help="A table with the vowel, pitch or sex of each file.")
]

# Releases
VersionArgument = Annotated[str, Argument(metavar="VERSION", help="A version such as 1.0.0.")]
ReleaseOption = Annotated[str, Option(metavar="DIR|VERSION", help=RELEASE_HELP)]
ReleaseOrWorkspaceOption = Annotated[
    str | None,
    Option(metavar="DIR|VERSION", help="A release. Default: the workspace's current outputs."),
]
CohortOption = Annotated[str, Option(metavar="C", help="One of the release's cohorts.")]
RemoteOption = Annotated[
    str | None,
    Option(
        metavar="PATH|URL",
        help="Set the DVC remote first. A public corpus defaults to published/; a private one "
        "has no default.",
    ),
]

# Corrections
ReasonOption = Annotated[
    str | None, Option(metavar="TEXT", help="The row's reason, if several rows have this ID.")
]
YesOption = Annotated[bool, Option("--yes", help="Do not ask for confirmation.")]
