"""SAM 2.1 as one more source of class evidence. Only --pretrained imports any of this."""
