from usr.plugins.dspy_rlm.helpers.host import entry

Handler = entry.route("patch_draft")
