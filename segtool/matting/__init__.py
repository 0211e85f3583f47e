"""Cut-outs. plain.py smooths a mask's edge; only --matte imports the rest, for true alpha."""
