"""The five stages of the method, one file each."""
