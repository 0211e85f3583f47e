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

Values on superpixels are (classes, n), and values on the borders between them are (m,).
training/ differentiates all but the last two modules, so those others change no array in place.
"""
