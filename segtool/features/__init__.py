"""What describes an image: colour, texture and superpixels.

Levels are uint16 (bands, H, W), and planes are float32 (channels, H, W).
"""
