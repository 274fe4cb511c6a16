"""The exceptions that steer the message loop."""


class RepairableException(Exception):
    """Shown to the model, which may try again."""


class InterventionException(Exception):
    """The user spoke during a step."""


class HandledException(Exception):
    """Ends the run."""
