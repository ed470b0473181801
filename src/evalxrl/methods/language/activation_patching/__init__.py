"""The `activation-patching` dossier."""
