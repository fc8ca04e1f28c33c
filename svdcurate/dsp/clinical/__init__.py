"""The clinical indices AVQI and ABI."""
