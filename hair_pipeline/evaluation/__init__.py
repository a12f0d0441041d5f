"""`hair-transfer evaluate`: the paper's ablations and comparisons, on a folder of photos."""
