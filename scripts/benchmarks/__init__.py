"""Each module or package here is one benchmark, with a `main(arguments) -> int`."""
