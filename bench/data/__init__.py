"""Data sets and released weights: the registry, the download cache, and pairing folders by name."""
