"""Each module looks for some kinds of finding."""
