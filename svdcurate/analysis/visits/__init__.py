"""Repeated measurements: the reliability of each measure, and the change between visits."""
