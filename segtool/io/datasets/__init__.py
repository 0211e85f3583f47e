"""Other tools' data sets: boxes that come in, and objects that go out."""
