"""`python -m hair_pipeline`, which is the form that torchrun starts."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
