"""The faults that are injected into the synthetic corpus. The ids do not depend on the seed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class InjectedFault:
    """An injected fault. If `utterances` is empty, it affects the entire session."""

    session_id: int
    utterances: tuple[str, ...]
    description: str


# The faults cover both classes, and avoid the speakers that the age matching depends on.
INJECTED_FAULTS = {
    "truncated": InjectedFault(90003, ("a_n",), "The file ends halfway through its samples."),
    "empty": InjectedFault(90088, ("i_n",), "The file has no bytes."),
    "silent": InjectedFault(90007, ("u_n",), "Every sample is zero."),
    "clipped": InjectedFault(90108, ("a_n",), "The signal is clipped at full scale."),
    "whispered": InjectedFault(90128, (), "The patient is aphonic: all recordings are aperiodic."),
    "duplicate_recording": InjectedFault(90012, ("a_n", "a_h"), "Both have the same samples."),
    "swapped_with_egg": InjectedFault(90109, ("a_n",), "The voice and EGG files are swapped."),
    "unpaired_egg": InjectedFault(90018, ("a_n",), "The voice file contains the EGG signal."),
    "no_metadata": InjectedFault(90168, (), "The session has audio but no row in summary.csv."),
    "missing_recording": InjectedFault(90148, ("u_h",), "The file is missing."),
    "stray_remarks": InjectedFault(90022, (), "The session has a text file in remarks/."),
}

# The sessions whose a_n has a correctly named, paired EGG file.
PAIRED_EGG_SESSIONS = (90001, 90002, 90050, 90071, 90091, 90111)
