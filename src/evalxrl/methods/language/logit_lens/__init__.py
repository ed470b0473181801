"""The `logit-lens` dossier."""
