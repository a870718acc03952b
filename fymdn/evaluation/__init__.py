"""From discrepant measurements to the true values. docs/model.md has the equations."""
