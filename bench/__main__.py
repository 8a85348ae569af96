"""`python -m bench`, which is how `torchrun -m bench` starts the command."""

from bench.cli import main

main()
