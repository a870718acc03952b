"""How each kind of instrument sees nature, how it scatters, and how it is judged."""
