"""The peer servers. Each runs in its own environment, in a folder that holds the models."""
