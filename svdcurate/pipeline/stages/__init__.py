"""The steps of the DVC stages. Each module's `run_step` reads its inputs and writes its outputs."""
