"""The second route: the Understander reads the question, then a template or a model writes the SQL."""
