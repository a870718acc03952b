"""Cross-validation of the evaluation against the usual alternatives."""
