"""`track`: a clip and its prompts to a mask for each frame."""
