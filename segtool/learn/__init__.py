"""Semi-supervised learners on plain (n, d) arrays. Nothing here knows of images.

Labels are class indices from 0, with -1 for an unlabelled sample. Scores are (n, classes).
"""
