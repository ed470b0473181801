"""Dossiers that explain a language model. They work on arrays, and never import PyTorch."""
