"""The peers, each set up as a careful user would."""
