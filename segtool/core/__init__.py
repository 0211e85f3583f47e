"""The types that travel between the stages, and the array work that all of them need."""
