"""Images on a map, which GDAL reads and places. They need segtool[maps]."""
