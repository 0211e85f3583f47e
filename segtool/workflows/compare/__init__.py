"""Several methods on the same images, as a table and as a page."""
