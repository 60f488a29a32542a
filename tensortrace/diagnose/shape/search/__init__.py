"""One search for faults of layout."""
