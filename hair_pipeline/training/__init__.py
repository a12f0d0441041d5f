"""Commands that train the heads."""
