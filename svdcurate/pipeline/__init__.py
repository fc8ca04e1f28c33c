"""Creating, upgrading and running a workspace's pipeline."""
