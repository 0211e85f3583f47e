"""The errors that a user can mend. Each message is a sentence to show as it is."""


class InputError(ValueError):
    """An image, strokes, mask or table cannot be used."""


class CallError(ValueError):
    """An option, a setting or a combination of them is wrong."""
