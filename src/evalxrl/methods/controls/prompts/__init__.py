"""The `prompts` control."""
