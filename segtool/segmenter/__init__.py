"""Fit a learner on images and their prompts, and predict with it. Nothing here knows of files."""
