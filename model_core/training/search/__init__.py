"""The search for terms: segments, codes and crosses, and whether held-out rows favour them."""
