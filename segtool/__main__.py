"""`python -m segtool` is the `segtool` command."""

from segtool.cli import main

if __name__ == "__main__":
    main()
