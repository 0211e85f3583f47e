"""The stages of refinement. segtool/interactive/ calls them, and docs/refinement.md explains them.

The graph cut finds a mask from strokes. Like GrabCut, it minimises unary terms plus
contrast-sensitive pairwise weights, and learns the unary terms again from each result:

    graph_cut.py    the loop, and the rule that every part needs a stroke
    unary.py        the unary terms: strokes as hard constraints, plus a weighted sum of cues
    cues.py         those cues, from appearance.py and from distances on the region graph
    surrounding.py  which class surrounds the others, and so may claim the frame
    pairwise.py     the pairwise weights
    solvers.py      the relaxed minimum cut, geodesic distances and the random walker

Three stages weigh their cues with a small fitted network, which fitted.py loads:

    foreground.py   the object of a click, a box or a rough mask, with cues from distances.py
    corrector.py    how far a correction reaches, by a U-Net on the cues of corrector_cues.py
    voxels.py       a volume's voxels, with cues from intensity.py and volume_filters.py

The others have no fitted numbers:

    strokes.py      which strokes are initial strokes, and which are corrections
    small_things.py whether a click lies on something too small for the superpixels
    thin.py         strokes on something too thin for the superpixels
    edges.py        from scores at a working size to labels at full size

Values on superpixels are (classes, n), and values on the borders between them are (m,).
training/ differentiates the graph cut's modules, so they change no array in place.
"""
