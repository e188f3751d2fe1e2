"""Files and stores behind fsspec URLs. Nothing imports this until it meets such a URL."""
