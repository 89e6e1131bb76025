"""The decisions of `Kriging.fit`, and their summary."""
