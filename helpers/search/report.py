from enum import StrEnum


class Reason(StrEnum):
    CANCELLED = "cancelled"
    TIME_LIMIT = "time_limit"
    MEMORY_LIMIT = "memory_limit"
