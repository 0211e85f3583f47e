"""Refinement: an iterated graph cut on superpixels, and then edges at full size.

Like GrabCut, it minimises unary terms plus contrast-sensitive pairwise weights, and learns the
unary terms again from each result. Read it in this order:

    rounds.py       the loop, and the rule that every part needs a stroke
    unary.py        the unary terms: scribbles as hard constraints, plus a weighted sum of cues
    cues.py         those cues, from appearance.py and from distances on the region graph
    surrounding.py  which class surrounds the others, and so may claim the frame
    pairwise.py     the pairwise weights
    solvers.py      the relaxed minimum cut, geodesic distances and the random walker
    edges.py        from superpixels to pixels

The other prompts have fitted networks as their unary terms, on the distances of affinities.py:

    outlines.py     a box or a rough mask
    corrections.py  dabs, as strokes.py tells them, which change the first answer around themselves
    thin.py         what a stroke lies on and the superpixels cannot show

A volume's first answer comes from the same rounds, on supervoxels. Before its edges come:

    voxels.py       rounds of a network on each voxel, with cues from spread.py and shades.py

Values on superpixels are (classes, n), and values on the borders between them are (m,).
training/ differentiates the first five modules, so they change no array in place.
"""
