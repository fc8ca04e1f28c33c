"""The public interface to a released dataset: `load` and `Dataset`."""
