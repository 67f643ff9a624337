"""`python -m wholeroom`, which is how torchrun starts it."""

from wholeroom.cli import main

if __name__ == "__main__":
    main()
