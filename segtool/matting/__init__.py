"""Cut-outs. plain.py smooths a mask's edge and spill.py cleans it. The rest is for --matte."""
