"""How people write words, numbers, dates and missing values."""
