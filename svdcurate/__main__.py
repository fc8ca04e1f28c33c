"""The entry point of the `svdcurate` command and of `python -m svdcurate`."""

from svdcurate.ui.cli import main

if __name__ == "__main__":
    main()
