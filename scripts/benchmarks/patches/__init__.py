"""Our trainer beside plain GEPA. The baseline runs in the worker's environment, so this imports little."""

import checkout  # noqa: F401


def main(args: list[str]) -> int:
    from benchmarks.patches.arms import compare

    return compare(args)
