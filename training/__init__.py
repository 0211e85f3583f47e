"""Fits the weights and the networks. It is tested, and not installed.

So that no fit leans on centred objects in colour, many examples are the variations of
variations.py. voc and abdomen are kept out of every network, and weizmann and grabcut also out of
the subject's. DATA, which the benchmarks read too, holds:

    weizmann/     rgb, scribbles and figure_ground of the even-numbered horses; one is almost black
    grabcut/      images, scribbles-1, scribbles-2 and truth
    voc/, graz/   images, scribbles and truth, as do voc-fit/ and heart/
    objects/      images and truth of 644 objects of COCO; salient/ has ECSSD's 890 alike
    series/       those three folders for each series, and instances; nuclei-fit/ has more nuclei
    volumes/      13 hearts; hippocampus/ has 45 volumes, and abdomen/ one CT
    clips/        ten clips of DAVIS 2016, with every third frame
    mattes/       eight photos with true alpha
    landsat/      one scene by the USGS, with the fields of Chris Holden's tutorial
    faces/        YaleB_32x32.mat: Extended Yale B (Georghiades, Belhumeur and Kriegman)
    formats/      PngSuite, and eight EXIF samples
"""
