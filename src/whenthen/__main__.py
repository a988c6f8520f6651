"""`python -m whenthen`."""

from whenthen.cli import main

if __name__ == "__main__":
    main()
