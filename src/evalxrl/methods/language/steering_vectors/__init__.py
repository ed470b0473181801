"""The `steering-vectors` dossier."""
