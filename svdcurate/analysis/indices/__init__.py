"""The clinical indices AVQI and ABI of a user's recordings."""
