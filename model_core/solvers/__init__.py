"""Ways to find the weights. They see only blocks of encoded rows."""
