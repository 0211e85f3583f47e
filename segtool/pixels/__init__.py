"""What makes the samples an image: features, resampling, regions and the spatial stage.

A photo is (H, W, bands), as it was given. Planes are float32 (channels, H, W). Marks are uint8
(H, W), 0 where unmarked and k + 1 for class k.
"""
