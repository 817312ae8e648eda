"""The live widget: every row of a result, and what lies behind each."""
