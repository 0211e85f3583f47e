"""Clips, read frame by frame: a folder of numbered pictures, a TIFF stack, or a video."""
