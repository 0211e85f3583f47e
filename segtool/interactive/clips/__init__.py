"""Follow objects through a clip, with a Segmenter on each frame that has prompts.

frame_steps.py  prompts on a whole stack, as steps on its frames
passes.py       go forwards and backwards, and keep what still holds
segmenter.py    a clip in memory, with the steps and the undo of a Segmenter
"""
