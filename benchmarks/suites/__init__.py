"""One module a suite. Each has `measure(run)`."""
