"""The `linear-probes` dossier."""
