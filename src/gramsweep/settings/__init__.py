"""Each setting is declared once here. The config, the options, the metadata and the docs derive from it."""
