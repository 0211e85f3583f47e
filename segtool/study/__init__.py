"""Tools for studying the methods: simulated strokes, comparisons and parameter searches."""
