"""Reading and writing photos, cropping a head and pasting it back."""
