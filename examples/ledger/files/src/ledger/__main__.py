"""Entry point for `python -m ledger`."""

import sys

from ledger.cli import main

if __name__ == "__main__":
    sys.exit(main())
