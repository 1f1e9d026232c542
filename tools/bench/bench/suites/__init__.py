"""One module for each suite, with a `main()`. Its peers are listed in `peers/SUITE.txt`."""
