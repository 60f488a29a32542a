"""One reading of the user's source, across all of their files and cells. It imports no torch."""
