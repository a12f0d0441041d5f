"""Photos in files, and writing files safely."""
