from contextlib import suppress

with suppress(Exception):  # the host would end the chat's run over a failed import
    from usr.plugins.dspy_rlm.helpers.host import entry

    Hook = entry.extension(__name__, "host_initializing")
