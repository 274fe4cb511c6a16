from usr.plugins.dspy_rlm.helpers.host import entry

Handler = entry.route("operator_projection")
