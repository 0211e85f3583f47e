"""Files of scribbles in every form, and what their classes mean."""
