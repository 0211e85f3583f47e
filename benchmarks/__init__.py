"""Measures segtool beside its peers. Run each as `python -m benchmarks.NAME`, in a clone."""
