"""Image files, decoded to upright pixels at their stored precision."""
