"""The papers' methods, and the samples that they take from an image or a table."""
