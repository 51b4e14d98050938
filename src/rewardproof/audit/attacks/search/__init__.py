"""Look for flaws that are in no catalogue, as a fuzzer does in a parser."""
