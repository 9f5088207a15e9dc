"""Finding, installing and running the programs that simulate and build."""
