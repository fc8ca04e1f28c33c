"""Acceptance thresholds for results on real voices.

They follow from what users need. None is derived from a measured value.
"""

# `check`: a clinic can afford to review one in fourteen good recordings, and must not miss faults.
MAX_FALSE_ALARM_RATE = 0.07
MIN_FAULT_RECALL = 0.9  # also applies to the first 10% of the review queue

CHANCE_LEVEL = 0.5
# A model without voice features may reach this UAR on matched speakers through sampling error.
MAX_CONFOUND_BASELINE_UAR = 0.55

# Where a study substitutes our value for Praat's or the EGG's, this fraction must agree.
MIN_AGREEMENT_RATE = 0.95

# Octave errors. With Praat, the F0 of the low, normal and high /a/ is out of order in 9% of the
# sessions. The automatic pitch range must fix most of those, and rarely change an F0 in the others.
MAX_PITCH_ORDER_ERROR_RATE = 0.015
MAX_F0_CHANGE_RATE = 0.03
