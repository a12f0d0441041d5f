"""The model catalogue, fetching, and the trained heads."""
