"""True alpha and clean colours along a mask's edge. Only --matte imports any of this."""
