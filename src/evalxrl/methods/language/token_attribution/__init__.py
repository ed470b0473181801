"""The `token-attribution` dossier."""
