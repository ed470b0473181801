"""The `sparse-autoencoder` dossier."""
