"""The objects of a mask: finding and splitting them, their measures, and their outlines."""
