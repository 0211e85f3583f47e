"""Images on a map: GeoTIFF's tags, GDAL's files beside a PNG, and places on the Earth."""
