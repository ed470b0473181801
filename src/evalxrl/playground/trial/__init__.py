"""A frozen trial as a web page: alone, in a study with people, or as the playground's chapter."""
