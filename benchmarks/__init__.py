"""Our speed, memory and quality beside those of the peers. See docs/benchmarks.md."""
