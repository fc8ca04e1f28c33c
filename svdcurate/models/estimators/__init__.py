"""Model plug-ins, one per module. `models/registry.py` discovers them."""
