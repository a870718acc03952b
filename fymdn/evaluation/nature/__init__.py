"""What nature makes in one reaction at one energy, as a function of the coefficients x.

Each quantity comes with its pull-back, which adds its derivatives to a Jacobian by the chain rule.
The values take any number of coefficient vectors at once, and the pull-backs one.
"""
