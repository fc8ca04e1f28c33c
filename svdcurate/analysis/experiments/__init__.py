"""Replications of published experiments, by the paper's protocol and by the default one."""
